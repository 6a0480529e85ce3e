"""Formats that label video: VisDrone-MOT, UAVDT and UAV123. Frames that are not on disk are left out."""

import logging
import math
import re
from collections import defaultdict
from functools import partial
from pathlib import Path

from hierlight_core.datasets import visdrone
from hierlight_core.datasets.builder import IGNORED, WHOLE, Builder, Label, Splits, child, files
from hierlight_core.datasets.dataset import Dataset
from hierlight_core.datasets.rows import read_lines, read_rows
from hierlight_core.errors import HierLightError
from hierlight_core.frames.images import list_images

UAVDT_CLASSES = ("car", "truck", "bus")
UAVDT_COLUMNS = "frame,id,x,y,w,h,out-of-view,occlusion,category"

log = logging.getLogger(__name__)


def _frames(folder: Path) -> dict[int, Path]:
    """Return the images by the number that ends their name."""
    numbered = {path: re.search(r"\d+$", path.stem) for path in list_images(folder)}
    if odd := [path for path, number in numbered.items() if not number]:
        raise HierLightError(f"{odd[0]}: a frame's name must end in its number")
    return {int(number[0]): path for path, number in numbered.items() if number}


def _nearby(folder: Path, pattern: str) -> list[Path]:
    """Archives unpack a level or two deeper than their documentation says."""
    return sorted(path for depth in range(3) for path in folder.glob("*/" * depth + pattern)) if folder.is_dir() else []


def visdrone_mot(folder: Path) -> Splits:
    sequences, label_files = child(folder, "sequences"), files(child(folder, "annotations"), ".txt")

    def read(sequences: Path) -> Dataset:
        builder = Builder(folder, visdrone.CLASS_NAMES)
        for path in (path for path in label_files if (sequences / path.stem).is_dir()):
            labels: dict[float, list[Label]] = defaultdict(list)
            for place, row in read_rows(path, f"frame,id,{visdrone.COLUMNS}", range(8, 11)):
                labels[row[0]] += visdrone.labels_in(place, row[2:])
            for number, image in _frames(sequences / path.stem).items():
                builder.add(image, labels[number], clip=path.stem.split("_")[0])
        return builder.finish()

    return {WHOLE: partial(read, sequences)} if sequences and label_files else {}


def uavdt(folder: Path) -> Splits:
    """GT/NAME_gt_whole.txt, NAME_gt_ignore.txt, and a folder NAME of frames. M_attr, if there, gives the split."""
    label_files = {path.name.removesuffix("_gt_whole.txt"): path for path in _nearby(folder, "*_gt_whole.txt")}
    listed = (
        {
            split: {path.name.split("_")[0].strip() for path in _nearby(folder, f"{name}/*_attr.txt")}
            for split, name in (("train", "train"), ("val", "test"))
        }
        if label_files
        else {}
    )
    if not all(listed.values()):
        listed = {WHOLE: set(label_files)}
    return {
        split: partial(_read_uavdt, folder, {n: p for n, p in label_files.items() if n in names})
        for split, names in listed.items()
    }


def _read_uavdt(folder: Path, label_files: dict[str, Path]) -> Dataset:
    builder = Builder(folder, UAVDT_CLASSES)
    for name, path in label_files.items():
        labels: dict[float, list[Label]] = defaultdict(list)
        for place, (frame, _, x, y, width, height, _, _, category) in read_rows(path, UAVDT_COLUMNS, (9,)):
            if category not in (1, 2, 3):
                raise HierLightError(f"{place}: category {category:g}, but UAVDT's run from 1 to 3")
            labels[frame].append((x, y, x + width, y + height, UAVDT_CLASSES[int(category) - 1]))
        if (regions := path.with_name(f"{name}_gt_ignore.txt")).exists():
            for _, (frame, _, x, y, width, height, *_) in read_rows(regions, "frame,id,x,y,w,h,…", range(6, 10)):
                labels[frame].append((x, y, x + width, y + height, IGNORED))
        frames = next(filter(Path.is_dir, _nearby(folder, name)), None)
        if frames is None:
            raise HierLightError(f"{path}: its frames are missing; put UAV-benchmark-M/{name} under {folder}")
        for number, image in _frames(child(frames, "img1") or frames).items():
            builder.add(image, labels[number], clip=name)
    return builder.finish()


def uav123(folder: Path) -> Splits:
    """anno/NAME.txt, with a line per frame for one target, and data_seq/NAME. The class is the name's letters."""
    parts = [child(folder, name) for name in ("anno", "data_seq")]
    labels, frames = (part and (child(part, "UAV123") or part) for part in parts)
    return {WHOLE: partial(_read_uav123, folder, labels, frames)} if labels and frames else {}


def _read_uav123(folder: Path, label_folder: Path, frame_folder: Path) -> Dataset:
    # A long video is labelled in parts, NAME_1, NAME_2 and so on, and only this script says where each one starts.
    script = " ".join(line for path in _nearby(folder, "configSeqs.m") for line in read_lines(path))
    starts = {
        name: int(start)
        for name, start in re.findall(r"'name','(\w+)','path','[^']*UAV123[\\/][^']*','startFrame',(\d+)", script)
    }
    classes = {path: re.sub(r"[\d_].*", "", path.stem) for path in files(label_folder, ".txt")}
    builder, seen = Builder(folder, sorted(set(classes.values()))), set()
    for path, name in classes.items():
        video, part = re.sub(r"_\d+$", "", path.stem), re.search(r"_(\d+)$", path.stem)
        if not (frame_folder / video).is_dir():
            continue
        if part and part[1] != "1" and path.stem not in starts:
            log.warning("%s: left out, as its first frame is unknown without configSeqs.m", path)
            continue
        frames = _frames(frame_folder / video)
        rows = read_rows(path, "x,y,w,h", (4,), gaps=True)
        for number, (_, (x, y, width, height)) in enumerate(rows, starts.get(path.stem, 1)):
            if number in frames and frames[number] not in seen:
                seen.add(frames[number])
                builder.add(
                    frames[number],
                    [] if math.isnan(x + y + width + height) else [(x, y, x + width, y + height, name)],
                    clip=video,
                )
    return builder.finish()
