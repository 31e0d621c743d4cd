import cv2
import numpy as np
import pytest

from pipelines.models.data import open_corpus
from pipelines.models.mesh.labelling import face_boxes, meshed_photos
from pipelines.models.mesh.surface import flat, read_surface
from pipelines.models.mesh.turning import turned
from tests.footage import CENTRE as FACE_CENTRE
from tests.footage import DATA, needs_data, photo, portrait_shape
from vidalign.errors import UsageError
from vidalign.training.checkpoints import Checkpoints

pytestmark = needs_data
NOSE_TIP, EYE_AND_MOUTH_CORNERS = 4, {33: 36, 263: 45, 61: 48, 291: 54}


@pytest.fixture(scope="module")
def task():
    return open_corpus.TEACHER.read(DATA)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    cv2.imwrite(str(folder / "face.png"), photo("astronaut")[:300, :400, ::-1])
    cv2.imwrite(str(folder / "none.png"), photo("brick"))
    return [folder / "face.png", folder / "none.png"]


def test_the_teacher_puts_its_mesh_on_a_face_and_on_nothing_else(task, files, tmp_path):
    face, none = meshed_photos(task, files, ["face", "none"], 400, Checkpoints(tmp_path, 0))
    corners = (portrait_shape() + FACE_CENTRE)[list(EYE_AND_MOUTH_CORNERS.values())]
    assert np.abs(flat(face.mesh)[list(EYE_AND_MOUTH_CORNERS)] - corners).max() < 3 and not none.has_mesh
    assert [len(boxes) > 0 for boxes in face_boxes(task, files, Checkpoints(tmp_path / "boxes", 0))] == [True, False]


@pytest.mark.parametrize("degrees", [-40, 40])
def test_a_mark_on_the_nose_stays_at_its_vertex_when_the_head_is_turned(task, files, tmp_path, degrees):
    (face,), surface = meshed_photos(task, files[:1], ["face"], 400, Checkpoints(tmp_path, 0)), read_surface(task)
    marked = cv2.circle(np.zeros_like(face.image), face.mesh[NOSE_TIP, :2].round().astype(int).tolist(), 1, 255, -1)
    image, mesh = turned(marked, face.mesh, surface.triangles, np.radians(degrees))
    rows, columns = np.nonzero(image)
    assert abs(complex(columns.mean(), rows.mean()) - flat(mesh)[NOSE_TIP]) < 1.5
    assert (mesh - face.mesh)[NOSE_TIP, 0] * np.sign(degrees) > 10


def test_a_broken_photo_is_named(task, files, tmp_path):
    (tmp_path / "broken.jpg").write_bytes(b"")
    with pytest.raises(UsageError, match=r"broken\.jpg: not a readable picture"):
        face_boxes(task, [files[1], tmp_path / "broken.jpg"], Checkpoints(tmp_path, 0))
