import json

import pytest

from pipelines.models.card import built_in_card
from pipelines.models.data import open_corpus
from pipelines.models.speaking import corpus as speaking_corpus
from pipelines.models.train_default_model import SETS
from vidalign.models.folder import BUILT_IN_FOLDERS, DEFAULT_MODEL, MANIFEST


@pytest.mark.parametrize("folder", BUILT_IN_FOLDERS.values(), ids=BUILT_IN_FOLDERS)
def test_a_built_in_models_card_follows_from_its_manifest(folder):
    assert built_in_card(json.loads((folder / MANIFEST).read_bytes())) == (folder / "README.md").read_text("utf-8")


def test_the_default_models_card_credits_the_declared_data():
    data = json.loads((DEFAULT_MODEL / MANIFEST).read_text())["training"]["data"]
    declared = *SETS, *speaking_corpus.SPEAKERS, speaking_corpus.NEWSREADERS, speaking_corpus.UNHEARD
    declared += open_corpus.NIPS2017, open_corpus.FLOWERS, open_corpus.DREAMBOOTH, open_corpus.CONGRESS
    declared += (open_corpus.OPEN_IMAGES,)
    assert sorted((row["credit"], row["checksum"]) for row in data) == sorted(
        (one.credit, one.checksum) for one in declared
    )
