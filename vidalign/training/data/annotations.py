"""Reads `.pts` files, dlib's XML, COCO keypoints and corrected results into one list of marked faces."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from vidalign.engine.progress import say
from vidalign.errors import UsageError
from vidalign.geometry.arrays import Shape, to_points
from vidalign.jobs.labels.archives import File, files_in, folder_of, is_collection, read_file
from vidalign.jobs.labels.coco import CocoFace, keypoint_files, picture_places, read_keypoints
from vidalign.jobs.labels.fields import Size, as_flag, as_size
from vidalign.jobs.labels.round_trip import exported_faces, notice_in, returned_face
from vidalign.models.pre_labels import terms_in_notice
from vidalign.models.terms import Terms
from vidalign.sources.kinds import PHOTO_ENDINGS, ending_of
from vidalign.store.manifest import NAME
from vidalign.training.data.results import corrected_faces

FEWEST_POINTS = 3
GIVE_EXPORT = "give --images the folder that `vidalign export` wrote"


class Annotation(NamedTuple):
    origin: str  # the file, and the place in it, for messages
    photo: File
    shape: Shape  # 0-based pixel centres
    size: Size | None = None  # of the picture that the points refer to, if the file says
    as_stored: bool = False  # the points refer to the stored pixels, whatever the photo's EXIF orientation
    video: str | None = None  # that the photo is a frame of
    unlabelled: tuple[int, ...] = ()  # points whose place in `shape` is only a guess
    is_unchecked: bool = False  # it is an exported pre-label, which no one has changed or ticked
    terms: frozenset[str] = frozenset()  # of the model that pre-labelled it


def read_annotations(sources: list[Path], images: Path | None = None) -> list[Annotation]:
    """Every face in the sources. If any is broken, the error lists the broken ones.

    `images` is a folder with the pictures of COCO files that came without them.
    """
    found: list[Annotation] = []
    problems: list[str] = []
    results = [source for source in dict.fromkeys(sources) if (source / NAME).is_file()]
    for result in results:
        for video, frame, photo, shape, terms in corrected_faces(result):
            found.append(Annotation(f"{result}: {video}, frame {frame}", photo, shape, video=video, terms=terms))
    others = [source for source in sources if source not in results]
    for file in {str(file): file for source in others for file in _annotation_files(source)}.values():
        try:
            if ending_of(file.name) == ".json":
                found += _read_coco(file, images, problems)
            else:
                found += _read_pts(file) if ending_of(file.name) == ".pts" else _read_dlib(file)
        except OSError as error:
            problems.append(f"{file}: {error.strerror}")
        except KeyError as error:
            problems.append(f"{file}: {error} is missing")
        except (ValueError, TypeError, AttributeError, RecursionError, ElementTree.ParseError) as error:
            problems.append(f"{file}: {error}")
    usual = int(np.bincount([len(face.shape) for face in found], minlength=1).argmax())
    problems += [f"{face.origin}: {problem}" for face in found if (problem := _problem(face, usual))]
    refuse(problems)
    if not found:
        raise UsageError(f"{', '.join(map(str, sources))}: no annotated faces")
    return found


def refuse(problems: list[str]) -> None:
    if problems:
        more = [f"... and {len(problems) - 20} more"] if len(problems) > 20 else []
        raise UsageError("\n".join([*problems[:20], *more]))


def _problem(face: Annotation, usual: int) -> str | None:
    if len(face.shape) != usual:
        return f"{len(face.shape)} points, where the other faces have {usual}"
    if usual < FEWEST_POINTS:
        return f"{usual} points, and a shape needs at least {FEWEST_POINTS}"
    if not np.isfinite(face.shape).all():
        return "a coordinate is not a number"
    return None if face.photo.is_file() else f"its photo {face.photo} is missing"


def _annotation_files(source: Path) -> list[File]:
    """The `.pts` files of a folder or zip; or if it has none, its COCO keypoints."""
    if not source.exists():
        raise UsageError(f"{source}: no such file or folder")
    if not is_collection(source):
        if ending_of(source.name) not in (".pts", ".xml", ".json"):
            raise UsageError(f"{source}: expected a folder, a .zip, a dlib .xml file or a COCO .json file")
        return [source]
    files = files_in(source)
    pts, coco = [file for file in files if ending_of(file.name) == ".pts"], keypoint_files(files)
    if not pts and not coco:
        raise UsageError(
            f"{source}: no .pts files, and no annotations/person_keypoints_*.json. From CVAT, export as "
            "COCO Keypoints 1.0. For dlib's XML or another COCO file, name the file itself"
        )
    return pts or coco


def _read_pts(file: File) -> Iterator[Annotation]:
    header, opened, body = read_file(file).decode("utf-8-sig").lower().partition("{")
    body, closed, _ = body.partition("}")
    if not (opened and closed):
        raise ValueError("the points must stand between { and }; is the file cut short?")
    numbers = np.array(body.split(), np.float32)
    words = header.replace(":", " ").split()
    stated = int(words[words.index("n_points") + 1]) if "n_points" in words[:-1] else len(numbers) // 2
    if len(numbers) != 2 * stated:
        raise ValueError(f"{stated} points need {2 * stated} numbers, but it holds {len(numbers)}")
    endings = [case(ending) for ending in sorted(PHOTO_ENDINGS) for case in (str.lower, str.upper, str.title)]
    photo = next((photo for ending in endings if (photo := folder_of(file) / f"{file.stem}{ending}").exists()), None)
    if photo is None:
        raise ValueError(
            "no photo of the same name lies beside it; `export --format coco` writes frames with their points"
        )
    yield Annotation(str(file), photo, to_points(numbers.reshape(-1, 2) - 1), terms=_terms_in(photo))


def _read_dlib(file: File) -> Iterator[Annotation]:
    root = ElementTree.fromstring(read_file(file))
    for element in root.iter():
        element.tag = element.tag.lower()
        element.attrib = {name.lower(): value.strip() for name, value in element.attrib.items()}
    for image in root.iter("image"):
        name = image.attrib["file"]
        size = as_size(image.get("width"), image.get("height"), name)
        for box in image.iter("box"):
            parts = {part.attrib["name"]: part.attrib for part in box.iter("part")}
            if parts and not as_flag(box.get("ignore"), f"{name}: ignore"):
                order = sorted(parts, key=lambda part: part.zfill(12) if part.isdigit() else part)
                xy = np.array([[parts[part]["x"], parts[part]["y"]] for part in order], np.float32)
                # dlib and its labelling tool ignore EXIF.
                photo = folder_of(file) / name.replace("\\", "/")
                yield Annotation(f"{file}: {name}", photo, to_points(xy), size, as_stored=True, terms=_terms_in(photo))


def _read_coco(file: File, images: Path | None, problems: list[str]) -> list[Annotation]:
    """A missing photo is added to `problems` once, however many faces it has."""
    coco, exported = read_keypoints(file), exported_faces(file, images)
    found, inexact = [], 0
    for picture, faces in _by_picture(coco.faces).items():
        places = picture_places(file, picture, images)
        photo = next((place for place in places if place.is_file()), None)
        if photo is None:
            problems.append(
                f"{file}: the photo {picture} is missing; say where the photos are with --images. "
                f"Tried {', '.join(dict.fromkeys(map(str, places)))}"
            )
            continue
        notices = [coco.description, notice_in(photo)]
        for face in (face for face in faces if len(face.keypoints) - len(face.unlabelled) >= FEWEST_POINTS):
            returned = returned_face(face, exported.get(picture, []), notices)
            inexact += returned.is_inexact
            found.append(
                Annotation(
                    origin=f"{file}: annotation {face.id}",
                    photo=photo,
                    shape=returned.shape,
                    size=face.size,
                    video=face.video,
                    unlabelled=face.unlabelled,
                    is_unchecked=returned.is_unchecked,
                    terms=returned.terms,
                )
            )
    if coco.copies:
        say(f"{file}: left out {coco.copies:,} faces that CVAT copied from other pictures. Draw with Shape, not Track.")
    if inexact:
        say(
            f"{file}: in {inexact:,} faces that vidalign 0.2 exported, the points that were moved in CVAT are half a "
            f"pixel off. To mend that, {GIVE_EXPORT}."
        )
    if found and coco.has_our_names and not any(face.terms for face in found):
        say(
            f"{file}: it has the names of a vidalign export, but no longer says which model pre-labelled it, so it "
            f"counts as research only. If that is wrong, {GIVE_EXPORT}; or if no model did, give a face the attribute "
            '"terms": "own_data".'
        )
        return [face._replace(terms=frozenset(Terms.RESEARCH.names)) for face in found]
    return found


def _by_picture(faces: list[CocoFace]) -> dict[str, list[CocoFace]]:
    pictures = defaultdict(list)
    for face in faces:
        pictures[face.picture].append(face)
    return pictures


def _terms_in(photo: File) -> frozenset[str]:
    """Pre-labels may have been converted to another format, and still lie beside the exported pictures."""
    return frozenset(terms_in_notice(notice_in(photo)))
