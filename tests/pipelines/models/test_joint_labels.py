import numpy as np

from pipelines.models.data.expressions import CK, GENKI
from pipelines.models.data.set_aside import is_set_aside
from pipelines.models.joint_labels import blended
from pipelines.models.mesh.mapping import fit_mesh_map, mapped
from tests.footage import portrait_shape
from vidalign.geometry.arrays import face_size, to_xy
from vidalign.geometry.markup import IBUG


def test_labels_lie_between_near_points_and_on_the_teachers_where_the_two_differ():
    theirs = np.array([portrait_shape()] * 2)
    ours = theirs + 0.01 * face_size(theirs[0])
    ours[1, 48:] += 0.1j * face_size(theirs[0])
    shapes, difficulty = blended(ours, theirs)
    shares = np.abs(shapes - theirs) / np.abs(ours - theirs)
    assert (np.abs(shares[0] - 0.45) < 0.25).all() and shares[0, 48:].max() < shares[0, :48].min()
    assert np.allclose(shapes[1, 48:], theirs[1, 48:], atol=1e-3) and np.allclose(shapes[1, :48], shapes[0, :48])
    assert difficulty[0] == 1 < difficulty[1]


def test_the_map_from_a_mesh_is_learnt_in_spite_of_meshes_of_other_faces():
    rng = np.random.default_rng(0)
    shapes = portrait_shape() + 3 * (rng.standard_normal((300, 68)) + 1j * rng.standard_normal((300, 68)))
    vertices = np.hstack([shapes, np.repeat(shapes[:, 30:31], 400, axis=1)])
    vertices[:10] += 200
    meshes, mirror = to_xy(vertices), np.array([*IBUG.mirror, *range(68, 468)])
    blends = fit_mesh_map(meshes[:-1], shapes[:-1], mirror)
    assert np.abs(mapped(meshes[-1], blends) - shapes[-1]).max() < 0.2


def test_half_of_the_people_are_set_aside_with_all_their_photos(tmp_path):
    for data_set, names in (CK, ["S{:03}_001.png", "S{:03}_002.png"]), (GENKI, ["file{:04}.jpg"]):
        (tmp_path / data_set.folder).mkdir(parents=True)
        for name in (name.format(number) for name in names for number in range(100)):
            (tmp_path / data_set.folder / name).touch()
        photos = data_set.read(tmp_path)
        people = {photo.person for photo in photos}
        assert 35 < len(people) < 65 and len(photos) == len(names) * len(people) and not any(map(is_set_aside, people))
