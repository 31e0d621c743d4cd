"""Reads `.pts` folders, dlib's XML and COCO keypoints into one list of marked faces."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from vidalign.arrays import Shape, to_points
from vidalign.errors import UsageError
from vidalign.file_kinds import PHOTO_ENDINGS

FEWEST_POINTS = 3
FLAGS = dict.fromkeys(["0", "0.0", "false", "none", ""], False) | dict.fromkeys(["1", "1.0", "true"], True)


class Annotation(NamedTuple):
    origin: str  # the file, and the place in it, for messages
    photo: Path
    shape: Shape  # 0-based
    as_stored: bool = False  # the points refer to the stored pixels, whatever the photo's EXIF orientation


def read_annotations(sources: list[Path]) -> list[Annotation]:
    """Every face in the sources. If any is broken, the error lists the broken ones."""
    found: list[Annotation] = []
    problems: list[str] = []
    for file in dict.fromkeys(file for source in sources for file in _annotation_files(source)):
        try:
            found += READERS[file.suffix.lower()](file)
        except OSError as error:
            problems.append(f"{file}: {error.strerror}")
        except KeyError as error:
            problems.append(f"{file}: {error} is missing")
        except (ValueError, TypeError, AttributeError, ElementTree.ParseError) as error:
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


def _annotation_files(source: Path) -> list[Path]:
    if source.is_dir():
        files = sorted(file for file in source.rglob("*") if file.suffix.lower() == ".pts" and file.name[0] != ".")
        if not files:
            raise UsageError(f"{source}: no .pts files; for dlib's XML or COCO keypoints, name the file itself")
        return files
    if not source.exists():
        raise UsageError(f"{source}: no such file or folder")
    if source.suffix.lower() not in READERS:
        raise UsageError(f"{source}: expected a folder of .pts files, a dlib .xml file or a COCO .json file")
    return [source]


def _read_pts(file: Path) -> Iterator[Annotation]:
    header, opened, body = file.read_text("utf-8-sig").lower().partition("{")
    body, closed, _ = body.partition("}")
    if not (opened and closed):
        raise ValueError("the points must stand between { and }; is the file cut short?")
    numbers = np.array(body.split(), np.float32)
    words = header.replace(":", " ").split()
    stated = int(words[words.index("n_points") + 1]) if "n_points" in words[:-1] else len(numbers) // 2
    if len(numbers) != 2 * stated:
        raise ValueError(f"{stated} points need {2 * stated} numbers, but it holds {len(numbers)}")
    endings = [case(ending) for ending in sorted(PHOTO_ENDINGS) for case in (str.lower, str.upper, str.title)]
    photo = next((photo for ending in endings if (photo := file.with_suffix(ending)).exists()), None)
    if photo is None:
        raise ValueError("no photo of the same name lies beside it")
    yield Annotation(str(file), photo, to_points(numbers.reshape(-1, 2) - 1))


def _read_dlib(file: Path) -> Iterator[Annotation]:
    root = ElementTree.parse(file).getroot()
    for element in root.iter():
        element.tag = element.tag.lower()
        element.attrib = {name.lower(): value.strip() for name, value in element.attrib.items()}
    for image in root.iter("image"):
        name = image.attrib["file"]
        for box in image.iter("box"):
            parts = {part.attrib["name"]: part.attrib for part in box.iter("part")}
            if parts and not _flag(box.get("ignore"), f"{name}: ignore"):
                order = sorted(parts, key=lambda part: part.zfill(12) if part.isdigit() else part)
                xy = np.array([[parts[part]["x"], parts[part]["y"]] for part in order], np.float32)
                # dlib and its labelling tool ignore EXIF.
                photo = file.parent / name.replace("\\", "/")
                yield Annotation(f"{file}: {name}", photo, to_points(xy), as_stored=True)


def _read_coco(file: Path) -> Iterator[Annotation]:
    document = json.loads(file.read_bytes())
    names = {_id(image["id"]): image["file_name"].replace("\\", "/") for image in document["images"]}
    for entry in document["annotations"]:
        triples = np.array(entry.get("keypoints", []), np.float32).reshape(-1, 3)
        if _flag(entry.get("iscrowd"), f"annotation {entry.get('id')}: iscrowd") or not triples[:, 2].any():
            continue
        if not triples[:, 2].all():
            raise ValueError(f"annotation {entry.get('id')} has unlabelled points (visibility 0); label or remove it")
        name = names.get(_id(entry["image_id"]))
        if name is None:
            raise ValueError(f"annotation {entry.get('id')} is of image {entry['image_id']}, which is not listed")
        places = [file.parent / name, file.parent / "images" / name, file.parent.parent / "images" / name]
        photo = next((place for place in places if place.exists()), places[0])
        yield Annotation(f"{file}: annotation {entry.get('id')}", photo, to_points(triples[:, :2]))


def _flag(value: object, name: str) -> bool:
    """Tools write a flag as a number, a boolean, or the text of either."""
    text = str(value).strip().lower()
    if text not in FLAGS:
        raise ValueError(f"{name} must be 0 or 1, not {value!r}")
    return FLAGS[text]


def _id(value: object) -> str:
    """Tools write an id as a number or as text, at times both in one file."""
    return str(value).strip().removesuffix(".0")


READERS = {".pts": _read_pts, ".xml": _read_dlib, ".json": _read_coco}
