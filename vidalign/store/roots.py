"""Finds the folder that holds the videos of a result, or the photos of a table, now."""

import os
from collections.abc import Mapping, Sequence

from vidalign.errors import UsageError
from vidalign.sources.names import file_of, relative_to, root_text
from vidalign.sources.source import Source, source_at
from vidalign.sources.state import FileState

PROBES = 16  # inputs by which a root is recognised


def find_root(
    made: Source, stored: list[str], states: Mapping[str, FileState], given: Source | None, inputs: Sequence[str] = ()
) -> str:
    """`stored` are where `made` says they may be, ending with where they were. A copy prefers its own copies."""

    def fitness(root: str) -> tuple[bool, ...]:
        same, others = _probe(root, states)
        holds_inputs = bool(inputs) and all(relative_to(path, root) is not None for path in inputs)
        is_where_they_were = root == stored[-1] and os.path.isdir(root)
        return holds_inputs and bool(same or others or not states), same > 0, not same and is_where_they_were

    if given is None:
        return stored[0] if len(stored) == 1 else max(stored, key=fitness)
    root = root_text(given)
    if os.path.realpath(root) not in map(os.path.realpath, stored):
        same, others = _probe(root, states)
        if len(others) > same:
            raise UsageError(f"--root {given} holds other files than {made} was made from, such as {others[0]}")
    return root


def _probe(root: str, states: Mapping[str, FileState]) -> tuple[int, list[str]]:
    """Of some inputs, how many lie under `root`, and which are other files there. Lacking fingerprints, by name."""
    known = sorted(name for name, state in states.items() if state.fingerprint) or sorted(states)
    same, others = 0, []
    for name in known[:: max(1, len(known) // PROBES)]:
        found = FileState.of(file_of(source_at(root), name)).fingerprint
        if found is not None and states[name].fingerprint in (found, None):
            same += 1
        elif found is not None:
            others.append(name)
    return same, others
