"""A face's points and lines, as COCO's category and as the label that a CVAT project needs."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from vidalign.export.drawing import CONTOURS
from vidalign.geometry.arrays import Array
from vidalign.models.pre_labels import LABEL

# CVAT drops any that it is not told.
TEXT_ATTRIBUTES = "video", "frame", "track", "tracks", "confidence", "terms", "pre_label"


class Skeleton(NamedTuple):
    """Points are named by their numbers from 0, as in the tables. Lines count them from 1, as both formats want."""

    points: int
    ibug: bool

    @property
    def lines(self) -> list[tuple[int, int]]:
        lines: list[tuple[int, int]] = []
        for _, members, closed in CONTOURS if self.ibug else ():
            numbers = list(range(members.start + 1, members.stop + 1))
            lines += pairwise(numbers + numbers[:1] if closed else numbers)
        return lines

    def category(self) -> dict[str, Any]:
        # CVAT takes a supercategory for a parent, and a label with a parent for one of a skeleton's points.
        names = [str(point) for point in range(self.points)]
        return {"id": 1, "name": LABEL, "supercategory": "", "keypoints": names, "skeleton": self.lines}

    def cvat_labels(self, template: Array) -> list[dict[str, Any]]:
        """For the Raw tab of the label editor. A face that is drawn anew starts as the (points, 2) `template`."""
        attributes = [_attribute("checked", "checkbox", "false")]
        attributes += [_attribute(name, "text", "") for name in TEXT_ATTRIBUTES]
        points = [{"name": str(point), "type": "points", "attributes": []} for point in range(self.points)]
        svg = self._svg(template)
        return [{"name": LABEL, "type": "skeleton", "attributes": attributes, "sublabels": points, "svg": svg}]

    def _svg(self, template: Array) -> str:
        """On CVAT's canvas of 100 x 100. It wants no enclosing element, and exports points in the circles' order."""
        middle, side = (template.min(axis=0) + template.max(axis=0)) / 2, max(1.0, np.ptp(template, axis=0).max())
        places = [(f"{x:.2f}", f"{y:.2f}") for x, y in 50 + 90 * (template - middle) / side]
        lines = [
            f'<line x1="{places[start - 1][0]}" y1="{places[start - 1][1]}" x2="{places[end - 1][0]}" '
            f'y2="{places[end - 1][1]}" data-type="edge" data-node-from="{start}" data-node-to="{end}"></line>'
            for start, end in self.lines
        ]
        circles = [
            f'<circle r="0.75" cx="{x}" cy="{y}" data-type="element node" data-element-id="{point + 1}" '
            f'data-node-id="{point + 1}" data-label-name="{point}"></circle>'
            for point, (x, y) in enumerate(places)
        ]
        return "\n".join(lines + circles)


def _attribute(name: str, kind: str, default: str) -> dict[str, Any]:
    return {"name": name, "input_type": kind, "mutable": False, "values": [default], "default_value": default}
