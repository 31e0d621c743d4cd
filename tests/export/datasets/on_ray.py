"""Builds a set on a cluster that sees none of its files. Start it only where there is just loopback."""

import sys

import vidalign
from tests.engine import clusters
from tests.export.datasets.sets import build


def build_a_set():
    clusters.head()
    assert not build("on_ray", placement=vidalign.Placement(ray=clusters.ADDRESS)).problems


if __name__ == "__main__":
    clusters.build_a_set = build_a_set
    clusters.main("build_a_set", sys.argv[1])
