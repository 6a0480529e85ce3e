"""The cascade's networks: one trunk for all nodes, and a small classifier for each."""

import torch
from rtdl_revisiting_models import FTTransformer
from torch import Tensor, nn
from torch.nn import functional

from hierlight_core.model import CropShape
from hierlight_core.networks.architecture import Architecture, Body, apply_style

TOKENS = 16  # features that a node's adapter hands to its transformer


class Trunk(nn.Module):
    """Turns a crop into one vector: the mean of each of several depths' maps, and the box's aspect."""

    def __init__(self, architecture: Architecture):
        super().__init__()
        self.crop = CropShape(**architecture["crop"])
        self.body = Body(architecture)
        self.width = sum(self.body.channels) + 1
        self.standardise = nn.BatchNorm1d(self.width, affine=False)  # depths differ in scale many times over
        apply_style(self, architecture)

    def forward(self, crops: Tensor, aspects: Tensor) -> Tensor:
        return self.standardise(torch.cat([*(self._mean(x).float() for x in self.body(crops)), aspects], 1))

    def _mean(self, x: Tensor) -> Tensor:
        if self.training:  # in channels-last order the gradients keep that order, which nearly halves a step's time
            return x.permute(0, 2, 3, 1).flatten(1, 2).mean(1)
        return functional.avg_pool2d(x, [int(side) for side in x.shape[2:]]).flatten(1)  # OpenVINO's INT8 mean is wrong


class FlatClassifier(nn.Module):
    """The trunk under one head for all classes and background. It trains the trunk, and gives the confusion matrix."""

    def __init__(self, architecture: Architecture, classes: int):
        super().__init__()
        self.architecture = architecture
        self.trunk = Trunk(architecture)
        self.head = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(self.trunk.width, 128), nn.SiLU(), nn.Linear(128, classes + 1)
        )

    def forward(self, crops: Tensor, aspects: Tensor) -> Tensor:
        return self.head(self.trunk(crops, aspects))


class NodeClassifier(nn.Sequential):
    """An adapter, which picks from the trunk's features what this node's decision needs, and an FT-Transformer."""

    def __init__(self, width: int, outcomes: int, tokens: int = TOKENS):
        transformer = FTTransformer(
            n_cont_features=tokens,
            cat_cardinalities=[],
            d_out=outcomes,
            n_blocks=1,
            d_block=32,
            attention_n_heads=2,
            attention_dropout=0.0,
            ffn_d_hidden_multiplier=2.0,
            ffn_dropout=0.0,
            residual_dropout=0.0,
        )
        super().__init__(nn.Linear(width, tokens), transformer)

    def forward(self, features: Tensor) -> Tensor:
        return self[1](self[0](features), None)
