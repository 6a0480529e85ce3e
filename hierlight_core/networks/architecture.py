"""Read an architecture file, and build the layers that it lists."""

import itertools
import math
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from hierlight_core.files import read_yaml
from hierlight_core.networks.blocks import BLOCKS, Conv

FOLDER = Path(__file__).with_name("architectures")
Architecture = dict[str, Any]


def read_architecture(name: str) -> Architecture:
    """Return a shipped architecture by name, or a user's by path, with what it `extends` merged in."""
    path, own = read_yaml(name, FOLDER, "architecture")
    base = read_architecture(own.pop("extends")) if "extends" in own else {}
    return base | own | {"name": path.stem, "layers": base.get("layers", {}) | own.get("layers", {})}


def _in_order(layers: dict[str, Any]) -> dict[str, list[str]]:
    """Return each layer's sources, with every layer after those that it reads. `extends` can add some in between."""
    sources = {name: layers[name].get("from", [before]) for before, name in itertools.pairwise(["image", *layers])}
    ordered: dict[str, list[str]] = {}
    while waiting := [name for name in sources if name not in ordered]:
        ready = next((name for name in waiting if set(sources[name]) <= {"image", *ordered}), None)
        if ready is None:
            raise KeyError(f"source of {waiting[0]}")
        ordered[ready] = sources[ready]
    return ordered


def normalised(pixels: Tensor) -> Tensor:
    """The letterbox's grey becomes zero, so that it looks like the convolutions' own padding."""
    return (pixels.float() - 114) * (1 / 64)


class Body(nn.Module):
    """Named layers. A layer reads the one listed before it, or the concatenation of its `from` list.

    A source that is coarser than the finest in the list is upsampled to it (nearest neighbour).
    """

    def __init__(self, architecture: Architecture):
        super().__init__()
        self.outputs: list[str] = architecture["outputs"]
        self.layers = nn.ModuleDict()
        self.sources: dict[str, list[tuple[str, int]]] = {}
        scale = architecture["scale"]
        channels, strides = {"image": 3}, {"image": 1}
        self.weights = nn.ParameterDict()
        for name, sources in _in_order(architecture["layers"]).items():
            options = {key: value for key, value in architecture["layers"][name].items() if key != "from"}
            block = BLOCKS[options.pop("block")]
            if architecture.get("weighted_fusion") and len(sources) > 1:
                self.weights[name] = nn.Parameter(torch.ones(len(sources)))
            channels[name] = 8 * math.ceil(min(options.pop("channels"), scale["max_channels"]) * scale["width"] / 8)
            if "repeats" in options:
                options["repeats"] = max(round(options["repeats"] * scale["depth"]), 1)
            self.layers[name] = block(sum(channels[source] for source in sources), channels[name], **options)
            finest = min(strides[source] for source in sources)
            self.sources[name] = [(source, strides[source] // finest) for source in sources]
            strides[name] = finest * options.get("stride", 1)
        for name in (architecture.get("pretrained") or {}).get("frozen", []):
            self.layers[name].requires_grad_(False)
        self.channels = [channels[name] for name in self.outputs]
        self.strides = [strides[name] for name in self.outputs]

    def forward(self, images: Tensor) -> list[Tensor]:
        """Return the output maps for (B, H, W, 3) BGR uint8 images."""
        maps = {"image": normalised(images).permute(0, 3, 1, 2)}
        for name, layer in self.layers.items():
            parts = [
                maps[source] if factor == 1 else functional.interpolate(maps[source], scale_factor=float(factor))
                for source, factor in self.sources[name]
            ]
            if name in self.weights:  # BiFPN's fast normalised fusion
                weights = self.weights[name].relu()
                parts = [part * weight for part, weight in zip(parts, weights / (weights.sum() + 1e-4), strict=True)]
            maps[name] = layer(parts[0] if len(parts) == 1 else torch.cat(parts, 1))
        return [maps[name] for name in self.outputs]


def apply_style(network: nn.Module, architecture: Architecture) -> None:
    """Give every convolution the architecture's activation and its normalisation's epsilon."""
    activation = {"silu": nn.SiLU, "relu": nn.ReLU}[architecture["activation"]]
    for module in network.modules():
        if isinstance(module, Conv) and not isinstance(module.act, nn.Identity):
            module.act = activation(inplace=True)
        elif isinstance(module, nn.BatchNorm2d):
            module.eps = architecture.get("epsilon", module.eps)
