"""From class statistics to a tree: average linkage, then a recursive cut by inconsistency."""

import dataclasses

import numpy as np
from numpy.typing import NDArray
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from hierlight_core.hierarchy.distance import Matrix, hybrid_distance
from hierlight_core.hierarchy.tree import ROOT, Tree, unused_name
from hierlight_core.recipe import SynthesisRecipe

DECIMALS = 9  # rounding noise must not decide a tie; class names do
NAMED = 4  # a group's name lists up to this many of its classes


@dataclasses.dataclass(frozen=True)
class ClassStatistics:
    classes: tuple[str, ...]
    centroids: Matrix  # (C, D); NaN for a class with no samples
    confusion: Matrix  # (C, C); rows are the true class


@dataclasses.dataclass(frozen=True)
class Synthesis:
    tree: Tree
    linkage: Matrix  # SciPy's form, over `clustered`
    clustered: list[str]
    inconsistency: NDArray[np.float64]  # of each merge
    tau: float


def inconsistency_threshold(coefficients: NDArray[np.float64], k: float) -> float:
    """Equation 5."""
    return float(coefficients.mean() + k * coefficients.std())


def synthesize(statistics: ClassStatistics, recipe: SynthesisRecipe) -> Synthesis:
    """Split a cluster in two where it, or any merge within it, is more inconsistent than τ; else leave it flat.

    Nothing says where a class with no samples belongs, so it hangs directly from the root.
    """
    classes = statistics.classes
    sampled = np.isfinite(statistics.centroids).all(axis=1)
    order = sorted(np.flatnonzero(sampled).tolist(), key=lambda index: classes[index])
    names = [classes[index] for index in order]
    if len(names) < 2:
        return Synthesis(Tree.flat(classes), np.empty((0, 4)), names, np.empty(0), recipe.tau or 0.0)

    distances = hybrid_distance(statistics.centroids[order], statistics.confusion[np.ix_(order, order)], recipe.alpha)
    linkage = hierarchy.linkage(squareform(distances.round(DECIMALS), checks=False), "average")
    linkage[:, 2] = linkage[:, 2].round(DECIMALS)
    table = hierarchy.inconsistent(linkage, recipe.inconsistency_depth)
    table[:, 3] = np.where(table[:, 1] > 1e-6, table[:, 3], 0)  # equal heights leave only noise to divide by
    worst = hierarchy.maxinconsts(linkage, table)
    tau = inconsistency_threshold(table[:, 3], recipe.k) if recipe.tau is None else recipe.tau

    def grow(cluster: hierarchy.ClusterNode, levels: int) -> Tree:
        members = sorted(names[index] for index in cluster.pre_order())
        if cluster.is_leaf():
            return Tree(members[0])
        if levels > 1 and worst[cluster.id - len(names)] > tau + 1e-6:
            children = sorted(
                (grow(half, levels - 1) for half in (cluster.left, cluster.right)), key=lambda t: min(t.leaves)
            )
        else:
            children = [Tree(member) for member in members]
        listed = members if len(members) <= NAMED else [*members[: NAMED - 1], f"{len(members) - NAMED + 1} more"]
        return Tree(unused_name("+".join(listed), classes), tuple(children))

    strays = tuple(Tree(name) for name in sorted(set(classes) - set(names)))
    tree = Tree(unused_name(ROOT, classes), grow(hierarchy.to_tree(linkage), recipe.max_depth).children + strays)
    return Synthesis(tree, linkage, names, table[:, 3], tau)
