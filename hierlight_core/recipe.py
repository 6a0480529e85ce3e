"""The settings of training. They stand apart from `training`, so that listing them imports no torch."""

import dataclasses
import math
from pathlib import Path
from typing import Any

from hierlight_core.errors import HierLightError
from hierlight_core.files import read_yaml
from hierlight_core.settings import Settings, setting


@dataclasses.dataclass(frozen=True)
class DetectorRecipe(Settings):
    architecture: str = setting("hierlight-n", "A shipped architecture's name, or a YAML file")
    size: int = setting(960, "Long side of the frame that the model is trained for, and its default", (64, 4096))
    crop: int = setting(320, "Side of a training crop; a multiple of 32", (64, 2048))
    batch: int = setting(12, "Crops per step", (2, 4096))
    epochs: float = setting(300.0, "Length of the run. An epoch has as many crops as there are images", (0, math.inf))
    minutes: float | None = setting(
        None, "Time budget of all training steps; the schedules fit themselves to it", (0, math.inf), kind=float
    )
    clock: str = setting(
        "wall",
        "What the detector's `minutes` count: time on the wall, or CPU time, which a busy machine does not shorten",
        choices=("wall", "cpu"),
    )
    patience: int = setting(
        0, "Stop after this many epochs with no lower calibration loss; 0 never stops", (0, math.inf)
    )
    optimizer: str = setting(
        "muon", "Muon for dense kernels with Adam for the rest, or Adam alone", choices=("muon", "adam")
    )
    learning_rate: float = setting(4e-3, "Adam's peak rate; Muon's is 2.5 times this", (0, 1))
    weight_decay: float = setting(0.03, "Decoupled decay of the kernels", (0, 1))
    min_zoom: float = setting(0.65, "Smallest scale of a crop's source, relative to `size`", (0.05, 8))
    max_zoom: float = setting(1.6, "Largest scale of a crop's source, relative to `size`", (0.05, 8))
    mosaic: float = setting(0.6, "Share of crops that are put together from four images", (0, 1))
    balance: float = setting(0.6, "0 centres crops on any object alike; 1 on any class alike", (0, 1))
    anywhere: float = setting(0.12, "Share of pieces cut with no regard to objects, which teach empty ground", (0, 1))
    near: float = setting(0.07, "Share of pieces magnified 1.5 to 4 times more, as in a low flight", (0, 1))
    turn: float = setting(0.0, "Share of pieces turned by quarter turns; 0.75 suits a camera that looks down", (0, 1))
    paste: float = setting(0.0, "Mean number of objects, of any class alike, that are pasted into a crop", (0, 100))
    colour: float = setting(0.4, "Strength of the changes in brightness and saturation", (0, 0.95))
    weather: float = setting(0.0, "Chance of each of night, motion blur, compression and cast shadows", (0, 1))


@dataclasses.dataclass(frozen=True)
class SynthesisRecipe(Settings):
    alpha: float = setting(0.5, "Weight of the centroids' distance; the confusion has the rest", (0, 1))
    k: float = setting(0.0, "τ is the merges' mean inconsistency plus k standard deviations", (-10, 10))
    tau: float | None = setting(
        None, "Inconsistency above which a cluster is split; overrides `k`", (0, math.inf), kind=float
    )
    inconsistency_depth: int = setting(2, "Levels of merges that a merge's height is compared with", (2, 100))
    max_depth: int = setting(3, "Most levels of the tree, and so most stages", (1, 16))


@dataclasses.dataclass(frozen=True)
class CascadeRecipe(SynthesisRecipe):
    trunk: str = setting(
        "trunk",
        "The network that turns a crop into features: trunk, trunk-imagenet, a file, or a model to take it from",
    )
    cascade_epochs: float = setting(
        60.0, "Length of the trunk's run. An epoch has as many crops as there are labels", (0, math.inf)
    )


@dataclasses.dataclass(frozen=True)
class Hardware(Settings):
    device: str = setting("auto", "Where to train: auto, cpu, cuda, cuda:1 and so on")
    threads: int = setting(0, "CPU threads; 0 uses every core", (0, 1024))
    seed: int = setting(0, "Seed of the weights and the crops", (0, 2**31))


@dataclasses.dataclass(frozen=True)
class Recipe(Hardware, CascadeRecipe, DetectorRecipe):
    """Everything that `hierlight train` can be told, as flags or in a recipe file."""

    licence: str = setting("AGPL-3.0, and the terms of its training data", "The terms to record in the manifest")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.crop % 32:
            raise HierLightError(f"crop is {self.crop}, but must be a multiple of 32")
        if self.min_zoom > self.max_zoom:
            raise HierLightError(f"min_zoom is {self.min_zoom}, which is above max_zoom, {self.max_zoom}")


def read_recipe(name: str) -> dict[str, Any]:
    """Return the settings in a shipped recipe, or in a YAML file."""
    path, values = read_yaml(name, Path(__file__).parent / "training" / "recipes", "recipe")
    if unknown := sorted(map(str, set(values) - set(Recipe.specs()))):
        raise HierLightError(f"{path}: no such setting: {', '.join(unknown)}; see `hierlight train --help`")
    return values
