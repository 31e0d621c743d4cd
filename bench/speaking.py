"""Who speaks, and by how much the sound lags: figures for docs/figures.md."""

import argparse

import numpy as np

from bench.common import DATA, announce, chosen_parts, clip, percent, table
from bench.conversations import TEST_PEOPLE, VALIDATION_PEOPLE, Face, People, face_in, judged
from bench.dubbing import sound_of
from pipelines.models.speaking.sounds import in_a_room, music, noise, normalised
from vidalign.geometry.arrays import Array
from vidalign.measures.speaking.voice import SAMPLE_RATE

SCENES = 150  # of each kind
UNHEARD = {
    "Pulls faces": "video/clips/expressions_hand_occlusion.mp4",
    "Turns and covers his face": "video/boxes/faceocc2/video.mp4",
    "Talks and laughs": "video/clips/three_people_office.avi",
    "Is in a group, in profile": "video/clips/students_group_profiles.mp4",
}


def alone(people: People) -> None:
    """Whole clips of one speaker. Each person counts the same."""
    rng, rows = np.random.default_rng(0), []

    def noisy(samples: Array) -> Array:
        return in_a_room(samples, rng) + 0.4 * noise(len(samples), rng) + 0.4 * music(len(samples), rng)

    kinds = {
        "As they are": (False, False),
        "Small and blurred": (True, False),
        "Echo, noise and music": (False, True),
    }
    for label, (is_poor, is_noisy) in kinds.items():
        faces = people.faces(is_poor) if is_poor else people.faces()
        shares = np.array(
            [judged([face], noisy(face.samples) if is_noisy else face.samples)[0].speaks.mean() for face in faces]
        )
        names = [face.person for face in faces]
        weights = [1 / names.count(name) for name in names]
        marked, missed = (percent(np.average(values, weights=weights)) for values in (shares, shares < 0.4))
        rows.append([label, len(set(names)), len(faces), marked, missed, int((shares < 0.4).sum())])
    table(["Clips", "People", "Clips", "Frames over 0.5", "Marked in under 40 %", "Such clips"], rows)


def rivals(people: People) -> None:
    """Two faces talk. One of them is heard, or both at equal loudness, or someone off screen."""
    rng, rows = np.random.default_rng(0), []
    for seconds in 2, 3, 4.5:
        one, both, neither = [], [], []
        for _ in range(SCENES):
            *faces, off_screen = people.draw(3, seconds, rng)
            one.append(judged(faces, faces[0].samples))
            both.append([face.speaks.mean() for face in judged(faces, sum(normalised(f.samples) for f in faces))])
            neither.append(judged(faces[:1], off_screen.samples)[0].speaks)
        wins = np.mean([heard.mean > unheard.mean for heard, unheard in one])
        heard, unheard = (_share([face.speaks for face in faces]) for faces in zip(*one, strict=True))
        at_once = percent(np.mean(both)), percent(np.mean(np.min(both, axis=1) > 0.5))
        rows.append([f"{seconds} s", percent(wins), heard, unheard, *at_once, _share(neither)])
    header = ["Scenes of", "The heard one scores higher", "Its frames over 0.5", "The other's"]
    table([*header, "Both heard: frames", "Both over 50 %", "One face, a voice off screen"], rows)


def turns(people: People) -> None:
    """Two faces for 4.5 s. The second takes over near the middle, or only puts in 0.8 s."""
    rng, rows = np.random.default_rng(0), []
    for label, are_still in ("Rests", True), ("Talks on", False):
        right, edges, answers = [], [], []
        for _ in range(SCENES):
            faces, start = people.draw(2, 4.5, rng), rng.uniform(1.7, 2.7)
            times = [face.rows["time"] for face in faces]
            first, second = _taking_turns(faces, start, np.inf, are_still)
            right += [first == (times[0] < start), second == (times[1] >= start)]
            edges += [abs(_onset(times[0], ~first) - start), abs(_onset(times[1], second) - start)]
            answer = _taking_turns(faces, start, start + 0.8, are_still)[1]
            answers.append(answer[(times[1] >= start) & (times[1] < start + 0.8)].sum() >= 10)
        rows.append([label, _share(right), round(1000 * np.median(edges)), percent(np.mean(answers))])
    table(["The face that is not heard", "Frames right", "Median error of an edge, ms", "Short answers found"], rows)


