"""Train stock YOLO11n with our trainer, so that a comparison is between architectures and not between recipes.

./dev run python benchmarks/train_peer.py DATA yolo11n.safetensors --minutes 120 --threads 1

It starts from random weights. Repeat the command to resume.
"""

import argparse
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import safetensors.torch
import torch
from torch import Tensor, nn

from hierlight_core.cli.flags import add_settings, check_free
from hierlight_core.memory import keep_freed_memory
from hierlight_core.networks.detector import short_distance_bias
from hierlight_core.recipe import DetectorRecipe, Hardware, Recipe
from hierlight_core.training.detector import train_detector
from hierlight_core.training.export import round_to_stored
from hierlight_core.training.hardware import choose_device
from hierlight_core.training.image_cache import ImageCache
from hierlight_core.training.splits import Splits


class Peer(nn.Module):
    """An Ultralytics model with the parts of `DetectorNetwork` that the trainer uses."""

    def __init__(self, config: str, classes: int):
        from ultralytics.nn.tasks import (
            DetectionModel,  # after `hierlight_core.training` has switched its telemetry off
        )

        super().__init__()
        self.stock = DetectionModel(config, nc=classes, verbose=False)
        self.body = SimpleNamespace(strides=self.stock.stride.int().tolist())
        for branch in self.stock.model[-1].cv2:
            branch[-1].bias.data = short_distance_bias()

    @property
    def box(self) -> list[partial[Tensor]]:
        return [partial(_at_cells, branch) for branch in self.stock.model[-1].cv2]

    def forward(self, images: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        *layers, head = self.stock.model
        maps = [(images.flip(3).float() / 255).permute(0, 3, 1, 2)]  # Ultralytics' input: RGB from 0 to 1
        for layer in layers:
            maps.append(layer(maps[-1] if layer.f == -1 else [maps[source + (source >= 0)] for source in layer.f]))
        features = [maps[source + 1] for source in head.f]
        return features, [branch(x).permute(0, 2, 3, 1) for branch, x in zip(head.cv3, features, strict=True)]


def _at_cells(branch: nn.Module, features: Tensor, cells: Tensor) -> Tensor:
    return branch(features).permute(0, 2, 3, 1).flatten(0, 2).index_select(0, cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="A folder with a train split")
    parser.add_argument("out", type=Path, help="Gets the state of Ultralytics' DetectionModel, as safetensors")
    add_settings(parser, DetectorRecipe, skip=("architecture", "patience"))
    add_settings(parser, Hardware)
    arguments = parser.parse_args()
    check_free(arguments.out, overwrite=False)
    keep_freed_memory()
    recipe, splits = Recipe.pick(vars(arguments)), Splits.read(arguments.data)
    device, checkpoint = choose_device(recipe), arguments.out.with_suffix(".training") / "peer.pt"
    torch.manual_seed(recipe.seed)
    peer = Peer("yolo11n.yaml", len(splits.class_names))
    parts = splits.training, splits.calibration
    run = train_detector(peer, *parts, ImageCache(*parts), recipe, checkpoint, device, recipe.seed)
    safetensors.torch.save_file(round_to_stored(peer.stock), arguments.out, {"run": str(run.summary())})


if __name__ == "__main__":
    main()
