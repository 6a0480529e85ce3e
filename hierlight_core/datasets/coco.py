"""COCO JSON, also as Roboflow, CVAT and HIT-UAV write it."""

import json
from collections import defaultdict
from functools import cache, partial
from pathlib import Path

import msgspec

from hierlight_core.datasets.builder import IGNORED, WHOLE, Builder, Label, Splits, child, files, split_named
from hierlight_core.datasets.dataset import Dataset
from hierlight_core.errors import HierLightError
from hierlight_core.frames.images import SUFFIXES


class _Image(msgspec.Struct):
    id: int | str
    file_name: str = ""
    filename: str = ""  # HIT-UAV's spelling
    width: float = 0
    height: float = 0


class _Category(msgspec.Struct):
    id: int
    name: str
    supercategory: str | None = None


class _Annotation(msgspec.Struct):
    image_id: int | str
    category_id: int
    bbox: tuple[float, float, float, float]
    iscrowd: bool | int = 0


class _File(msgspec.Struct):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation] = []
    annotation: list[_Annotation] = []  # HIT-UAV's spelling


def splits(path: Path) -> Splits:
    candidates = (
        [path]
        if path.suffix.lower() == ".json" and path.is_file()
        else files(path, ".json") + files(child(path, "annotations"), ".json")
    )
    candidates = [file for file in candidates if file.name.startswith("instances")] or candidates
    found: dict[str, Path] = {}
    for file in candidates:
        if b'"categories"' in file.read_bytes() and found.setdefault(split_named(file.stem), file) != file:
            raise HierLightError(
                f"{path}: both {found[split_named(file.stem)].name} and {file.name} label it; name one"
            )
    if len(found) > 1:
        found.pop(WHOLE, None)
    return {split: partial(_read, file, split) for split, file in found.items()}


def _read(path: Path, split: str) -> Dataset:
    try:
        content = msgspec.convert(json.loads(path.read_bytes()), _File, strict=False)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise HierLightError(f"{path}: not a COCO file: {error}") from error
    annotations = content.annotations + content.annotation
    used = {annotation.category_id for annotation in annotations}
    parents = {category.supercategory for category in content.categories}
    names = {
        category.id: category.name
        for category in sorted(content.categories, key=lambda category: category.id)
        # Roboflow adds the project's name as category 0.
        if category.id
        or category.id in used
        or not (category.supercategory == "none" or category.name in parents - {category.supercategory})
    }
    labels: dict[int | str, list[Label]] = {image.id: [] for image in content.images}
    for number, item in enumerate(annotations, 1):
        x, y, width, height = item.bbox
        if (
            item.category_id not in names
            or item.image_id not in labels
            or not abs(x) + abs(y) + abs(width) + abs(height) < 1e9
        ):
            raise HierLightError(
                f"{path} annotation {number}: its category_id or image_id is not listed, or its bbox is not finite"
            )
        labels[item.image_id].append(
            (x, y, x + width, y + height, IGNORED if item.iscrowd else names[item.category_id])
        )

    root = path.parent.parent if path.parent.name.lower() == "annotations" else path.parent

    @cache
    def by_name() -> dict[str, list[Path]]:
        index = defaultdict(list)
        for file in sorted(root.rglob("*")):
            if file.suffix.lower() in SUFFIXES:
                index[file.name.lower()].append(file)
        return index

    def locate(name: str) -> Path:
        if (root / name).is_file():
            return root / name
        found = by_name().get(Path(name).name.lower(), [])
        found = [file for file in found if file.match(name)] or found
        found = [file for file in found if split_named(str(file.parent.relative_to(root))) == split] or found
        if len(found) != 1:
            raise HierLightError(f"{path}: {len(found) or 'no'} images under {root} are called {name}")
        return found[0]

    builder = Builder(path, list(names.values()))
    for image in content.images:
        builder.add(
            locate((image.file_name or image.filename).replace("\\", "/")),
            labels[image.id],
            size=(image.width, image.height),
        )
    return builder.finish()
