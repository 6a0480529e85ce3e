"""Train and calibrate the classifiers of a tree's inner nodes, on the frozen trunk's features."""

import dataclasses
import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import optimize, special
from torch import Tensor
from torch.nn import functional

from hierlight_core import boxes
from hierlight_core.datasets import Dataset
from hierlight_core.detections import Detections
from hierlight_core.hierarchy.routing import LIVE, Fork, Fusion, descend, forks
from hierlight_core.hierarchy.tree import Tree
from hierlight_core.networks.cascade import TOKENS, NodeClassifier
from hierlight_core.training.examples import true_classes
from hierlight_core.training.optimizer import Optimizer

BATCH = 256
EPOCHS = 2
MIN_STEPS = 60
RESTRAINT = 2.0  # pulls a fusion towards the geometric mean, which is where few calibration boxes leave it


@dataclasses.dataclass(frozen=True)
class Evidence:
    """A data set's proposals, and the features of the first of them: those within the budget."""

    dataset: Dataset
    proposals: Sequence[Detections]
    features: Sequence[Tensor]


def train_node(fork: Fork, features: Tensor, labels: Tensor, tokens: int = TOKENS) -> NodeClassifier:
    """Train on the examples of this node's own classes, relabelled by the child that holds them."""
    torch.manual_seed(0)
    outcomes = torch.from_numpy(fork.outcome_of)[labels]
    rows = (outcomes >= 0).nonzero()[:, 0]
    network = NodeClassifier(features.shape[1], fork.outcomes, tokens)
    if not len(rows):  # no example of any of its classes: say nothing
        for parameter in network.parameters():
            torch.nn.init.zeros_(parameter)
        return network.eval()
    optimizer = Optimizer(network, muon=False, rate=4e-3, weight_decay=0.05)
    steps = max(math.ceil(EPOCHS * len(rows) / BATCH), MIN_STEPS)
    for step in range(steps):
        batch = rows[torch.randint(len(rows), (BATCH,))]
        logits = network(functional.dropout(features[batch].float(), 0.1))
        optimizer.step(functional.cross_entropy(logits, outcomes[batch], label_smoothing=0.03), (step + 1) / steps)
    return network.eval()


def fit_fusion(
    masses: NDArray[np.float32], logits: NDArray[np.float32], outcomes: NDArray[np.int64], start: tuple[float, float]
) -> Fusion:
    """Return the fusion under which the true `outcomes` are most likely: a logistic regression."""
    terms = np.stack([np.log(masses), logits]).astype(np.float64)
    truth = np.eye(masses.shape[1])[outcomes]
    origin = np.append(start, np.zeros(masses.shape[1]))

    def cost(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logs = special.log_softmax(np.tensordot(weights[:2], terms, 1) + weights[2:], axis=1)
        error, away = np.exp(logs) - truth, weights - origin
        gradient = np.append((terms * error).sum(axis=(1, 2)), error.sum(axis=0)) + 2 * RESTRAINT * away
        return -(logs * truth).sum() + RESTRAINT * away @ away, gradient

    bounds = [(0, None)] * 2 + [(None, None)] * masses.shape[1]
    prior, evidence, *bias = optimize.minimize(cost, origin, jac=True, bounds=bounds).x.round(4).tolist()
    return Fusion(prior, evidence, tuple(bias))


class TrainedCascade:
    """A tree with its classifiers, calibrated level by level on proposals that no network has learnt from."""

    def __init__(self, tree: Tree, classifiers: dict[str, NodeClassifier], calibration: Evidence):
        self.tree, self.classifiers = tree, classifiers
        self.classes = calibration.dataset.class_names
        self.fusion: dict[str, Fusion] = {}
        probabilities, features, examined = _stacked(calibration)
        pairs = list(zip(calibration.dataset.samples, calibration.proposals, strict=True))
        truth = np.concatenate([true_classes(found.boxes, sample, len(self.classes)) for sample, found in pairs])
        counted = np.concatenate([boxes.outside(found.boxes, sample.ignored) for sample, found in pairs])
        classify = partial(self._classify, features, examined)
        for level in range(1, tree.depth + 1):
            for fork in forks(tree, self.classes, level):
                outcomes, masses = fork.outcome_of[truth], fork.masses(probabilities)
                if fork.root:
                    self.unexamined = fit_fusion(masses[counted], 0 * masses[counted], outcomes[counted], (1, 0))
                live = fork.root | (probabilities[:, fork.columns].sum(axis=1) >= LIVE)
                rows = np.flatnonzero(counted & examined & live & (outcomes >= 0))
                self.fusion[fork.node.name] = fit_fusion(
                    masses[rows], classify(fork.node, rows), outcomes[rows], (0.5, 0.5)
                )
            probabilities = descend(
                probabilities, forks(tree, self.classes, level), self.fusion, self.unexamined, examined, classify
            )

    def refine(self, evidence: Evidence, hard: bool = False) -> list[list[Detections]]:
        """Return each level's detections for each image."""
        probabilities, features, examined = _stacked(evidence)
        classify = partial(self._classify, features, examined)
        ends = np.cumsum([len(found) for found in evidence.proposals])[:-1]
        levels = []
        for level in range(1, self.tree.depth + 1):
            deciding = forks(self.tree, self.classes, level)
            probabilities = descend(probabilities, deciding, self.fusion, self.unexamined, examined, classify, hard)
            levels.append(list(map(Detections.with_probabilities, evidence.proposals, np.split(probabilities, ends))))
        return levels

    @torch.no_grad()
    def _classify(
        self, features: Tensor, examined: NDArray[np.bool_], node: Tree, rows: NDArray[np.intp]
    ) -> NDArray[np.float32]:
        if not len(rows):
            return np.empty((0, len(node.children) + (node is self.tree)), np.float32)
        chosen = features[np.cumsum(examined)[rows] - 1]
        return torch.cat([self.classifiers[node.name](part) for part in chosen.split(4096)]).numpy()


def all_forks(tree: Tree, classes: Sequence[str]) -> list[Fork]:
    return [Fork(node, classes, node is tree) for node in tree.inner_nodes()]


def _stacked(evidence: Evidence) -> tuple[NDArray[np.float32], Tensor, NDArray[np.bool_]]:
    examined = [
        np.arange(len(found)) < len(part) for found, part in zip(evidence.proposals, evidence.features, strict=True)
    ]
    return (
        np.concatenate([found.probabilities for found in evidence.proposals]),
        torch.cat(list(evidence.features)),
        np.concatenate(examined),
    )
