"""Videos with exact truth, made by moving annotated stills along known paths."""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np

from bench.common import CACHE, DATA, computed_once, made_once
from vidalign.files import replacing
from vidalign.geometry.arrays import Array, Shape, bounds
from vidalign.training.data.annotations import Annotation, read_annotations

WIDTH, HEIGHT = 640, 360


@cache
def test_stills(count: int) -> list[Annotation]:
    stills = read_annotations([DATA / "faces/300w/common"])
    return stills[:: len(stills) // count][:count]


def film(path: Path, images: Iterable[Array], fps: int, noise: float = 2.0, quality: int = 24) -> Path:
    """Add sensor noise and compress."""
    rng = np.random.default_rng(0)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", fps, {"crf": str(quality), "preset": "veryfast", "threads": "1"})
        for number, image in enumerate(images):
            if not number:
                stream.codec_context.height, stream.codec_context.width = height, width = image.shape[:2]
                grain = rng.standard_normal((height + 64, width + 64, 1), np.float32) * noise
            x, y = rng.integers(64, size=2)
            noisy = (image + grain[y : y + height, x : x + width] + 0.5).clip(0, 255).astype(np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(noisy, "bgr24")))
        container.mux(stream.encode(None))
    return path


class Puppet:
    """A still face that can be put anywhere."""

    def __init__(self, still: Annotation) -> None:
        self._image, self._centre = cv2.imread(str(still.photo)), still.shape.mean()
        self._size = bounds(still.shape)[2:].max()
        self.shape = (still.shape - self._centre) / self._size

    def draw(self, canvas: Array, place: complex, scale_rotation: complex, whole: bool = False) -> Shape:
        """`scale_rotation` holds the face's size and roll. Draws the head alone, or the whole photo."""
        step = scale_rotation / self._size
        axes = np.array([step, 1j * step, place - step * self._centre])
        moved = cv2.warpAffine(
            self._image, np.stack([axes.real, axes.imag]), canvas.shape[1::-1], borderMode=cv2.BORDER_REPLICATE
        )
        mask = np.full(canvas.shape[:2], whole, np.uint8)
        head = place - 0.15j * scale_rotation
        cv2.ellipse(
            mask,
            (
                (head.real, head.imag),
                (1.3 * abs(scale_rotation), 1.7 * abs(scale_rotation)),
                np.angle(scale_rotation, deg=True),
            ),
            1,
            -1,
        )
        cv2.copyTo(moved, mask, canvas)
        return (self.shape * scale_rotation + place).astype(np.complex64)


def backdrop(number: int, size: tuple[int, int] = (WIDTH, HEIGHT)) -> Array:
    return cv2.resize(cv2.imread(str(sorted((DATA / "scenes/no_face").glob("houses*"))[number])), size)


Script = Callable[[float], tuple[Array, dict[int, Shape]]]  # from a time to the picture and each person's shape in it


def perform(path: Path, script: Script, seconds: float, fps: int) -> list[dict[int, Shape]]:
    """Film the script, and give each frame's truth."""
    truth = []

    def images() -> Iterable[Array]:
        for number in range(round(seconds * fps)):
            image, shapes = script(number / fps)
            truth.append(shapes)
            yield image

    film(path, images(), fps)
    return truth


def performed(name: str, script: Script, seconds: float, fps: int) -> tuple[Path, list[dict[int, Shape]]]:
    """The same, kept in the cache."""
    truth = []
    path = made_once(f"scripted/{name}.mp4", lambda path: truth.extend(perform(path, script, seconds, fps)))
    times = np.arange(round(seconds * fps)) / fps
    return path, computed_once("scripted", name, lambda: truth or [script(time)[1] for time in times])


def looped(source: Path, times: int) -> Path:
    """The video's packets over and over, without encoding them again."""
    path = CACHE / f"{source.stem}-{times}.mp4"
    if not path.exists():
        with replacing(path) as partial, av.open(str(partial), "w") as output:
            stream, offset = None, 0
            for _ in range(times):
                with av.open(str(source)) as container:
                    stream = stream or output.add_stream_from_template(container.streams.video[0])
                    for packet in (packet for packet in container.demux(video=0) if packet.size):
                        packet.pts, packet.dts, packet.stream = packet.pts + offset, packet.dts + offset, stream
                        output.mux(packet)
                    offset += container.streams.video[0].duration
    return path
