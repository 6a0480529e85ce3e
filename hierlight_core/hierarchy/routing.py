"""Send objects down the tree: equation 6 of the cascade paper, and its soft form.

An object's whole state is one probability per class. A node shares out the mass of its own classes anew among
its children, and within a child keeps the proportions that came in. So a leaf ends with the product of the
conditional probabilities along its path, and a branch that is not followed keeps the detector's opinion.
"""

from collections.abc import Callable, Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from hierlight_core.hierarchy.tree import Tree

Probabilities = NDArray[np.float32]
Classify = Callable[[Tree, NDArray[np.intp]], NDArray[np.float32]]  # a node and rows in, (rows, outcomes) logits out

FLOOR = 0.005  # every class keeps this share of the best one's score, so a node can overrule the detector
LIVE = 0.01  # a branch with less mass is not followed


class Fusion(msgspec.Struct, frozen=True):
    """A node's calibration: its logits are `prior` × log(incoming mass) + `evidence` × classifier logits + `bias`."""

    prior: float
    evidence: float
    bias: tuple[float, ...]

    def __call__(self, masses: Probabilities, logits: NDArray[np.float32] | float = 0.0) -> Probabilities:
        fused = self.prior * np.log(masses) + self.evidence * logits + np.array(self.bias, np.float32)
        odds = np.exp(fused - fused.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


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

    def masses(self, probabilities: Probabilities) -> Probabilities:
        """Return what comes in for each outcome."""
        own = self._floored(probabilities)
        masses = np.add.reduceat(own, np.flatnonzero(np.diff(self.child_of, prepend=-1)), axis=1)
        return np.hstack([masses, (1 - own.max(axis=1, keepdims=True)).clip(min=1e-3)]) if self.root else masses

    def share_out(
        self, probabilities: Probabilities, fusion: Fusion, logits: NDArray[np.float32] | float, hard: bool
    ) -> Probabilities:
        """Return the new probabilities of this node's classes."""
        masses = self.masses(probabilities)
        shares = fusion(masses, logits)
        if hard:
            shares *= np.arange(self.outcomes) == shares[:, : len(self.node.children)].argmax(axis=1)[:, None]
        total = 1 if self.root else probabilities[:, self.columns].sum(axis=1, keepdims=True)
        return total * (shares / masses)[:, self.child_of] * self._floored(probabilities)

    def _floored(self, probabilities: Probabilities) -> Probabilities:
        own = probabilities[:, self.columns]
        return own + (FLOOR * own.max(axis=1, keepdims=True) + 1e-12)


def forks(tree: Tree, classes: Sequence[str], level: int) -> list[Fork]:
    """Return the nodes that decide at `level`, counted from 1."""
    return [Fork(node, classes, node is tree) for node in tree.level(level - 1) if node.children]


def descend(
    probabilities: Probabilities,
    level: Sequence[Fork],
    fusion: dict[str, Fusion],
    unexamined: Fusion,
    examined: NDArray[np.bool_],
    classify: Classify,
    hard: bool = False,
) -> Probabilities:
    """Return (N, classes) probabilities after one level. Only the `examined` rows cost a classifier's time."""
    result = probabilities.copy()
    for fork in level:
        if fork.root:
            rest = np.flatnonzero(~examined)
            result[np.ix_(rest, fork.columns)] = fork.share_out(probabilities[rest], unexamined, 0.0, hard)
        rows = np.flatnonzero(
            examined if fork.root else examined & (probabilities[:, fork.columns].sum(axis=1) >= LIVE)
        )
        if len(rows):
            logits = classify(fork.node, rows)
            result[np.ix_(rows, fork.columns)] = fork.share_out(
                probabilities[rows], fusion[fork.node.name], logits, hard
            )
    return result * (result >= 0.2 * FLOOR * result.max(axis=1, keepdims=True))  # dead branches leave the messages


def group_probabilities(probabilities: Probabilities, classes: Sequence[str], groups: Sequence[Tree]) -> Probabilities:
    """Return (N, groups) sums over each group's classes."""
    return np.stack(
        [probabilities[:, [classes.index(leaf) for leaf in group.leaves]].sum(axis=1) for group in groups], axis=1
    )
