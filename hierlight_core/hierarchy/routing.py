"""Send objects down the tree: equation 6 of the cascade paper, and its soft form.

An object's whole state is one score per class, which starts as the detector's, d. A node multiplies the classes
under each child by (q / r) ^ w, where q is its classifier's probability of that child and r is the detector's.
Along a path the r multiply to d, so a leaf ends with d ^ (1 - w) × (the product of the q) ^ w. In a branch that
is not followed, the detector's opinion stands in for the classifier's.
"""

from collections.abc import Callable, Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from hierlight_core.hierarchy.tree import Tree

Probabilities = NDArray[np.float32]
Classify = Callable[[Tree, NDArray[np.intp]], NDArray[np.float32]]  # a node and rows in, (rows, outcomes) logits out

# Shares of an object's best score
FLOOR = 0.002  # what a class that was ruled out still gets, so that a classifier can overrule that
UNRANKED = 0.2  # the same where the detector gave one opinion only, and so ruled nothing out
DEAD = 0.001  # below this a class leaves the messages
LIVE = 0.01  # a branch with a lower score than this is not followed


class Scale(msgspec.Struct, frozen=True):
    """Platt's scaling: from a score to the probability that the detection is right. It keeps the scores' order."""

    slope: float = 1.0
    offset: float = 0.0

    def __call__(self, scores: Probabilities) -> Probabilities:
        odds = np.exp(self.offset + self.slope * logit(scores).clip(min=-60 / self.slope, max=15 / self.slope))
        return (scores > 0) * (odds / (1 + odds)).astype(np.float32)


def logit(scores: Probabilities) -> NDArray[np.float64]:
    inside = scores.astype(np.float64).clip(1e-12, 1 - 1e-6)
    return np.log(inside / (1 - inside))


def doubt(scores: Probabilities) -> Probabilities:
    """Return how much a second look at each row could change: little where it is surely one class, or surely nothing.

    A detector that gives one opinion only says nothing of look-alikes, so its surest objects come first.
    """
    best = scores.max(axis=1, keepdims=True)
    return np.where(_unranked(scores, best), best, (scores * (1 - scores)).sum(axis=1, keepdims=True))[:, 0]


def _unranked(scores: Probabilities, best: Probabilities) -> NDArray[np.bool_]:
    return np.all((scores == best) | (scores == 0), axis=1, keepdims=True)


class Calibration(msgspec.Struct, frozen=True):
    weight: float  # w
    temperatures: dict[str, float]  # what each inner node's logits are divided by
    examined: Scale = Scale()
    unexamined: Scale = Scale()  # for the detector's own scores, beyond the budget


class Fork:
    """An inner node as arrays. Its outcomes are its children and, at the root, background as the last."""

    def __init__(self, node: Tree, classes: Sequence[str], root: bool):
        self.node, self.root = node, root
        self.columns = np.array([classes.index(leaf) for leaf in node.leaves])
        self.child_of = np.repeat(np.arange(len(node.children)), [len(child.leaves) for child in node.children])
        self.outcomes = len(node.children) + root
        self.outcome_of = np.full(len(classes) + 1, -1)  # by label, background last; -1 where it belongs elsewhere
        self.outcome_of[self.columns] = self.child_of
        self.outcome_of[-1] = len(node.children) if root else -1

    def decide(self, scores: Probabilities, logits: NDArray[np.float32], weight: float, hard: bool) -> Probabilities:
        """Return the new scores of this node's classes, given theirs so far."""
        best = scores.max(axis=1, keepdims=True)
        unranked = self.root and _unranked(scores, best)
        scores = np.maximum(scores, best * np.where(unranked, np.float32(UNRANKED), np.float32(FLOOR)))
        masses = np.add.reduceat(scores, np.flatnonzero(np.diff(self.child_of, prepend=-1)), axis=1)
        theirs = masses if self.root else masses / masses.sum(axis=1, keepdims=True)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        ours = (odds / odds.sum(axis=1, keepdims=True))[:, : len(self.node.children)]
        factors = (ours / theirs.clip(min=1e-30)) ** weight
        if hard:
            factors *= np.arange(factors.shape[1]) == (masses * factors).argmax(axis=1)[:, None]
        return scores * factors[:, self.child_of]


def all_forks(tree: Tree, classes: Sequence[str]) -> list[Fork]:
    return [Fork(node, classes, node is tree) for node in tree.inner_nodes()]


class Level:
    """The nodes that decide at one level of `tree`, counted from 1."""

    def __init__(self, tree: Tree, classes: Sequence[str], number: int, calibration: Calibration):
        self.forks = [Fork(node, classes, node is tree) for node in tree.level(number - 1) if node.children]
        self.calibration, self.last = calibration, number == tree.depth

    def __call__(
        self, scores: Probabilities, examined: NDArray[np.bool_], classify: Classify, hard: bool = False
    ) -> Probabilities:
        """Return the new (N, classes) scores. Only the `examined` rows cost a classifier's time."""
        result, calibration = scores.copy(), self.calibration
        for fork in self.forks:
            own = scores[:, fork.columns]
            rows = np.flatnonzero(examined if fork.root else examined & (own.sum(axis=1) >= LIVE))
            if len(rows):
                logits = classify(fork.node, rows) / calibration.temperatures[fork.node.name]
                result[np.ix_(rows, fork.columns)] = fork.decide(own[rows], logits, calibration.weight, hard)
        result *= result >= DEAD * result.max(axis=1, keepdims=True)
        if self.last:
            result[examined], result[~examined] = (
                calibration.examined(result[examined]),
                calibration.unexamined(result[~examined]),
            )
            result /= result.sum(axis=1, keepdims=True).clip(min=1)
        return result


def group_probabilities(probabilities: Probabilities, classes: Sequence[str], groups: Sequence[Tree]) -> Probabilities:
    """Return (N, groups) sums over each group's classes."""
    sums = [probabilities[:, [classes.index(leaf) for leaf in group.leaves]].sum(axis=1) for group in groups]
    return np.stack(sums, axis=1).clip(max=1)
