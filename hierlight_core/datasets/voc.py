"""Pascal VOC: an XML file per image, under Annotations/ or beside it."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from hierlight_core.datasets.builder import IGNORED, WHOLE, Builder, Label, Splits, child, files
from hierlight_core.datasets.dataset import Dataset
from hierlight_core.datasets.rows import read_lines
from hierlight_core.errors import HierLightError
from hierlight_core.frames.images import list_images


def splits(folder: Path) -> Splits:
    label_files = files(child(folder, "Annotations"), ".xml") or files(folder, ".xml")
    if not label_files or b"<annotations>" in label_files[0].read_bytes()[:200]:  # that is CVAT's own format
        return {}
    sets = child(folder, "ImageSets")
    lists = {path.stem.lower(): path for path in files(sets and child(sets, "Main"), ".txt")}
    chosen: dict[str, Path | None] = {split: lists[split] for split in ("train", "val", "test") if split in lists}
    if "trainval" in lists:
        chosen.setdefault("train", None if "val" in lists else lists["trainval"])
    return {
        split: partial(_read, folder, label_files, listed)
        for split, listed in (chosen if chosen.get("train") else {WHOLE: None}).items()
    }


def _read(folder: Path, label_files: Sequence[Path], listed: Path | None) -> Dataset:
    images = {path.stem: path for path in list_images(child(folder, "JPEGImages") or child(folder, "images") or folder)}
    parsed = {
        path.stem: (path, *_parse(path)) for path in label_files
    }  # all of them, so that every split has every class
    builder = Builder(folder, sorted({name for *_, names in parsed.values() for name in names}))
    for stem in dict.fromkeys(filter(None, map(str.strip, read_lines(listed)))) if listed else parsed:
        if stem not in parsed or stem not in images:
            raise HierLightError(
                f"{listed or parsed[stem][0]}: there is no {'image' if stem in parsed else 'XML file'} for {stem}"
            )
        _, labels, size, _ = parsed[stem]
        builder.add(images[stem], labels, size=size)
    return builder.finish()


def _parse(path: Path) -> tuple[list[Label], tuple[float, float], set[str]]:
    """Return the labels, the image's stated size and the class names. Difficult objects are ignored regions."""
    try:
        root = ElementTree.fromstring(path.read_bytes())
        size = float(root.findtext("size/width") or 0), float(root.findtext("size/height") or 0)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise HierLightError(f"{path}: not a Pascal VOC file: {error}") from error
    labels, names = [], set()
    for number, item in enumerate(root.findall("object"), 1):
        try:
            x1, y1, x2, y2 = (float(item.findtext(f"bndbox/{side}", "")) for side in ("xmin", "ymin", "xmax", "ymax"))
        except ValueError:
            x1 = y1 = x2 = y2 = math.nan
        name = item.findtext("name", "").strip()
        if not name or not abs(x1) + abs(y1) + abs(x2) + abs(y2) < 1e9:
            raise HierLightError(f"{path} object {number}: needs a name, and a bndbox of four numbers")
        names.add(name)
        labels.append((x1, y1, x2, y2, IGNORED if item.findtext("difficult", "").strip() == "1" else name))
    return labels, size, names
