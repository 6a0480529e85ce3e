"""Equations 1 to 5 of the cascade paper on cases worked by hand, and what must hold for any input."""

import json

import numpy as np
import pytest

from hierlight_core.errors import HierLightError
from hierlight_core.hierarchy.distance import class_centroids, confusion_distance, feature_distance, hybrid_distance
from hierlight_core.hierarchy.synthesis import ClassStatistics, inconsistency_threshold, synthesize
from hierlight_core.hierarchy.tree import Tree
from hierlight_core.recipe import SynthesisRecipe


def tree_of(classes, centroids, confusion=None, **recipe):
    confusion = np.eye(len(classes)) if confusion is None else np.array(confusion, float)
    statistics = ClassStatistics(tuple(classes), np.array(centroids, float).reshape(len(classes), -1), confusion)
    return synthesize(statistics, SynthesisRecipe(**recipe)).tree


def shape(tree):
    return [shape(child) for child in tree.children] or tree.name


def random_statistics(seed):
    """Coarse values, so that ties are common."""
    random = np.random.default_rng(seed)
    count = int(random.integers(2, 14))
    confusion = random.integers(0, 4, (count, count)) + 6 * np.eye(count)
    return random, [f"class {index}" for index in range(count)], random.integers(0, 3, (count, 2)), confusion


def test_equation_1_a_centroid_is_its_class_mean():
    centroids = class_centroids(np.array([[0.0, 0], [2, 4], [5, 5]]), np.array([0, 0, 2]), 3)
    np.testing.assert_array_equal(centroids, [[1, 2], [np.nan, np.nan], [5, 5]])


def test_equation_2_distances_are_shares_of_the_largest():
    distances = feature_distance(np.array([[0.0, 0], [3, 0], [0, 4]]))
    np.testing.assert_allclose(distances, [[0, 0.6, 0.8], [0.6, 0, 1], [0.8, 1, 0]])


def test_equation_3_uses_rates_in_both_directions():
    distances = confusion_distance(np.array([[80.0, 20, 0], [3, 7, 0], [0, 0, 5]]))
    np.testing.assert_allclose(distances, [[0, 1 - 0.5 / 1.5, 1], [1 - 0.5 / 1.5, 0, 1], [1, 1, 0]])


def test_equation_3_is_clipped_for_classes_that_are_mostly_swapped():
    assert confusion_distance(np.array([[1.0, 9], [9, 1]]))[0, 1] == 0


@pytest.mark.parametrize(("alpha", "expected"), [(1, 0.6), (0, 0.75), (0.2, 0.72)])
def test_equation_4_blends_the_two(alpha, expected):
    confusion = np.array([[8.0, 2, 0], [2, 8, 0], [0, 0, 1]])
    assert hybrid_distance(np.array([[0.0, 0], [3, 0], [0, 4]]), confusion, alpha)[0, 1] == pytest.approx(expected)


def test_equation_5_is_mean_plus_k_deviations():
    assert inconsistency_threshold(np.array([0.0, 0, 1, 1]), k=0.6) == pytest.approx(0.8)


def test_linkage_is_average_and_inconsistency_follows_from_it():
    statistics = ClassStatistics(tuple("abcd"), np.array([[0.0], [1], [8], [10]]), np.eye(4))
    synthesis = synthesize(statistics, SynthesisRecipe(alpha=1))
    heights = np.array([0.1, 0.2, (8 + 10 + 7 + 9) / 40])
    np.testing.assert_allclose(synthesis.linkage[:, 2], heights)
    np.testing.assert_allclose(synthesis.inconsistency, [0, 0, (heights[2] - heights.mean()) / heights.std(ddof=1)])
    assert str(synthesis.tree) == "all\n├── a+b\n│   ├── a\n│   └── b\n└── c+d\n    ├── c\n    └── d"


def test_alpha_decides_between_looks_and_confusion():
    confusion = [[6, 0, 4, 0], [0, 6, 0, 4], [4, 0, 6, 0], [0, 4, 0, 6]]
    assert shape(tree_of("abcd", [0, 1, 9, 10], confusion, alpha=1)) == [["a", "b"], ["c", "d"]]
    assert shape(tree_of("abcd", [0, 1, 9, 10], confusion, alpha=0)) == [["a", "c"], ["b", "d"]]


def test_a_consistent_root_is_split_for_an_inconsistent_merge_below_it():
    # The root's own inconsistency is 0.71, and that of the merge of a+b with c+d is 1.15.
    assert shape(tree_of("abcde", [0, 1, 9, 10, 40], alpha=1, tau=1)) == [[["a", "b"], ["c", "d"]], "e"]
    assert shape(tree_of("abcde", [0, 1, 9, 10, 40], alpha=1, tau=1, max_depth=2)) == [list("abcd"), "e"]
    assert shape(tree_of("abcde", [0, 1, 9, 10, 40], alpha=1, tau=1.2)) == list("abcde")


@pytest.mark.parametrize("seed", range(60))
def test_neither_class_order_nor_sample_counts_change_the_tree(seed):
    random, classes, centroids, confusion = random_statistics(seed)
    tree = tree_of(classes, centroids, confusion)
    assert sorted(tree.leaves) == sorted(classes)
    assert len({node.name for node in tree.walk()}) == len(list(tree.walk()))
    assert 1 <= tree.depth <= 3

    order = random.permutation(len(classes))
    assert tree_of([classes[i] for i in order], centroids[order], confusion[np.ix_(order, order)]) == tree
    confusion[random.integers(len(classes))] *= 37
    assert tree_of(classes, centroids, confusion) == tree


def test_one_class_and_two_hang_from_the_root():
    assert shape(tree_of("a", [1])) == ["a"]
    assert shape(tree_of("ba", [1, 2])) == ["a", "b"]


def test_eighty_classes_keep_their_four_families():
    random = np.random.default_rng(0)
    centroids = np.repeat([[0, 0], [0, 30], [100, 0], [100, 40]], 20, axis=0) + random.normal(size=(80, 2))
    tree = tree_of([f"{family}{index}" for family in "abcd" for index in range(20)], centroids)
    assert [{leaf[0] for leaf in group.leaves} for group in tree.level(2)] == [{"a"}, {"b"}, {"c"}, {"d"}]
    assert len(tree.leaves) == 80


def test_a_class_with_no_samples_hangs_from_the_root():
    assert shape(tree_of("abcde", [0, 1, np.nan, 9, 10], np.diag([1, 1, 0, 1, 1]))) == [["a", "b"], ["d", "e"], "c"]


def test_identical_centroids_give_a_flat_tree():
    assert shape(tree_of("abcdefg", np.ones(7))) == list("abcdefg")


def test_no_group_takes_a_class_name():
    tree = tree_of(["a", "b", "a+b", "all"], [0, 1, 9, 10])
    tree.check(["a", "b", "a+b", "all"], "tree")
    assert tree.name == "all group"


@pytest.mark.parametrize(
    ("children", "cause"),
    [("a", "lacks these classes: b"), ("abb", "more than once: b"), ("abc", "not classes: c")],
)
def test_a_users_tree_must_hold_each_class_once(tmp_path, children, cause):
    (tmp_path / "tree.json").write_text(json.dumps({"name": "all", "children": [{"name": name} for name in children]}))
    with pytest.raises(HierLightError, match=f"tree.json.*{cause}"):
        Tree.read(tmp_path / "tree.json", ["a", "b"])
