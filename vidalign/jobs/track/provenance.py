"""What a job's rows are made with, as a result records it."""

from pathlib import Path

from vidalign.errors import UsageError
from vidalign.models.folder import ModelFolder, checksum
from vidalign.models.terms import Terms
from vidalign.settings import BuiltIn, Settings, chosen_model
from vidalign.sources.source import Location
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
        model_folder="" if settings.model_is_built_in else str(model.path),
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


def model_of(manifest: Manifest, given: Location | None) -> Path | BuiltIn:
    """The model that made a result, or today's release of it if it is built in."""
    identity = manifest.settings["model"]
    if given is None and not manifest.model_folder:
        for model in BuiltIn:
            if ModelFolder.open(model).name == model_name(identity):
                return model
    folder = chosen_model(given or manifest.model_folder or None)
    if given is None and not (manifest.model_folder and Path(folder).is_dir()):
        raise UsageError(f"correcting points needs the result's model, {identity}; say where it is with --model")
    found = ModelFolder.open(folder).identity
    if found != identity and not (isinstance(folder, BuiltIn) and model_name(found) == model_name(identity)):
        raise UsageError(f"{folder} is the model {found}, but the result's is {identity}; give that one with --model")
    return folder
