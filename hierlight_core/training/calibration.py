"""Calibrate a cascade on proposals that no network has learnt from."""

import dataclasses
from collections.abc import Sequence

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray
from scipy import optimize, special
from torch import Tensor

from hierlight_core import boxes
from hierlight_core.datasets import Dataset
from hierlight_core.detections import Detections
from hierlight_core.evaluation.levels import Outcome
from hierlight_core.evaluation.matching import match
from hierlight_core.evaluation.precision import average_precision, scored
from hierlight_core.hierarchy.routing import Calibration, Level, Scale, all_forks, logit
from hierlight_core.hierarchy.tree import Tree
from hierlight_core.networks.cascade import NodeClassifier
from hierlight_core.options import OutputOptions
from hierlight_core.training.examples import true_classes

WEIGHTS = (0.5, 0.4, 0.6, 0.3, 0.7)  # of the classifiers against the detector; the first wins a tie
RESTRAINT = 2.0  # pulls a fit towards changing nothing, which is where few boxes leave it


@dataclasses.dataclass(frozen=True)
class Evidence:
    """A data set's proposals, and the features of the first of them: those within the budget."""

    dataset: Dataset
    proposals: Sequence[Detections]
    features: Sequence[Tensor]

    def examined(self) -> list[Detections]:
        return [found[: len(part)] for found, part in zip(self.proposals, self.features, strict=True)]


def fit_temperature(logits: NDArray[np.float32], outcomes: NDArray[np.int64]) -> float:
    """Return the divisor of `logits` under which the true `outcomes` are most likely."""

    def cost(log_temperature: float) -> float:
        logs = special.log_softmax(logits.astype(float) / np.exp(log_temperature), axis=1)
        return -logs[np.arange(len(logits)), outcomes].sum() + RESTRAINT * log_temperature**2

    return round(float(np.exp(optimize.minimize_scalar(cost, bounds=(-2, 2), method="bounded").x)), 4)


def fit_scale(scores: NDArray[np.float32], right: NDArray[np.bool_]) -> Scale:
    """Return the logistic regression of being right on the score."""
    logits = logit(scores)

    def cost(weights: NDArray[np.float64]) -> float:
        fitted = weights[0] * logits + weights[1]
        return np.logaddexp(0, np.where(right, -fitted, fitted)).sum() + RESTRAINT * np.square(weights - [1, 0]).sum()

    return Scale(*optimize.minimize(cost, [1.0, 0.0], bounds=[(0.25, 4), (-10, 10)]).x.round(4).tolist())


def _scale_of(outcome: Outcome) -> Scale:
    scores, right = [], []
    for sample, found in zip(outcome.dataset.samples, outcome.selected(), strict=True):
        counted = scored(found, sample)
        scores.append(counted.scores)
        right.append(match(counted, sample, same_class=True) >= 0)
    return fit_scale(np.concatenate(scores), np.concatenate(right))


class TrainedCascade:
    """A tree with its classifiers and their calibration, which runs on cached features."""

    def __init__(
        self,
        tree: Tree,
        classifiers: dict[str, NodeClassifier],
        evidence: Evidence,
        calibration: Calibration | None = None,
    ):
        """Without `calibration`, one is fitted to `evidence`."""
        self.tree, self.classifiers, self.classes = tree, classifiers, evidence.dataset.class_names
        self.calibration = calibration or self._calibrate(evidence)

    def _calibrate(self, evidence: Evidence) -> Calibration:
        dataset, examined = evidence.dataset, evidence.examined()
        pairs = list(zip(dataset.samples, examined, strict=True))
        truth = np.concatenate([true_classes(found.boxes, sample, len(self.classes)) for sample, found in pairs])
        counted = np.concatenate([boxes.outside(found.boxes, sample.ignored) for sample, found in pairs])
        logits, temperatures = self._logits(evidence), {}
        for fork in all_forks(self.tree, self.classes):
            rows = counted & (fork.outcome_of[truth] >= 0)
            temperatures[fork.node.name] = fit_temperature(logits[fork.node.name][rows], fork.outcome_of[truth[rows]])

        # Likelihood would weigh the classifiers for the common classes alone; AP counts every class alike.
        candidates = [Calibration(weight, temperatures) for weight in WEIGHTS]
        outcomes = [
            Outcome(dataset, self._descend(examined, examined, logits, candidate)[-1]) for candidate in candidates
        ]
        best, every_class = 0, OutputOptions(multi_label=True)
        if dataset.class_counts().any():
            best = int(
                np.argmax([average_precision(dataset, outcome.selected(every_class)).ap50 for outcome in outcomes])
            )
        scales = {"examined": _scale_of(outcomes[best]), "unexamined": _scale_of(Outcome(dataset, evidence.proposals))}
        return msgspec.structs.replace(candidates[best], **scales)

    def refine(self, evidence: Evidence, hard: bool = False) -> list[list[Detections]]:
        """Return each level's detections for each image."""
        return self._descend(evidence.proposals, evidence.examined(), self._logits(evidence), self.calibration, hard)

    @torch.no_grad()
    def _logits(self, evidence: Evidence) -> dict[str, NDArray[np.float32]]:
        features = torch.cat(list(evidence.features))
        padded = torch.cat([features, features.new_zeros(1, features.shape[1])])  # attention refuses an empty batch
        return {
            name: torch.cat([node(part) for part in padded.split(4096)])[:-1].numpy()
            for name, node in self.classifiers.items()
        }

    def _descend(
        self,
        proposals: Sequence[Detections],
        examined: Sequence[Detections],
        logits: dict[str, NDArray[np.float32]],
        calibration: Calibration,
        hard: bool = False,
    ) -> list[list[Detections]]:
        """Route all the images' proposals as one table."""
        mask = np.concatenate(
            [np.arange(len(all_)) < len(some) for all_, some in zip(proposals, examined, strict=True)]
        )
        row_of, ends = np.cumsum(mask) - 1, np.cumsum([len(found) for found in proposals])[:-1]
        scores, levels = np.concatenate([found.probabilities for found in proposals]), []
        for number in range(1, self.tree.depth + 1):
            level = Level(self.tree, self.classes, number, calibration)
            scores = level(scores, mask, lambda node, rows: logits[node.name][row_of[rows]], hard)
            levels.append(list(map(Detections.with_probabilities, proposals, np.split(scores, ends))))
        return levels
