"""What a job tells its caller."""

from dataclasses import dataclass, field

from vidalign.engine.progress import Tally


@dataclass
class ClipTally:
    """What `crop` or `dataset` cut, and what it left out."""

    count: int = 0
    seconds: float = 0.0
    without_sound: int = 0
    lost_seconds: dict[str, float] = field(default_factory=dict)  # of faces, by cause

    def __iadd__(self, other: "ClipTally") -> "ClipTally":
        self.count += other.count
        self.seconds += other.seconds
        self.without_sound += other.without_sound
        self.lose(other.lost_seconds)
        return self

    def lose(self, seconds_by_cause: dict[str, float]) -> None:
        for cause, seconds in seconds_by_cause.items():
            self.lost_seconds[cause] = self.lost_seconds.get(cause, 0.0) + seconds

    @property
    def costs(self) -> list[tuple[str, float]]:
        """The causes that lost anything to speak of, with their seconds, the worst first."""
        lost = sorted(self.lost_seconds.items(), key=lambda cost: -cost[1])
        return [(cause, seconds) for cause, seconds in lost if seconds >= 0.05]


@dataclass
class Summary(Tally):
    tracks: int = 0
    files: int = 0  # written by an export
    deleted: int = 0  # files of an earlier export that it no longer makes
    crowded: list[str] = field(default_factory=list)  # videos in which `max_faces` dropped faces
    outdated: int = 0  # skipped videos that an earlier release of the model tracked
    clips: ClipTally = field(default_factory=ClipTally)
