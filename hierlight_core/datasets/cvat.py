"""Write frames and their boxes in the layout that CVAT imports and exports as "YOLO 1.1"."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from hierlight_core import boxes
from hierlight_core.detections import Detections
from hierlight_core.errors import HierLightError
from hierlight_core.frames.frame import Frame, OnFault
from hierlight_core.frames.images import write_image

IMAGES = "obj_train_data"


def write_cvat(
    folder: Path, class_names: Sequence[str], frames: Iterable[tuple[Frame, Detections]], on_fault: OnFault
) -> int:
    """Return the number of frames written. Each is named by its stamp in nanoseconds, where it has one."""
    (folder / IMAGES).mkdir(parents=True, exist_ok=True)
    (folder / "obj.names").write_text("".join(f"{name}\n" for name in class_names), encoding="utf-8")
    (folder / "obj.data").write_text(f"classes = {len(class_names)}\ntrain = data/train.txt\nnames = data/obj.names\n")
    written = set()
    with (folder / "train.txt").open("w", encoding="utf-8") as listing:
        for frame, found in frames:
            name = frame.file_stem if frame.stamp is None else str(frame.stamp)
            if name in written:
                on_fault(
                    HierLightError(f"frame {frame.name}: left out, as its stamp, {name}, is that of an earlier frame")
                )
                continue
            written.add(name)
            write_image(folder / IMAGES / f"{name}.jpg", frame.image)
            shares = np.hstack([boxes.centres(found.boxes), boxes.sizes(found.boxes)]) / np.tile(
                frame.image.shape[1::-1], 2
            )
            rows = (
                f"{label} " + " ".join(f"{value:.6f}" for value in row) + "\n"
                for label, row in zip(found.labels, shares, strict=True)
            )
            (folder / IMAGES / f"{name}.txt").write_text("".join(rows))
            listing.write(f"data/{IMAGES}/{name}.jpg\n")
    return len(written)
