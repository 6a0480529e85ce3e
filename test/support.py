"""What several test files need: real data where it is present, and small made-up data."""

import contextlib
import http.server
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from hierlight_core.boxes import to_xywh
from hierlight_core.cli import main
from hierlight_core.frames.flight import Flight
from hierlight_core.frames.scenery import drawn_ground

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"
VAL = DATA / "visdrone" / "val"
THERMAL = DATA / "formats" / "hit-uav"
needs_data = pytest.mark.skipif(not VAL.is_dir(), reason="the VisDrone sample is not beside the checkout")


def hierlight(*arguments):
    """Run the command line in its own process."""
    command = [sys.executable, "-m", "hierlight_core.cli", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


def street_frames(*indices):
    flight = Flight(drawn_ground())
    return [flight.frame(index) for index in indices]


def write_visdrone(folder, images):
    """Write {stem: (image, label text)} in VisDrone's layout."""
    for part in ("images", "annotations"):
        (folder / part).mkdir(parents=True)
    for stem, (image, text) in images.items():
        cv2.imwrite(str(folder / "images" / f"{stem}.png"), image)
        (folder / "annotations" / f"{stem}.txt").write_bytes(text.encode())
    return folder


def write_patches(folder, count, seed):
    """Write an easy data set: red, green and blue rectangles, labelled pedestrian, car and van."""
    random = np.random.default_rng(seed)
    images = {}
    for index in range(count):
        image, rows = random.integers(90, 130, (96, 128, 3), dtype=np.uint8), []
        for cell in random.choice(12, 5, replace=False):
            width, height = random.integers(10, 20, 2)
            x, y = cell % 4 * 32 + random.integers(2, 10), cell // 4 * 32 + random.integers(2, 10)
            category, colour = [(1, (0, 0, 255)), (4, (0, 255, 0)), (5, (255, 0, 0))][random.integers(3)]
            image[y : y + height, x : x + width] = colour
            rows.append(f"{x},{y},{width},{height},1,{category},0,0\n")
        images[f"{seed}{index:03}_0"] = image, "".join(rows)
    return write_visdrone(folder, images)


def write_yolo(folder, dataset):
    """Write a data set as images/, labels/ and classes.txt."""
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    (folder / "classes.txt").write_text("\n".join(dataset.class_names))
    for sample, image in zip(dataset.samples, dataset.images(), strict=True):
        cv2.imwrite(str(folder / "images" / sample.path.name), image)
        low, high = (sample.boxes[:, part] / image.shape[1::-1] for part in (slice(2), slice(2, 4)))
        np.savetxt(
            folder / "labels" / f"{sample.path.stem}.txt", np.c_[sample.labels, (low + high) / 2, high - low], "%g"
        )


def write_streets(folder, *indices):
    """Write frames of the drawn scene in VisDrone's layout."""
    rows = "{},{},{},{},1,4,0,0\n".format
    frames = street_frames(*indices)
    return write_visdrone(
        folder, {f"Straße {f.name}": (f.image, "".join(rows(*box) for box in to_xywh(f.truth.boxes))) for f in frames}
    )


def run(capsys, *arguments):
    """Run the command line in this process. Return its status, stdout and stderr."""
    status = main(list(map(str, arguments)))
    return status, *capsys.readouterr()


class Stream(http.server.BaseHTTPRequestHandler):
    """A motion JPEG camera whose frames get brighter, and which hangs up after 100 of them."""

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with contextlib.suppress(OSError):
            for level in range(100):
                jpeg = cv2.imencode(".jpg", np.full((48, 64, 3), 2 * level, np.uint8))[1].tobytes()
                self.wfile.write(
                    b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
                )
                time.sleep(0.02)

    def log_message(self, *_):
        pass