def _taking_turns(faces: list[Face], start: float, end: float, are_still: bool) -> list[Array]:
    """Whether each speaks, if the second is heard between these times and the first at all others."""

    def is_seconds_turn(times: Array) -> Array:
        return (times >= start) & (times < end)

    first, second = faces
    samples = np.where(is_seconds_turn(np.arange(len(first.samples)) / SAMPLE_RATE), second.samples, first.samples)
    if are_still:
        first = first.still_unless(~is_seconds_turn(first.rows["time"]))
        second = second.still_unless(is_seconds_turn(second.rows["time"]))
    return [face.speaks for face in judged([first, second], samples)]


def _onset(times: Array, is_on: Array) -> float:
    """The time that best parts the rows that are off from those that are on."""
    return times[np.argmin(np.cumsum(np.where(is_on, 1, -1)))] + 0.04


def bystanders(people: People) -> None:
    """Frames over 0.5 of faces that are not heard, in scenes of 4.5 s."""
    rng, rows = np.random.default_rng(0), []
    for label, file in UNHEARD.items():
        face, voice_over, beside = face_in(DATA / file), [], []
        for _ in range(SCENES // 2):
            (speaker,) = people.draw(1, 4.5, rng)
            piece = face.piece(rng.uniform(0, max(0, face.seconds - 4.5)), 4.5)
            voice_over.append(judged([piece], speaker.samples)[0].speaks)
            beside.append(judged([piece, speaker], speaker.samples)[0].speaks)
        rows.append([label, _share(voice_over), _share(beside)])
    table(["A face that", "Under a voice-over", "Beside the speaker"], rows)
    rap = normalised(sound_of(clip("stage_cuts_lowlight"), 0, 10).astype(float))
    sounds = {"Made-up music": lambda count: music(count, rng), "Someone's rap": lambda count: np.resize(rap, count)}
    rows = [
        [label, _share([judged([face], make(len(face.samples)))[0].speaks for face in people.faces()])]
        for label, make in sounds.items()
    ]
    table(["A face that talks under", "Frames over 0.5"], rows)


def sync(people: People) -> None:
    """Clips of over 4.5 s, with their sound shifted either way. Errors are from each one's own `sync_offset`."""
    faces = [face.piece(0, 10) for face in people.faces() if face.seconds > 4.5]
    own_lags = [judged([face], face.samples)[0].sync_offset for face in faces]
    rows = []
    for lags in (0.1, 0.3, 0.5), (0.6, 0.9, 1.2), (1.5, 1.75, 2.0):
        errors, speaks = [], []
        for face, own_lag in zip(faces, np.nan_to_num(own_lags), strict=True):
            for lag in (*lags, *np.negative(lags)):
                shift = round((lag - own_lag) * SAMPLE_RATE)
                (found,) = judged([face], np.pad(face.samples, (max(0, shift), 0))[max(0, -shift) :])
                errors.append(abs(found.sync_offset - lag))
                speaks.append(found.speaks[face.rows["time"] + lag > 0])
        close, null = np.mean(np.array(errors) <= 0.04), np.isnan(errors).mean()
        rows.append([f"{lags[0]} to {lags[-1]} s", len(errors), *map(percent, (close, 1 - close - null, null))])
        rows[-1].append(_share(speaks))
    table(["Lag", "Trials", "Within 40 ms", "Further off", "Null", "Frames over 0.5"], rows)
    print("\nThe clips' own lags, least, median and most:", *np.nanquantile(own_lags, [0, 0.5, 1]).round(2))


def _share(flags: list[Array]) -> str:
    return percent(np.concatenate(flags).mean())


PARTS = alone, rivals, turns, bystanders, sync

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--validation", action="store_true", help="the people that choices are made on")
    parts, options = chosen_parts(parser, *PARTS)
    chosen = People(VALIDATION_PEOPLE if options.validation else TEST_PEOPLE)
    for part in parts:
        announce(part)
        part(chosen)
