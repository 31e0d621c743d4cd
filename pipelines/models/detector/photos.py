"""The photos that a model's detector is trained on. The model itself labels those that people have not."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from tqdm import tqdm

from pipelines.models.data import corpus, open_corpus
from pipelines.models.data.corpus import read_photo
from pipelines.models.data.sets import OpenData
from pipelines.models.detector.material import Photos, Portrait, load_teacher
from pipelines.models.detector.scenes import Scene, empty_scene, face_box, fit_box_map, with_teachers_points
from vidalign.align.aligner import Aligner
from vidalign.detect.detections import Detections
from vidalign.detect.entry import rough_shapes
from vidalign.geometry.arrays import Array, Grey, Shape, bounds, overlaps, to_xy
from vidalign.geometry.frame import Frame, shrink, stretched
from vidalign.geometry.markup import five_points
from vidalign.models.model import Model
from vidalign.models.photo import align_photo
from vidalign.training.data.faces import FaceSet, LabelledFace
from vidalign.training.data.occluders import Occluders
from vidalign.training.train import VALIDATION_PARTS

# The longest sides, in pixels, at which photos are labelled or kept.
FAIRFACE_SIDE, PORTRAIT_SIDE, BACKGROUND_SIDE, FLOWER_SIDE = 112, 256, 300, 240
FACE_HEIGHT = 46  # pixels from the brows to the chin, at which a portrait is kept
REACH = 1.5  # of that height, that is kept to each side of its middle
SMALLEST = 16  # pixels, of a face that is sought in a photo
SMALLEST_JUDGED = 22  # under which a fit cannot tell a face from a blob
MIN_LOOKALIKE_SCORE, MIN_STRAY_SCORE = 0.2, 0.5
MIN_CLEAR_SCORE, MIN_CLEAR_CONFIDENCE = 0.75, 0.7  # from which a face in a background is taken for real
MIN_PRESENCE = 0.5  # from which a weaker one is neither a face nor background
MIN_PORTRAIT_CONFIDENCE, MIN_PORTRAIT_PRESENCE = 0.3, 0.8  # its fit needs one of these
MIN_SHARE_IN_VIEW = 0.88  # of its points
DOUBTED_SHARE = 0.55  # of the FairFace crops that are used; the rest are drawn evenly
LONDON_WEIGHT = 2.0  # its profiles have real hair and shoulders

Item = TypeVar("Item")


def open_photos(model: Model, data: OpenData, fairface: int) -> Photos:
    """One background in ten is kept out, and so are the flowers that the tracker's weights are fitted on."""
    pets, others = data.read(open_corpus.NIPS2017)
    backgrounds = [
        *((file, BACKGROUND_SIDE) for file in _seen([*others, *data.read(open_corpus.OPEN_IMAGES)])),
        *((file, FLOWER_SIDE) for file in data.read(open_corpus.FLOWERS)[1::3]),
    ]
    pets = _seen([*pets, *data.read(open_corpus.DREAMBOOTH)])
    files = [photo.file for photo in data.read(open_corpus.FAIRFACE)["train"]]
    crops = _portraits(model, _with_the_doubted(model, files, fairface), FAIRFACE_SIDE)
    crops = [crop for crop in crops if is_in_view(crop.face)]
    busts = _portraits(model, data.read(open_corpus.CONGRESS), PORTRAIT_SIDE)
    london = _portraits(model, data.read(open_corpus.LONDON), PORTRAIT_SIDE, LONDON_WEIGHT)
    aligner = model.aligner()
    return Photos(
        crops=[portrait.face for portrait in crops],
        busts=[portrait.face for portrait in busts],
        portraits=busts + london,
        backgrounds=[_screened(model, aligner, read_photo(*photo)) for photo in tqdm(backgrounds, "backgrounds")],
        pets=[_with_lookalikes(model, empty_scene(read_photo(file, BACKGROUND_SIDE))) for file in pets],
        scenes=[],
        occluders=Occluders(data.read(open_corpus.HANDS), data.read(open_corpus.MASKS)),
        box_map=_box_map(model, [portrait.face for portrait in crops[::6] + busts + london]),
    )


def with_research_photos(photos: Photos, model: Model, data: Path) -> Photos:
    """One scene in 15 and one faceless photo in 10 are kept out, and the faces that the forests validate on."""
    teacher = load_teacher(corpus.YUNET.read(data))
    scenes = [with_teachers_points(scene, teacher) for scene in _seen(corpus.WIDER.read(data), 15)]
    frontal, turned = corpus.frontal_faces(data), corpus.turned_faces(data).faces
    faces, _ = FaceSet.joined([FaceSet(frontal.faces[::2], frontal.markup), turned]).split(VALIDATION_PARTS)
    return photos._replace(
        portraits=photos.portraits + [_portrait(model, face._replace(weight=1.0)) for face in faces.faces],
        pets=photos.pets + [_with_lookalikes(model, empty_scene(image)) for image in _seen(corpus.NO_FACE.read(data))],
        scenes=[_with_lookalikes(model, scene) for scene in tqdm(scenes, "scenes")],
    )


