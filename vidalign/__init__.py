"""Facial landmark tracks from video. Each name in `__init__.pyi` is imported on first use, so importing is quick."""

import lazy_loader

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
