"""What a job's rows are made with, as a result records it."""

from vidalign.models.folder import ModelFolder, checksum
from vidalign.models.terms import Terms
from vidalign.settings import BuiltIn, Settings
from vidalign.store.manifest import Manifest, model_name
from vidalign.store.result import Result


def manifest_for(settings: Settings) -> Manifest:
    """Also checks the model's files, so that no result is made for a model that cannot load."""
    model, detector = ModelFolder.open(settings.model), None
    if not settings.model_is_built_in or settings.detector is not None:
        from vidalign.models.model import load_model

        load_model(settings.model, settings.detector, settings.refine)
        detector = settings.detector and f"yunet-{checksum(settings.detector.read_bytes())[:12]}"
    return Manifest(
        vars(settings) | {"model": model.identity, "detector": detector},
        model.points,
        model.is_ibug,
        terms=model.terms.names,
    )


def terms_of(manifest: Manifest) -> Terms:
    """Those that apply to a result. They are known without its model's folder."""
    terms = Terms.of(manifest.terms, model_name(manifest.settings["model"]))
    return terms | Terms.OWN_DETECTOR if manifest.settings["detector"] else terms


def count_outdated(result: Result) -> int:
    """The videos that another release of a built-in model tracked."""
    built_in = {model.name: model.identity for model in map(ModelFolder.open, BuiltIn)}
    tracked = (video for video in result.catalog.videos.values() if video.status != "failed")
    return sum(video.model != built_in.get(model_name(video.model), video.model) for video in tracked)
