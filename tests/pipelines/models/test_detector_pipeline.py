"""The command that gives a finished model a new detector, at a tiny size, on photos made from one portrait."""

import json
import shutil

import pytest

from pipelines.models.data import corpus, open_corpus
from tests.footage import photo
from tests.pipelines.models.test_default_pipeline import portrait, save, write_data
from tests.training.tiny import needs_torch
from vidalign.detect.network import Network
from vidalign.geometry.frame import Frame
from vidalign.models.folder import BUILT_IN_FOLDERS, DETECTOR, SCANNER, ModelFolder
from vidalign.models.model import load_model
from vidalign.settings import BuiltIn


class OwnDetectorAsTeacher(Network):
    """YuNet's file is not part of the project."""

    def scan(self, image, threshold):
        return self.detect(Frame.of(image), 24, threshold)


def write_open_photos(data):
    for number in range(3):
        save(data / f"congress-photos/img/200x250/{number}.jpg", portrait(number)[0])
        for name in "nips2017/images/{}.png", "flower_photos/a/{}.jpg", "dreambooth/dataset/a/{}.jpg":
            save(data / name.format(number), photo("chelsea"))
        save(data / f"open_images/{number}.jpg", portrait(number)[0])
    (data / "nips2017/images.csv").write_text("ImageId,TrueLabel\n0,1\n1,2\n2,200\n")


@pytest.mark.slow
@needs_torch
@pytest.mark.parametrize("name", BuiltIn)
def test_only_the_detector_and_the_scanner_change_and_the_card_credits_what_was_read(tmp_path, monkeypatch, name):
    from pipelines.models.detector.part import SCANNER_WIDTHS, DetectorRecipe
    from pipelines.models.train_detector import train_detector

    data, model = tmp_path / "data", shutil.copytree(BUILT_IN_FOLDERS[name], tmp_path / "model")
    write_data(data)
    write_open_photos(data)
    if name == BuiltIn.OPEN:
        for research in "faces", corpus.WIDER.folder, corpus.YUNET.folder:
            shutil.rmtree(data / research)
    monkeypatch.setattr("pipelines.models.detector.photos.load_teacher", OwnDetectorAsTeacher)
    before = ModelFolder.open(model).checksums
    train_detector(data, tmp_path / "work", model, DetectorRecipe(8, 20, steps=12, mosaics=1, detector=SCANNER_WIDTHS))

    after = load_model(model).folder.checksums
    assert [file for file in after if after[file] != before[file]] == [DETECTOR, SCANNER]
    assert json.loads((model / "model.json").read_bytes())["training"]["settings"]["detector"]["steps"] == 12
    assert open_corpus.OPEN_IMAGES.credit in (model / "README.md").read_text()
