"""The third of the real clips that stays out of view while the tracker is designed and fitted."""

import argparse
from collections.abc import Iterable
from enum import Enum
from functools import cache
from pathlib import Path

from bench.common import SPEECH

HELD_OUT_NAMES = {  # of files and folders under `video`
    "carphone_qcif",
    "group_dim_foreground_occlusion",
    "phone_selfie_rot90_vfr",
    "signing_small_face",
    "two_men_podium_lowres",
    "noface_dog_phone_vfr",
    "david",
    "profile_conversation",
    "hands_at_chin",
    "lone_speaker_missed",
    "two_talk_at_once",
    "id10003",
}


@cache
def lrs3() -> list[Path]:
    return sorted((SPEECH / "lrs3").iterdir())


def is_held_out(path: Path) -> bool:
    return not HELD_OUT_NAMES.isdisjoint({path.stem, *path.parent.parts[-2:]}) or path in lrs3()[2::3]


class Clips(Enum):
    IN_VIEW = "in_view"
    HELD_OUT = "held_out"
    ALL = "all"

    def among(self, paths: Iterable[Path]) -> list[Path]:
        return [path for path in paths if self is Clips.ALL or is_held_out(path) == (self is Clips.HELD_OUT)]

    @property
    def sets(self) -> "list[Clips]":
        return [Clips.IN_VIEW, Clips.HELD_OUT] if self is Clips.ALL else [self]


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(clips=Clips.IN_VIEW)
    choices = ("--held-out", Clips.HELD_OUT, "only the held-out clips"), ("--all-clips", Clips.ALL, "those too")
    for option, clips, meaning in choices:
        parser.add_argument(option, dest="clips", action="store_const", const=clips, help=meaning)
