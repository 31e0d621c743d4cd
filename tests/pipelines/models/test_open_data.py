"""The declared licences keep research data out of the open model."""

import json
from dataclasses import replace

import pytest

from pipelines.models.data import corpus, open_corpus
from pipelines.models.data.sets import DataSet, OpenData
from pipelines.models.speaking import corpus as speaking
from vidalign.errors import UsageError
from vidalign.models.folder import MANIFEST, ModelFolder

OPEN_SETS = [value for value in vars(open_corpus).values() if isinstance(value, DataSet)]
OPEN_SETS += [speaking.GRID, speaking.GRID_FIRST_SPEAKER]
RESEARCH_SETS = [
    *(one for one in corpus.SETS if one.folder not in {data_set.folder for data_set in OPEN_SETS}),
    speaking.LRS3,
    speaking.UNHEARD,
    replace(open_corpus.FLOWERS, licence="CC BY-NC 4.0"),
    replace(open_corpus.FLOWERS, licence="MIT and no terms"),
]


@pytest.mark.parametrize("data_set", RESEARCH_SETS, ids=lambda one: one.folder)
def test_research_data_is_refused_and_so_is_a_teacher_that_learnt_from_it(data_set, tmp_path):
    assert corpus.YUNET in RESEARCH_SETS and corpus.YUNET.licence == "Apache-2.0"
    with pytest.raises(UsageError, match="not made from openly licensed inputs"):
        OpenData(tmp_path).read(data_set)


def test_the_open_models_card_credits_the_declared_sets_and_no_other():
    folder = ModelFolder.open("open").path
    rows = json.loads((folder / MANIFEST).read_text())["training"]["data"]
    credited = {(row["name"], row["credit"], row["licence"], row["checksum"]) for row in rows}
    assert credited == {(one.folder, one.credit, one.licence, one.checksum) for one in OPEN_SETS}
    card = (folder / "README.md").read_text()
    assert all(one.is_open and one.credit in card and one.evidence and one.evidence in card for one in OPEN_SETS)
