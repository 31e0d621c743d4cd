"""Makes examples/astronaut.mp4: a portrait that sways, turns and comes closer.

The photograph shows astronaut Eileen Collins. It is NASA's, in the public domain, as scikit-image ships it.
"""

from pathlib import Path

import av
import cv2
import numpy as np
from skimage.data import astronaut

WIDTH, HEIGHT, FPS, SECONDS = 480, 360, 25, 4
FACE = (223, 122)  # its centre in the photograph


def main(path: Path) -> None:
    portrait = astronaut()
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", FPS, {"crf": "25"}, width=WIDTH, height=HEIGHT)
        for phase in np.linspace(0, 2 * np.pi, FPS * SECONDS, endpoint=False):
            matrix = cv2.getRotationMatrix2D(FACE, 8 * np.sin(phase), 1.45 - 0.15 * np.cos(phase))
            matrix[:, 2] += np.array([WIDTH / 2 + 25 * np.sin(2 * phase), HEIGHT / 2 - 15]) - FACE
            image = cv2.warpAffine(
                portrait, matrix, (WIDTH, HEIGHT), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
            )
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode(None))


if __name__ == "__main__":
    main(Path(__file__).with_name("astronaut.mp4"))
