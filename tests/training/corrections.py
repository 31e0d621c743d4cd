"""Faces whose points a labelling tool sends back, made from the portrait with model-labelled points."""

import json
import zipfile

import cv2
import numpy as np

import vidalign
from tests.footage import scene
from vidalign.geometry.arrays import to_points, to_xy

ANNOTATIONS = "annotations/person_keypoints_default.json"
BROWS = list(range(17, 27))
RISE = 0.06  # of the distance between the outer eye corners


def raised(shapes, points=BROWS):
    """Up, as the face sees it."""
    moved = np.array(shapes)
    moved[..., points] += -1j * RISE * (moved[..., 45] - moved[..., 36])[..., None]
    return moved


def followed(before, after, points=BROWS):
    """The share of the rise that `after` shows at these points, and how far the others moved, in % of the eyes."""
    moves = (after - before) / (before[..., 45] - before[..., 36])[..., None]
    return -moves[..., points].imag.mean() / RISE, 100 * np.abs(np.delete(moves, points, axis=-1)).mean()


def portrait(number):
    turn = cv2.getRotationMatrix2D((160, 120), 3 * (number % 7) - 9, 1)
    return cv2.warpAffine(scene(150 + number + 120j, scale=0.7 + 0.03 * (number % 9)), turn, (320, 240))


def shape_in(picture, model=None, refine=False):
    return to_points(vidalign.align_image(picture, vidalign.Settings(model=model, refine=refine))[0].points)


def write_coco(folder, shapes, videos=3):
    """As CVAT does, for the portraits of these numbers. NaN is a point that is marked as outside."""
    (folder / "images/default").mkdir(parents=True)
    (folder / "annotations").mkdir()
    images, faces = [], []
    for number, shape in enumerate(shapes):
        name = f"video{number % videos}_frame_{number:06}.png"
        cv2.imwrite(str(folder / "images/default" / name), portrait(number)[..., ::-1])
        triples = np.column_stack([to_xy(np.nan_to_num(shape)), 2 * np.isfinite(shape)])
        images.append({"id": number + 1, "file_name": name})
        faces.append({"id": number + 1, "image_id": number + 1, "keypoints": triples.ravel().tolist()})
    document = json.dumps({"images": images, "annotations": faces})
    (folder / "annotations/person_keypoints_default.json").write_text(document)
    return folder


def correct_in_cvat(export):
    """Raises the brows of two faces in three, and sends back what CVAT keeps, without the pictures."""
    document = json.loads((export / ANNOTATIONS).read_bytes())
    document["images"] = [{name: image[name] for name in ("id", "file_name")} for image in document["images"]]
    for face in document["annotations"]:
        del face["track"]
        face["attributes"] |= {"occluded": False, "keyframe": False}
        if face["id"] % 3:
            triples = np.reshape(face["keypoints"], (-1, 3))
            triples[:, :2] = to_xy(raised(to_points(triples[:, :2])))
            face["keypoints"] = triples.round(2).ravel().tolist()
    with zipfile.ZipFile("corrected.zip", "w") as archive:
        archive.writestr(ANNOTATIONS, json.dumps(document))
