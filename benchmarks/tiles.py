"""`--tiles` beside SAHI with YOLO11n, on the same tiles of 4K mosaics of real images.

./dev run python benchmarks/tiles.py DATA
"""

import argparse
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from peers import BACKENDS, Peer, exported
from sahi.models.ultralytics import UltralyticsDetectionModel
from sahi.predict import get_sliced_prediction
from sahi.slicing import get_slice_bboxes
from timing import machine, side_by_side

from hierlight_core import Pipeline
from hierlight_core.datasets import read_dataset
from hierlight_core.frames.images import Image, read_image
from hierlight_core.memory import keep_freed_memory

SIZE, CONFIDENCE, MOSAICS = 1280, 0.2, 6
HEIGHT, WIDTH = 2160, 3840


def slicing_like(windows: list[tuple[int, int, int, int]]) -> dict[str, float]:
    """Return the settings with which SAHI cuts these tiles, to within a pixel or two."""
    (width, height), (xs, ys) = windows[0][2:], (np.unique(column) for column in np.array(windows).T[:2])
    settings = {"slice_width": width, "overlap_width_ratio": 1 - (xs[1] + 1) / width, "auto_slice_resolution": False}
    settings |= {"slice_height": height, "overlap_height_ratio": 1 - (ys[1] + 1) / height}
    np.testing.assert_allclose(get_slice_bboxes(HEIGHT, WIDTH, **settings), windows, atol=4)
    return settings


def sahi(peer: Peer, settings: dict[str, float], image: Image) -> list[object]:
    model = UltralyticsDetectionModel(model=peer.model, confidence_threshold=CONFIDENCE, device="cpu", image_size=SIZE)
    model.image_size = peer.settings["imgsz"]
    torch.set_num_threads(peer.threads)
    return get_sliced_prediction(
        cv2.cvtColor(image, cv2.COLOR_BGR2RGB), model, verbose=0, **settings
    ).object_prediction_list


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="VisDrone images")
    parser.add_argument("--model", default="visdrone-edge")
    arguments = parser.parse_args()
    keep_freed_memory()
    samples, training = read_dataset(arguments.data, "val").samples, read_dataset(arguments.data, "train")
    parts = [cv2.resize(read_image(sample.path), (WIDTH // 3, HEIGHT // 3)) for sample in samples[: 9 * MOSAICS]]
    mosaics = [np.vstack([np.hstack(parts[at : at + 3]) for at in (n, n + 3, n + 6)]) for n in range(0, 9 * MOSAICS, 9)]
    ours = partial(Pipeline.load, arguments.model, SIZE, CONFIDENCE, tiles=True)
    windows = ours().tiling.windows(HEIGHT, WIDTH)
    contenders = {
        f"SAHI, YOLO11n, {backend}": partial(
            sahi, Peer(exported("yolo11n", backend, SIZE, training), SIZE, CONFIDENCE), slicing_like(windows)
        )
        for backend in BACKENDS
    } | {"Ours, detector alone": ours(cascade=False), "Ours, with cascade": ours()}
    print(f"{machine()}; {len(windows)} tiles and the whole frame\n\n| | ms | Detections |\n| --- | --- | --- |")
    for name, (milliseconds, results) in zip(contenders, side_by_side([*contenders.values()], mosaics), strict=True):
        print(f"| {name} | {milliseconds:.0f} | {np.median([len(found) for found in results]):.0f} |")


if __name__ == "__main__":
    main()