def _seen(items: Sequence[Item], kept_out: int = 10) -> list[Item]:
    return [item for number, item in enumerate(items) if number % kept_out]


def _with_the_doubted(model: Model, files: list[Path], count: int) -> list[Path]:
    """Profiles, and covered and dark faces, are few among the crops, and the detector gives them its lowest scores."""
    scores = [
        model.detector.detect_as_is(read_photo(file, 48), 0.1).scores.max(initial=0) for file in tqdm(files, "crops")
    ]
    doubted = set(np.argsort(scores, kind="stable")[: round(DOUBTED_SHARE * count)].tolist())
    others = [number for number in range(len(files)) if number not in doubted][: count - len(doubted)]
    return [files[number] for number in sorted([*doubted, *others])]


def _portraits(model: Model, files: Sequence[Path], side: int, weight: float = 1.0) -> list[Portrait]:
    """Each photo's largest face, where the model has a fit for it."""
    portraits = []
    for file in tqdm(files, "portraits"):
        image = read_photo(file, side)
        fits = align_photo(model, Frame.of(image), min(image.shape) / 3.5)
        if fits and (fits[0].confidence >= MIN_PORTRAIT_CONFIDENCE or fits[0].presence >= MIN_PORTRAIT_PRESENCE):
            portraits.append(_portrait(model, LabelledFace(image, fits[0].shape, file.stem, weight)))
    return portraits


def is_in_view(face: LabelledFace) -> bool:
    """A fit that reaches far out of its picture is a guess."""
    points = to_xy(face.shape)
    return bool(((points > -1) & (points < face.image.shape[::-1])).all(axis=1).mean() >= MIN_SHARE_IN_VIEW)


def _portrait(model: Model, face: LabelledFace) -> Portrait:
    image, shape = _cut_small(face.image, face.shape)
    boxes = model.detector.detect(Frame.of(image), SMALLEST, MIN_STRAY_SCORE).boxes
    return Portrait(face._replace(image=image, shape=shape), boxes[overlaps(face_box(shape)[None], boxes)[0] < 0.2])


def _cut_small(image: Grey, shape: Shape) -> tuple[Grey, Shape]:
    x, y, width, height = bounds(shape)
    left, top = (max(0, int(middle - REACH * height)) for middle in (x + width / 2, y + height / 2))
    image = image[top : top + int(2 * REACH * height), left : left + int(2 * REACH * height)]
    rows, columns = image.shape
    scale = min(1.0, FACE_HEIGHT / height)
    small = shrink(image, (round(columns * scale), round(rows * scale)))
    return small, stretched(shape - complex(left, top), small.shape[1] / columns, small.shape[0] / rows)


def _box_map(model: Model, faces: list[LabelledFace]) -> Array:
    """The new detector must draw its boxes as the present one does, since the model's entry map reads them."""
    shapes, boxes = [], []
    for face in faces:
        found = model.detector.detect(Frame.of(face.image), SMALLEST_JUDGED, MIN_CLEAR_SCORE)
        for box in found.boxes[overlaps(face_box(face.shape)[None], found.boxes)[0] > 0.55]:
            shapes.append(face.shape)
            boxes.append(box)
    ours = Detections(np.array([face_box(shape) for shape in shapes]), five_points(np.array(shapes)), np.ones(0))
    return fit_box_map(ours, np.array(boxes))


def _screened(model: Model, aligner: Aligner, image: Grey) -> Scene:
    """A photo that may show people. Beside a clear face, whatever else the detector sees may be a face too."""
    frame = Frame.of(image)
    found = model.detector.detect(frame, SMALLEST, MIN_LOOKALIKE_SCORE)
    fits = [aligner.follow(frame, rough) for rough in rough_shapes(found, model.entry)]
    confidence, presence = np.array([(fit.confidence, fit.presence) for fit in fits]).reshape(-1, 2).T
    clear = (found.scores >= MIN_CLEAR_SCORE) & (confidence >= MIN_CLEAR_CONFIDENCE)
    is_small = found.sizes < SMALLEST_JUDGED
    may_be_face = clear.any() | (((presence >= MIN_PRESENCE) | is_small) & (found.scores >= MIN_STRAY_SCORE))
    faces = found.take(may_be_face)
    return Scene(image, faces.boxes, faces.points, ~clear[may_be_face], found.boxes[~may_be_face & ~is_small])


def _with_lookalikes(model: Model, scene: Scene) -> Scene:
    """All that the detector sees in a scene, but for its marked faces, is a lookalike."""
    boxes = model.detector.detect(Frame.of(scene.image), SMALLEST_JUDGED, MIN_LOOKALIKE_SCORE).boxes
    return scene._replace(lookalikes=boxes[overlaps(boxes, scene.boxes).max(axis=1, initial=0) < 0.1])
