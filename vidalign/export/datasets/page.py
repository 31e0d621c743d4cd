"""A page of some samples, with their sound. It holds its clips, so it can be sent by itself."""

from base64 import b64encode
from collections import Counter
from html import escape

from vidalign.export.datasets.layout import Cache
from vidalign.export.datasets.samples import Row
from vidalign.store.keys import digest
from vidalign.store.people import Person

SPREAD, WEAKEST = 48, 6  # samples that are shown of everyone, and for each score
MOST_BYTES = 12 << 20  # of clips, in the first section; the others get their share
HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; media-src data:; style-src 'unsafe-inline'">
<title>Samples</title>
<style>
  body { font: 14px/1.4 system-ui, sans-serif; margin: 24px; color-scheme: light dark; }
  section { display: grid; grid-template-columns: repeat(auto-fill, 224px); gap: 20px 12px; }
  figure { margin: 0; overflow-wrap: anywhere; }
  video { width: 224px; height: 224px; background: #000; }
  small, q { display: block; }
  small { opacity: 0.7; }
</style>
"""


def page(samples: list[Row], cache: Cache) -> str:
    sections = {"A spread of people": _spread(samples)[:SPREAD]}
    for title, score in (
        ("The least sharp", "sharpness"),
        ("The darkest", "brightness"),
        ("The least clear view of the mouth", "mouth_visible"),
    ):
        scored = (sample for sample in samples if sample[score] is not None)
        sections[title] = sorted(scored, key=lambda sample: sample[score])[:WEAKEST]
    body = [f"<h1>Some of the set's {len(samples):,} samples</h1>"]
    for title, shown in sections.items():
        figures, room = [], MOST_BYTES * len(shown) // SPREAD
        for sample in shown:
            clip = cache.files_of(sample)["mp4"]
            if room > 0 and clip.size <= MOST_BYTES:
                figures.append(_figure(sample, (cache.folder / clip.name).read_bytes()))
                room -= clip.size
        body += [f"<h2>{title}</h2>", "<section>", *figures, "</section>"] if figures else []
    return HEAD + "\n".join(body)


def _spread(samples: list[Row]) -> list[Row]:
    """Shuffled, with one of each person before a second of any."""
    seen: Counter[int | None] = Counter()

    def turn(sample: Row) -> int:
        seen[sample["person"]] += 1
        return seen[sample["person"]]

    return sorted(sorted(samples, key=lambda sample: digest(sample["key"])), key=turn)


def _figure(sample: Row, clip: bytes) -> str:
    who = "" if sample["person"] is None else f", {Person(sample['person'], sample['name']).label}"
    text = sample.get("listed", {}).get("text")
    return (
        f'<figure><video controls preload="metadata" src="data:video/mp4;base64,{b64encode(clip).decode()}"></video>'
        f"<figcaption><b>{sample['part']}{escape(who)}</b>{f'<q>{escape(text)}</q>' if text else ''}"
        f"<small>{escape(sample['video'])} at {sample['start_time']:.1f} s</small>"
        f"<small>sharpness {sample['sharpness']:.2f}, brightness {sample['brightness']:.0f}, "
        f"face {sample['face_size']:.0f} px</small></figcaption></figure>"
    )
