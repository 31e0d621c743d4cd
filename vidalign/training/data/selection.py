"""Which of the faces that come back from a labelling tool are trained on, and which stay together in a split."""

from collections import defaultdict

from vidalign.engine.progress import say
from vidalign.errors import UsageError
from vidalign.models.terms import Terms
from vidalign.training.data.annotations import Annotation

STRETCHES = 5  # that each video is cut into, where there are too few videos to keep whole ones out


def fully_labelled(faces: list[Annotation]) -> list[Annotation]:
    whole = [face for face in faces if not face.unlabelled]
    if not whole:
        raise UsageError("every face has unlabelled points (visibility 0), which only `train --from` can learn from")
    if len(whole) < len(faces):
        say(f"Left out {len(faces) - len(whole):,} of {len(faces):,} faces, for unlabelled points (visibility 0).")
    return whole


def corrected(faces: list[Annotation], fewest: int) -> list[Annotation]:
    """A pre-label that no one got round to would teach the model to stay as it is."""
    checked = [face for face in faces if not face.is_unchecked]
    if len(checked) == len(faces):
        return faces
    if len(checked) < fewest:
        raise UsageError(
            f"fine-tuning needs at least {fewest} faces that a person has corrected or ticked as checked, and only "
            f"{len(checked)} of the {len(faces):,} are; the others are still as they were pre-labelled"
        )
    say(f"Left out {len(faces) - len(checked):,} of {len(faces):,} faces that are still as they were pre-labelled.")
    return checked


def mention_unchecked(faces: list[Annotation]) -> None:
    if unchecked := sum(face.is_unchecked for face in faces):
        say(f"{unchecked:,} of the {len(faces):,} faces are still as a model labelled them.")


def splittable(faces: list[Annotation], fewest_videos: int) -> list[Annotation]:
    """With fewer videos than that, each stretch of consecutive frames counts as one."""
    frames = defaultdict(set)
    for face in faces:
        frames[face.video or str(face.photo)].add(str(face.photo))
    if len(frames) >= fewest_videos or not any(face.video for face in faces):
        return faces
    say("There are too few videos to keep whole ones out. Stretches of them are, so expect more error on strangers.")
    stretch = {
        photo: 1 + place * STRETCHES // len(photos)
        for photos in frames.values()
        for place, photo in enumerate(sorted(photos))
    }
    return [
        face._replace(video=f"{face.video}, stretch {stretch[str(face.photo)]}") if face.video else face
        for face in faces
    ]


def terms_of_data(faces: list[Annotation]) -> Terms:
    """Points that the research model pre-labelled keep its terms, whichever model then learns from them."""
    is_research = any(Terms.RESEARCH.names[0] in face.terms for face in faces)
    return Terms.OWN_DATA | Terms.RESEARCH if is_research else Terms.OWN_DATA
