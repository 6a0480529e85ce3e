"""YOLO11n and YOLO26n, exported and run by Ultralytics. Exports are kept in benchmarks/exports."""

import contextlib
import hashlib
import os
import shutil
import sys
import warnings
from functools import partial
from pathlib import Path
from unittest import mock

import matplotlib
import safetensors.torch
import torch
import yaml

from hierlight_core import Detections
from hierlight_core.datasets import Dataset
from hierlight_core.frames.images import Image
from hierlight_core.inference.letterbox import input_shape

WEIGHTS = Path(__file__).with_name("yolo11n.safetensors")  # from train_peer.py
EXPORTS = Path(__file__).with_name("exports")
BACKENDS = {"PyTorch": None, "OpenVINO": 32, "OpenVINO INT8": 8}
CALIBRATION_IMAGES = 64
IOU, MAX_DETECTIONS = 0.5, 500  # our own overlap, which suits AP50 better than its 0.7, and all that are scored

# Neither Ultralytics nor NNCF nor OpenVINO's converter may report, install or download anything.
(EXPORTS / "Ultralytics").mkdir(parents=True, exist_ok=True)
os.environ.update(
    YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false", YOLO_CONFIG_DIR=str(EXPORTS), CI="true"
)
os.environ["NNCF_CI"] = "1"
warnings.filterwarnings("ignore", module="torch.jit|ultralytics")
for font in ("Arial.ttf", "Arial.Unicode.ttf"):
    shutil.copy(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), EXPORTS / "Ultralytics" / font)

import openvino  # noqa: E402, F401  with its converter, which Ultralytics needs and our own import leaves out
from ultralytics import YOLO  # noqa: E402
from ultralytics.nn.tasks import DetectionModel  # noqa: E402
from ultralytics.utils import nms as suppression  # noqa: E402


def checkpoint(name: str, class_names: tuple[str, ...]) -> Path:
    """Return an Ultralytics checkpoint: yolo11n with the trained weights, or any other untrained."""
    weights = WEIGHTS.read_bytes() if name == "yolo11n" else b""
    path = EXPORTS / f"{name}-{hashlib.sha256(weights).hexdigest()[:8]}.pt"
    if not path.exists():
        torch.manual_seed(0)
        network = DetectionModel(f"{name}.yaml", nc=len(class_names), verbose=False)
        if weights:
            network.load_state_dict(safetensors.torch.load(weights))
        network.names = dict(enumerate(class_names))
        torch.save({"model": network.eval(), "train_args": {"task": "detect"}}, path)
    return path


def exported(name: str, backend: str, size: int, training: Dataset, nms: bool | None = None) -> Path:
    """Return what `YOLO` opens. An export has the fixed shape of a 16:9 frame, which is its fastest."""
    source, bits = checkpoint(name, training.class_names), BACKENDS[backend]
    if bits is None:
        return source
    path = EXPORTS / f"{source.stem}-{size}-{bits}-{nms}_openvino_model"
    if not path.exists():
        calibration = {"data": str(_calibration(training)), "split": "train"} if bits == 8 else {}
        shape = input_shape(1080, 1920, size)
        with contextlib.redirect_stdout(sys.stderr):
            written = YOLO(source).export(format="openvino", imgsz=shape, quantize=bits, nms=nms, **calibration)
        Path(written).rename(path)
    return path


def _calibration(training: Dataset) -> Path:
    images = EXPORTS / "calibration" / "images"
    images.mkdir(parents=True, exist_ok=True)
    images.with_name("labels").mkdir(exist_ok=True)
    for sample in training.samples[:: len(training.samples) // CALIBRATION_IMAGES or 1]:
        shutil.copyfile(sample.path, images / sample.path.name)
        (images.with_name("labels") / f"{sample.path.stem}.txt").touch()
    path = images.with_name("data.yaml")
    path.write_text(yaml.safe_dump({"train": str(images), "val": str(images), "names": list(training.class_names)}))
    return path


class Peer:
    """Ultralytics' `predict`, from an array to boxes. `nms=False` takes YOLO26's head that needs none."""

    def __init__(self, path: Path, size: int, confidence: float, nms: bool | None = None):
        self.model, self.cores = YOLO(path, task="detect"), len(os.sched_getaffinity(0))
        self.threads = self.cores if path.suffix == ".pt" else 1  # idle torch threads would spin beside OpenVINO's
        self.settings = {"imgsz": input_shape(1080, 1920, size), "conf": confidence, "nms": nms, "verbose": False}

    def table(self, image: Image) -> torch.Tensor:
        """Return rows of corners, score and class."""
        if torch.get_num_threads() != self.threads:  # Ultralytics leaves one core unused
            torch.set_num_threads(self.threads)
        return self.model.predict(image, iou=IOU, max_det=MAX_DETECTIONS, **self.settings)[0].boxes.data

    def multi_label_table(self, image: Image) -> torch.Tensor:
        """`predict` has no setting for runner-up classes, but its NMS has: Ultralytics validates with it."""
        patched = partial(suppression.non_max_suppression, multi_label=True)
        with mock.patch.object(suppression, "non_max_suppression", patched):
            return self.table(image)

    def detections(self, table: torch.Tensor) -> Detections:
        rows, names = table.numpy(), tuple(self.model.names.values())
        return Detections.from_labels(rows[:, :4], rows[:, 5].astype(int), rows[:, 4], names)
