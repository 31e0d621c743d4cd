"""Finds a video's subtitles beside it, and reads them as times with plain text."""

import html
import io
import re
import unicodedata
from collections import defaultdict
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, cast

import webvtt
from webvtt.errors import MalformedCaptionError, MalformedFileError

from vidalign.errors import InputError, UsageError
from vidalign.sources.lists import NOT_UTF8, read_text
from vidalign.sources.names import file_of
from vidalign.sources.source import Source, names_in

FILE = re.compile(r"(.+)\.(srt|vtt)", re.I)
LANGUAGE = re.compile(r"(.+)\.([a-z]{2,3}(?:[-_]\w+)*)", re.I)
OVERRIDE = re.compile(r"\{\\[^}]*\}")  # such as {\an8}, which SRT files borrow from SubStation
LONGEST_HOLD = 0.05  # seconds; YouTube shows a finished line alone for 0.01 s before it rolls up


class Cue(NamedTuple):
    start: float
    end: float
    text: str


class Subtitles:
    def __init__(self, root: Source, videos: list[str], language: str | None) -> None:
        self._root, self._language = root, None if language is None else language.lower()
        self._files_in = lru_cache(maxsize=64)(_subtitle_files)
        self._stems = {_folded(video.rpartition(".")[0]) for video in videos}

    def files_of(self, video: str) -> list[tuple[str, Source]]:
        """With their languages, the likeliest first. A file that names none has an empty one."""
        above = video.rpartition("/")[0]
        folder = file_of(self._root, above) if above else self._root
        files, path = self._files_in(folder), file_of(self._root, video)
        found = [
            (language, folder / name)
            for stem in dict.fromkeys([path.name, path.stem])
            for language, name in files.get(_folded(stem), ())
            # `a.old.srt` is not for `a.mp4` if there is an `a.old.mp4`.
            if not language or _folded(f"{video.rpartition('.')[0]}.{language}") not in self._stems
        ]
        if self._language is not None:
            found = [each for each in found if self._language in (each[0], _main_language(each[0]))]
        return sorted(found, key=lambda each: len(each[0]))

    def cues_of(self, video: str) -> list[Cue]:
        files = self.files_of(video)
        languages = sorted({_main_language(language) for language, _ in files})
        if len(languages) > 1 and "" not in languages:
            raise InputError("unreadable", f"it has subtitles in {', '.join(languages)}; choose with --language")
        return read_cues(files[0][1]) if files else []


def read_cues(file: Source) -> list[Cue]:
    """In order of time. Raises InputError if any cue cannot be read, since its words would be missing unnoticed."""
    try:
        text = re.sub(r"(?<=\S)[ \t]+\n", "\n", read_text(cast(Path, file)).strip())
    except UsageError as error:
        raise InputError("unreadable", str(error)) from error
    if NOT_UTF8.search(text) or "\0" in text:
        raise InputError("unreadable", f"{file.name} is not UTF-8; save it as UTF-8")
    try:
        form = "vtt" if text.startswith("WEBVTT") else "srt"
        captions = webvtt.from_buffer(io.StringIO(text), format=form).captions if text else []
    except (MalformedFileError, MalformedCaptionError) as error:
        raise InputError("unreadable", f"{file.name} is neither SRT nor WebVTT ({error})") from error
    if (timed := len(re.findall(r"(?m)^.*\d:\d.*->.*\d:\d", text))) > len(captions):
        unread = f"{timed - len(captions)} of the {timed} cues in {file.name} cannot be read"
        raise InputError("unreadable", f"{unread}; their times must be as in 00:01:02,500 --> 00:01:04,000")
    cues = [
        Cue(each.start_time.in_milliseconds() / 1000, each.end_time.in_milliseconds() / 1000, each.text)
        for each in captions
    ]
    return _in_turn(_unrolled(sorted(cues, key=lambda cue: cue.start)))


def _unrolled(cues: list[Cue]) -> list[Cue]:
    """Rolling captions show a line again above the next one. It belongs to the cue in which it first appears."""
    kept, shown, shown_until, was_hold = [], list[str](), 0.0, False
    for start, end, text in cues:
        plain = (" ".join(html.unescape(OVERRIDE.sub("", line)).split()) for line in text.splitlines())
        lines, is_hold = list(filter(None, plain)), end - start <= LONGEST_HOLD
        # A cue that only repeats the one before is said twice, unless a hold came between them.
        most = 0 if start - shown_until > LONGEST_HOLD else len(lines) - (not was_hold)
        rolled = max((count for count in range(1, most + 1) if lines[:count] == shown[-count:]), default=0)
        if lines[rolled:] and not is_hold:
            kept.append(Cue(start, end, " ".join(lines[rolled:])))
        shown, shown_until, was_hold = lines, end, is_hold
    return kept


def _in_turn(cues: list[Cue]) -> list[Cue]:
    """Cues that begin together become one. A cue that is still shown when the next begins has been spoken by then."""
    together: dict[float, list[Cue]] = defaultdict(list)
    for cue in cues:
        together[cue.start].append(cue)
    joined = []
    for start, next_start in pairwise([*together, float("inf")]):
        end, texts = max(cue.end for cue in together[start]), dict.fromkeys(cue.text for cue in together[start])
        joined.append(Cue(start, min(end, next_start), " ".join(texts)))
    return joined


def _subtitle_files(folder: Source) -> dict[str, list[tuple[str, str]]]:
    """By the name of the video that each may be for: its language, and its own name."""
    files = defaultdict(list)
    for name in sorted(names_in(folder)):
        if whole := FILE.fullmatch(name):
            files[_folded(whole[1])].append(("", name))
            if parts := LANGUAGE.fullmatch(whole[1]):
                files[_folded(parts[1])].append((parts[2].lower(), name))
    return files


def _main_language(language: str) -> str:
    return re.split("[-_]", language)[0]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name)
