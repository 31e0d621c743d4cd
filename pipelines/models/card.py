"""A built-in model's card, which also has the tables of `breakdown`."""

from typing import Any

from vidalign.training.card import model_card, number_text, percent_text, table_text


def built_in_card(manifest: dict[str, Any]) -> str:
    return model_card(manifest, [*_by_yaw(manifest.get("by_yaw")), *_by_group(manifest.get("found_by_group"))])


def _by_yaw(bands: dict[str, dict[str, Any]] | None) -> list[str]:
    if not bands:
        return []
    rows = [
        [
            name,
            band["faces"],
            percent_text(band["found"]),
            number_text(band["median_error"]),
            percent_text(band["well_placed"]),
        ]
        for name, band in bands.items()
    ]
    return [
        "### By yaw",
        "On AFLW2000, which neither the forests nor the detector saw, and on the 51 points inside the jaw. A face is "
        "well placed if it is found with an error under 8 %. The labels are model-fitted, and a few are far off.",
        table_text(["Yaw, degrees", "Faces", "Found", "Median error", "Well placed"], rows),
    ]


def _by_group(groupings: dict[str, dict[str, Any]] | None) -> list[str]:
    if not groupings:
        return []
    paragraphs = [
        "### By age and race",
        "The share of FairFace's validation crops in which `align` finds the face. The groups are FairFace's.",
    ]
    for grouping, groups in groupings.items():
        rows = [[name, group["faces"], percent_text(group["found"])] for name, group in groups.items()]
        paragraphs.append(table_text([grouping.capitalize(), "Faces", "Found"], rows))
    return paragraphs
