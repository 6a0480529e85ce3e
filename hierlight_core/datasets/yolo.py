"""YOLO text labels, described by Ultralytics' data.yaml, CVAT's obj.names, or a classes.txt."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from hierlight_core.datasets.builder import WHOLE, Builder, Label, Splits, child, files, split_named
from hierlight_core.datasets.dataset import Dataset
from hierlight_core.datasets.rows import read_lines, read_rows
from hierlight_core.errors import HierLightError
from hierlight_core.files import read_yaml
from hierlight_core.frames.images import SUFFIXES, image_shape

COLUMNS = "class, centre x, centre y, width, height; or class and a polygon's points"
SLACK = 0.5  # of the image, by which a box may stick out of it


def splits(path: Path) -> Splits:
    described = (
        [path]
        if path.suffix.lower() in (".yaml", ".yml") and path.is_file()
        else files(path, ".yaml") + files(path, ".yml")
    )
    described = [file for file in described if any(line.startswith("names") for line in read_lines(file))]
    if len(described) > 1 and not child(path, "data.yaml"):
        raise HierLightError(f"{path}: both {described[0].name} and {described[1].name} describe a data set; name one")
    if described:
        return _described(child(path, "data.yaml") or described[0])
    places = (
        child(folder, name) for folder in (path, child(path, "labels") or path) for name in ("obj.names", "classes.txt")
    )
    if not (names_file := next(filter(None, places), None)):
        return {}
    names = [line.strip() for line in read_lines(names_file) if line.strip()]
    lists = {
        split_named(file.stem): file
        for file in files(path, ".txt")
        if file.stem.lower() in ("train", "valid", "val", "validation", "test")
    }
    images = child(path, "images") or path
    subfolders = {split_named(folder.name): folder for folder in sorted(images.iterdir()) if folder.is_dir()}
    sources = lists or (subfolders if subfolders and WHOLE not in subfolders else {WHOLE: images})
    return {split: partial(_read, names_file, names, [source]) for split, source in sources.items()}


def _described(file: Path) -> Splits:
    _, entries = read_yaml(str(file), None, "data")
    names: Any = entries.get("names")
    if isinstance(names, dict) and set(names) == set(range(len(names))):
        names = [names[index] for index in range(len(names))]
    if not isinstance(names, list):
        raise HierLightError(f"{file}: `names` must list the classes, or number them from 0 with no gap")
    roots = [file.parent / str(entries.get("path") or "."), file.parent]

    def read(listed: Any) -> Dataset:
        sources = [
            _located(str(entry), roots, str(file)) for entry in (listed if isinstance(listed, list) else [listed])
        ]
        return _read(file, [str(name) for name in names], sources, "kpt_shape" in entries)

    given = {split_named(str(key)): value for key, value in entries.items() if value and split_named(str(key)) != WHOLE}
    if not given:
        raise HierLightError(f"{file}: names no train, val or test images")
    # Roboflow lists splits that it left empty, and some users give their train images as val too.
    there = {
        split: listed for split, listed in given.items() if isinstance(listed, list) or _find(str(listed), roots)
    } or given
    if "train" in given:
        there = {split: listed for split, listed in there.items() if listed != given["train"]} | {
            "train": given["train"]
        }
    return {split: partial(read, listed) for split, listed in there.items()}


def _find(entry: str, roots: Sequence[Path]) -> Path | None:
    """Exports keep prefixes from elsewhere, such as Roboflow's `../` and CVAT's `data/`, so try without them too."""
    parts = Path(entry.strip().replace("\\", "/")).parts
    inward = [parts[1:]] if parts[:1] == ("..",) else []  # Roboflow means its own folder, even if one beside it fits
    tails = [*inward, *(parts[start:] for start in range(max(len(parts) - 1, 1)))]
    return next((path for tail in tails for root in roots if (path := root.joinpath(*tail)).exists()), None)


def _located(entry: str, roots: Sequence[Path], place: str) -> Path:
    if not (path := _find(entry, roots)):
        raise HierLightError(f"{place}: {entry.strip()} does not exist; export the images with the labels")
    return path


def _images(source: Path) -> list[Path]:
    if source.is_dir():
        return sorted(
            path for path in source.rglob("*") if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
        )
    return [
        _located(line, [source.parent], f"{source} line {number}")
        for number, line in enumerate(read_lines(source), 1)
        if line.strip()
    ]


def _read(origin: Path, names: Sequence[str], sources: Sequence[Path], keypoints: bool = False) -> Dataset:
    @cache
    def label_files(folder: Path) -> dict[str, Path]:
        """They lie beside the images, or under the same path with its last `images` replaced by `labels`."""
        above = next((parent for parent in (folder, *folder.parents) if parent.name.lower() == "images"), None)
        labels = above and child(above.parent, "labels")
        twin = labels / folder.relative_to(above) if labels and above else None
        return {path.stem: path for path in files(folder, ".txt") + files(twin, ".txt")}

    builder, labelled = Builder(origin, names), False
    for image in dict.fromkeys(image for source in sources for image in _images(source)):
        path = label_files(image.parent).get(image.stem)  # by this format's custom, no file means no objects
        labelled |= path is not None
        builder.add(image, _labels(path, image, names, origin, keypoints) if path else [])
    dataset = builder.finish()
    if not labelled:
        raise HierLightError(f"{sources[0]}: none of its images has a .txt file, beside it or under labels/")
    return dataset


def _labels(path: Path, image: Path, names: Sequence[str], origin: Path, keypoints: bool) -> list[Label]:
    labels, ((width, height), _) = [], image_shape(image)
    for place, (label, *numbers) in read_rows(path, COLUMNS, range(5, 10**6)):
        if label not in range(len(names)):
            raise HierLightError(f"{place}: class {label:g}, but {origin.name} names {len(names)} classes")
        if len(numbers) <= 5 or keypoints:  # a fifth number is a score or a track
            x, y, across, down = numbers[:4]
            corners = x - across / 2, y - down / 2, x + across / 2, y + down / 2
        elif len(numbers) % 2 == 0:
            corners = min(numbers[0::2]), min(numbers[1::2]), max(numbers[0::2]), max(numbers[1::2])
        else:
            raise HierLightError(f"{place}: expected {COLUMNS}, found {len(numbers)} coordinates")
        if min(corners) < -SLACK or max(corners) > 1 + SLACK:
            raise HierLightError(f"{place}: coordinates must be shares of the image, from 0 to 1")
        labels.append(
            (corners[0] * width, corners[1] * height, corners[2] * width, corners[3] * height, names[int(label)])
        )
    return labels
