"""Start networks from an earlier model's weights, whose classes may be others."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn

from hierlight_core.model import MANIFEST, Model, shipped_names
from hierlight_core.networks.architecture import read_architecture
from hierlight_core.networks.cascade import FlatClassifier
from hierlight_core.networks.detector import DetectorNetwork
from hierlight_core.training.export import load_cascade, load_detector
from hierlight_core.training.pretrained import load_pretrained


def starting_detector(start: Model | None, architecture: str, classes: Sequence[str]) -> DetectorNetwork:
    if start is None:
        network = DetectorNetwork(read_architecture(architecture), len(classes))
        load_pretrained(network.body, network.architecture)
        return network
    old = load_detector(start)
    network = DetectorNetwork(old.architecture, len(classes))
    last_layers = [f"score.{level}.{len(list(branch.children())) - 1}." for level, branch in enumerate(old.score)]
    _carry_over(old, network, last_layers, start.manifest.classes, classes)
    return network


def trunk_donor(start: Model | None, trunk: str) -> Model | None:
    """Return the model whose trunk training continues: `start` if it has one, or else one that `trunk` names."""
    if start and start.depth:
        return start
    return Model.open(trunk) if trunk in shipped_names() or Path(trunk, MANIFEST).expanduser().exists() else None


def starting_trunk(start: Model | None, architecture: str, classes: Sequence[str]) -> FlatClassifier:
    if start is None:
        flat = FlatClassifier(read_architecture(architecture), len(classes))
        load_pretrained(flat.trunk.body, flat.architecture)
        return flat
    old = load_cascade(start)[0]
    flat = FlatClassifier(old.architecture, len(classes))
    _carry_over(
        old, flat, [f"head.{len(old.head) - 1}."], [*start.manifest.classes, ""], [*classes, ""]
    )  # "" is background
    return flat


@torch.no_grad()
def _carry_over(
    old: nn.Module, new: nn.Module, last_layers: Sequence[str], theirs: Sequence[str], ours: Sequence[str]
) -> None:
    """Copy all that fits. The last layers have a row per class, which is copied where the name is the same."""
    row_of = {name.casefold(): row for row, name in enumerate(theirs)}
    source = old.state_dict()
    for key, value in new.state_dict().items():
        if not key.startswith(tuple(last_layers)):
            if value.shape == source[key].shape:
                value.copy_(source[key])
        elif value.shape[1:] == source[key].shape[1:]:
            for row, name in enumerate(ours):
                if name.casefold() in row_of:
                    value[row] = source[key][row_of[name.casefold()]]
