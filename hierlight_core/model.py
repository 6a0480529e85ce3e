"""The model folder: a manifest, ONNX graphs to run, and safetensors to train on. Nothing in it is code."""

import hashlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec

from hierlight_core.errors import HierLightError
from hierlight_core.hierarchy.routing import Calibration
from hierlight_core.hierarchy.tree import Tree

FORMAT_VERSION = 1
EXTERNAL_DATA = b"\x08location\x12"  # how ONNX spells the key that names another file
MANIFEST = "manifest.json"
DETECTOR_GRAPH = "detector.onnx"
SHIPPED = Path(__file__).with_name("pretrained")

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Side = Annotated[int, msgspec.Meta(ge=1, le=4096)]


class DetectorEntry(msgspec.Struct, frozen=True):
    architecture: dict[str, Any]
    strides: tuple[Side, ...]
    size: Side
    confidence: Share
    reference: tuple[tuple[int, float, float, float, float, float], ...] = ()  # cell, score and box in reference.png
    training: list[dict[str, Any]] = []  # every run that led to these weights, oldest first

    @property
    def direct(self) -> bool:
        """Whether the detector's main graph gives the boxes too, so that there are no box graphs."""
        return bool(self.architecture.get("direct_head"))


class CropShape(msgspec.Struct, frozen=True):
    side: Side  # in pixels
    context: float  # the crop's extent over the box's
    stretch: Share  # 0 cuts a square around the box; 1 stretches the box to a square


class CascadeEntry(msgspec.Struct, frozen=True):
    hierarchy: Tree
    hierarchy_digest: str  # a tree that is edited here no longer fits the classifiers
    architecture: dict[str, Any]
    crop: CropShape
    calibration: Calibration
    confidence: Share
    reference: tuple[float, ...] = ()  # the trunk's mean features over a grid of crops from reference.png
    training: dict[str, Any] = {}


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    classes: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    licence: str
    detector: DetectorEntry
    cascade: CascadeEntry | None = None
    # For each graph with an INT8 twin, the AP50 lost on the calibration images with that twin and those before it
    int8_losses: dict[str, float] = {}
    scores: dict[str, dict[str, float]] = {}
    checksums: dict[str, str] = {}
    images: dict[str, list[str]] = {}  # digests of the "training", "calibration" and "validation" images


class _Header(msgspec.Struct):
    format_version: int


class Model:
    """A model in memory: its manifest and its files' contents."""

    def __init__(self, name: str, manifest: Manifest, files: Mapping[str, bytes]):
        self.name, self.manifest, self.files = name, manifest, dict(files)

    @classmethod
    def open(cls, name: str | Path) -> "Model":
        """Read a folder, or else the shipped model of that name, and check every file against the manifest."""
        folder = Path(name).expanduser()
        if not (folder / MANIFEST).exists() and str(name) in shipped_names():
            folder = SHIPPED / name
        if not folder.is_dir():
            raise HierLightError(f"{name}: no such model folder; the shipped models are {', '.join(shipped_names())}")
        manifest = _parse(folder / MANIFEST, _read(folder, MANIFEST))
        files = {file: _read(folder, file) for file in manifest.checksums}
        for file, content in files.items():
            if hashlib.sha256(content).hexdigest() != manifest.checksums[file]:
                raise HierLightError(f"{folder / file}: truncated or changed (wrong checksum); copy the model again")
            if file.endswith(".onnx") and EXTERNAL_DATA in content:
                raise HierLightError(f"{folder / file}: refers to weights outside the file, which is not allowed")
        return cls(folder.resolve().name, manifest, files)

    def file(self, name: str) -> bytes:
        if name not in self.files:
            raise HierLightError(f"{self.name}: {MANIFEST} does not list {name}; copy the model again")
        return self.files[name]

    def changed(self, files: Mapping[str, bytes] | None = None, **entries: Any) -> "Model":
        """Return a copy with these files added, and these entries of the manifest replaced."""
        return Model(self.name, msgspec.structs.replace(self.manifest, **entries), {**self.files, **(files or {})})

    def save(self, folder: Path) -> None:
        """Write the whole folder beside `folder`, then put it in its place. Files that no model owns are kept."""
        folder = folder.resolve()
        fresh, old = (folder.with_name(f".{folder.name}.{state}") for state in ("partial", "old"))
        shutil.rmtree(fresh, ignore_errors=True)
        if folder.exists():
            shutil.copytree(
                folder, fresh, ignore=shutil.ignore_patterns("detector*.onnx", "cascade*.onnx", "cascade.safetensors")
            )
        fresh.mkdir(parents=True, exist_ok=True)
        checksums = {name: hashlib.sha256(content).hexdigest() for name, content in sorted(self.files.items())}
        manifest = msgspec.json.format(msgspec.json.encode(msgspec.structs.replace(self.manifest, checksums=checksums)))
        for name, content in (self.files | {MANIFEST: manifest + b"\n"}).items():
            with (fresh / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        if folder.exists():
            shutil.rmtree(old, ignore_errors=True)
            folder.rename(old)
        fresh.rename(folder)
        shutil.rmtree(old, ignore_errors=True)

    @property
    def depth(self) -> int:
        """The number of cascade stages."""
        return self.manifest.cascade.hierarchy.depth if self.manifest.cascade else 0

    def used_images(self) -> set[str]:
        """Return the digests of the images that trained or calibrated it, which cannot score it."""
        return {digest for use in ("training", "calibration") for digest in self.manifest.images.get(use, ())}

    def confidence(self, cascade: bool) -> float:
        """Return the calibrated default threshold, with or without the cascade."""
        return (self.manifest.cascade if cascade and self.manifest.cascade else self.manifest.detector).confidence


def int8_graph(graph: str) -> str:
    return graph.replace(".onnx", ".int8.onnx")


def check_destination(folder: Path, overwrite: bool) -> None:
    """Refuse to save over anything but an empty folder or, when asked to, a model."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        if not (folder / MANIFEST).is_file():
            raise HierLightError(f"{folder}: exists and is not a model folder; choose another --out")
        if not overwrite:
            raise HierLightError(f"{folder}: already holds a model; choose another --out, or add --overwrite")


def shipped_names() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST}"))


def _read(folder: Path, name: str) -> bytes:
    if Path(name).name != name:
        raise HierLightError(f"{folder / MANIFEST}: lists {name}, which is outside the folder")
    if not (folder / name).is_file():
        raise HierLightError(f"{folder / name}: missing, so this is not a whole model folder")
    if folder.parent != SHIPPED and (folder / name).resolve().parent != folder.resolve():  # colcon may link ours
        raise HierLightError(f"{folder / name}: is a link to outside the folder; copy the file itself")
    return (folder / name).read_bytes()


def _parse(path: Path, text: bytes) -> Manifest:
    try:
        version = msgspec.json.decode(text, type=_Header).format_version
        if version != FORMAT_VERSION:
            raise HierLightError(
                f"{path}: format version {version}, but this release reads {FORMAT_VERSION}; upgrade HierLight"
            )
        manifest = msgspec.json.decode(text, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise HierLightError(f"{path}: damaged: {error}") from error
    if manifest.cascade:
        manifest.cascade.hierarchy.check(manifest.classes, str(path))
        tree, nodes = manifest.cascade.hierarchy, set(manifest.cascade.calibration.temperatures)
        if tree.digest != manifest.cascade.hierarchy_digest or nodes != {node.name for node in tree.inner_nodes()}:
            raise HierLightError(
                f"{path}: its hierarchy is not the one it was trained with; use `hierlight train --tree`"
            )
    return manifest
