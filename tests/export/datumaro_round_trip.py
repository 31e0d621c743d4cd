"""Imports a COCO folder and exports it again, as CVAT does. It runs in Datumaro's own environment."""

import sys

import datumaro

dataset = datumaro.Dataset.import_from(sys.argv[1], "coco_person_keypoints")
dataset.export(sys.argv[2], "coco_person_keypoints", save_media=True)
