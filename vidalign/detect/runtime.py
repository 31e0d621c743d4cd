"""Loads ONNX Runtime."""

import os
from types import ModuleType


def runtime() -> ModuleType:
    """ONNX Runtime, told before it loads not to send usage reports to its maker."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime
