"""Train the model that tells who speaks, with fixed seeds, and add it to a landmark model's folder.

    python -m pipelines.models.train_speaking_model DATA WORK MODEL

It learns from that model's own points, and from open clips only if that model's terms are open. It needs the
`build-models` extra. The tracked clips are kept in WORK, so a stopped run goes on.
"""

import sys
from pathlib import Path

from pipelines.models.data.sets import OpenData
from pipelines.models.speaking import corpus
from pipelines.models.speaking.part import Clips, add_speaking
from pipelines.models.speaking.trainer import SpeakingRecipe
from vidalign.models.folder import ModelFolder
from vidalign.models.terms import Terms
from vidalign.training.checkpoints import Checkpoints

# There are few open speakers, so each is varied more often. Networks that know so few people do best on strangers if
# they learn little, and even then match them less well than they do other readers in the same studio.
OPEN_RECIPE = SpeakingRecipe(
    poor_copies=6,
    takes=12,
    matcher_steps=400,
    restraint=0.3,
    mismatch=0.3,
    group_voice_overs=False,
    scenes=4500,
    decision_steps=1500,
)


def train_speaking_model(data: Path, work: Path, model: Path, recipe: SpeakingRecipe | None = None) -> None:
    if Terms.RESEARCH in ModelFolder.open(model).terms:
        credits = [data_set.credit_for(data) for data_set in (*corpus.SPEAKERS, corpus.NEWSREADERS, corpus.UNHEARD)]
        speakers = [clip for data_set in corpus.SPEAKERS for clip in data_set.read(data)]
        clips = Clips(speakers, corpus.NEWSREADERS.read(data), corpus.UNHEARD.read(data))
        recipe = recipe or SpeakingRecipe()
    else:
        # No open footage shows people who are not heard, so the speakers also stand under each other's sound.
        open_data = OpenData(data)
        grid = open_data.read(corpus.GRID)
        clips = Clips([*grid, *open_data.read(corpus.GRID_FIRST_SPEAKER)], [], grid)
        credits, recipe = open_data.credits, recipe or OPEN_RECIPE
    add_speaking(model, clips, credits, recipe, Checkpoints(work, seed=0))


if __name__ == "__main__":
    match sys.argv[1:]:
        case [data_folder, work_folder, model_folder]:
            train_speaking_model(Path(data_folder), Path(work_folder), Path(model_folder))
        case _:
            sys.exit(__doc__)
