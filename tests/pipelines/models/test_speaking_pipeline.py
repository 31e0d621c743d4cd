import json
import shutil

import numpy as np
import pytest

from pipelines.models.speaking import corpus
from pipelines.models.speaking.trainer import SpeakingRecipe
from pipelines.models.train_speaking_model import train_speaking_model
from tests.footage import DATA, needs_data
from tests.training.tiny import needs_torch
from vidalign.measures.speaking import PART, speaking_model
from vidalign.models.folder import DEFAULT_MODEL
from vidalign.models.model import load_model

TINY = SpeakingRecipe(poor_copies=1, takes=2, voiceless=4, matcher_steps=5, scenes=30, decision_steps=20)


@pytest.mark.slow
@needs_torch
@needs_data
def test_the_pipeline_adds_a_speaking_model_and_its_credits(tmp_path):
    clips = sorted((DATA / corpus.GRID.folder).iterdir())
    places = [f"{corpus.LRS3.folder}/{name}_1.mpg" for name in "abcde"]
    places += [f"{corpus.GRID.folder}/f.mpg", f"{corpus.GRID_FIRST_SPEAKER.folder}/g1a.mpg"]
    places += [f"{corpus.LRS3_PAIRS.folder}/0/h.mp4", f"{corpus.LRS2.folder}/gt/i.mp4"]
    places += [f"{corpus.NEWSREADERS.folder}/dataset/j.mp4"]
    places += [f"video/{name.replace('*', 'mpg')}" for name in corpus.UNHEARD_FILES]
    for number, place in enumerate(places):
        (tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / place).symlink_to(clips[number % len(clips)].absolute())
    model, made = shutil.copytree(DEFAULT_MODEL, tmp_path / "model"), []
    for _ in range(2):
        train_speaking_model(tmp_path, tmp_path / "work", model, TINY)
        made.append(speaking_model(load_model(model)).decision.hidden_weights.tobytes())
    assert made[0] == made[1] and (model / PART).read_bytes() != (DEFAULT_MODEL / PART).read_bytes()
    assert json.loads((model / "model.json").read_text())["training"]["settings"]["speaking"]["matcher_steps"] == 5
    assert (model / "README.md").read_text().count("LRS3 (Afouras") == 1


@pytest.mark.slow
@needs_torch
def test_an_exported_network_gives_what_was_trained():
    import torch

    from pipelines.models.speaking.networks import Layers

    layers, series = Layers(5, 8, 3, 2, dropout=0.0), np.random.default_rng(0).normal(size=(40, 5)).astype(np.float32)
    trained = layers(torch.from_numpy(np.pad(series, ((layers.reach, layers.reach), (0, 0))))[None])[0]
    assert layers.exported()(series) == pytest.approx(trained.detach().numpy(), abs=1e-5)
