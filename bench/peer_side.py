"""Runs MediaPipe, dlib or Viola-Jones. It is executed by the peers' own Python, and imports nothing of vidalign.

Usage: peer_side.py FUNCTION ARGUMENTS_JSON RESULT_FILE
"""

import json
import pickle
import sys
import time
from pathlib import Path

import av
import cv2
import numpy as np


def pictures(path, form, limit=None):
    with av.open(path) as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_count = 1
        for number, frame in enumerate(container.decode(stream)):
            if number == limit:
                return
            image = frame.to_ndarray(format=form)
            yield np.ascontiguousarray(np.rot90(image, frame.rotation // 90))  # dlib misreads padded rows.


def face_mesh(**options):
    import mediapipe

    mesh = mediapipe.solutions.face_mesh.FaceMesh(refine_landmarks=False, **options)
    mesh.process(np.zeros((64, 64, 3), np.uint8))
    return mesh


def mesh_points(found, image):
    xy = [[(point.x, point.y) for point in face.landmark] for face in found.multi_face_landmarks or []]
    return (np.array(xy).reshape(-1, 468, 2) * image.shape[1::-1] - 0.5).astype(np.float32).tolist()


def dlib_models():
    import dlib
    import face_recognition_models

    return dlib.get_frontal_face_detector(), dlib.shape_predictor(
        face_recognition_models.pose_predictor_model_location()
    )


def mediapipe_video(path):
    mesh = face_mesh(max_num_faces=10)
    return [mesh_points(mesh.process(image), image) for image in pictures(path, "rgb24")]


def mediapipe_photos(paths):
    mesh = face_mesh(static_image_mode=True, max_num_faces=4)
    images = (cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2RGB) for path in paths)
    return [mesh_points(mesh.process(image), image) for image in images]


def dlib_video(path):
    detect, predict = dlib_models()
    return [
        [[(p.x, p.y) for p in predict(image, box).parts()] for box in detect(image)] for image in pictures(path, "gray")
    ]


def viola_jones(paths):
    cascade = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml")
    return [
        np.reshape(cascade.detectMultiScale(cv2.imread(path, 0), 1.1, 3, minSize=(60, 60)), (-1, 4)).tolist()
        for path in paths
    ]


def cost_of(work, items):
    """CPU and wall seconds."""
    cpu, wall = time.process_time(), time.perf_counter()
    for item in items:
        work(item)
    return time.process_time() - cpu, time.perf_counter() - wall


def time_mediapipe(paths):
    """One mesh serves all the videos, so only its first frame's start-up is left out."""
    images = (image for path in paths for image in pictures(path, "rgb24"))
    return cost_of(face_mesh(max_num_faces=10).process, images)


def time_mediapipe_photos(paths):
    images = (cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2RGB) for path in paths)
    return cost_of(face_mesh(static_image_mode=True, max_num_faces=10).process, images)


def time_dlib_predictor(path, frames):
    detect, predict = dlib_models()
    images = list(pictures(path, "gray", frames))
    box = detect(images[0])[0]
    started = time.process_time()
    for image in images:
        predict(image, box)
    return (time.process_time() - started) / len(images)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    Path(sys.argv[3]).write_bytes(pickle.dumps(globals()[sys.argv[1]](*json.loads(Path(sys.argv[2]).read_bytes()))))
