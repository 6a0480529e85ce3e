"""Equation 6, and its soft form, on the tree ((car, van), person)."""

import numpy as np
import pytest

from hierlight_core.hierarchy.routing import Calibration, Level, Scale, doubt
from hierlight_core.hierarchy.tree import Tree

CLASSES = ("car", "person", "van")
TREE = Tree("all", (Tree("vehicle", (Tree("car"), Tree("van"))), Tree("person")))
ANSWERS = {"all": [0.5, 0.4, 0.1], "vehicle": [0.6, 0.4]}  # the root's last outcome is background


def route(detector, answers, weight=1.0, hard=False, examined=True, temperature=1.0, **scales):
    """Return one object's final probabilities, and the nodes that were asked about it."""
    asked, calibration = [], Calibration(weight, {"all": 1.0, "vehicle": temperature}, **scales)

    def classify(node, rows):
        asked.append(node.name)
        return np.log(np.array([answers[node.name]], np.float32))

    scores = np.array([detector], np.float32)
    for number in (1, 2):
        scores = Level(TREE, CLASSES, number, calibration)(scores, np.array([examined]), classify, hard)
    return scores[0], asked


def test_a_detector_with_one_opinion_has_its_surest_objects_examined_first():
    scores = np.array([[0.5, 0, 0], [0.95, 0, 0], [0.7, 0, 0.7], [0, 0, 0]], np.float32)
    assert np.argsort(-doubt(scores)).tolist() == [1, 2, 0, 3]


def test_a_leaf_gets_the_product_along_its_path():
    np.testing.assert_allclose(route([0.1, 0.2, 0.7], ANSWERS)[0], [0.3, 0.4, 0.2], atol=1e-6)


def test_that_product_is_fused_with_the_detectors_score_as_a_geometric_mean():
    np.testing.assert_allclose(route([0.3, 0.1, 0.8], ANSWERS, weight=0.5)[0], [0.3, 0.2, 0.4], atol=1e-6)


def test_a_temperature_flattens_its_own_node():
    result, _ = route([0.1, 0.2, 0.7], ANSWERS | {"vehicle": [0.9, 0.1]}, temperature=2)
    np.testing.assert_allclose(result, [0.375, 0.4, 0.125], atol=1e-6)


def test_equation_6_hard_routing_allows_only_the_chosen_branch():
    np.testing.assert_allclose(route([0.1, 0.2, 0.7], ANSWERS, hard=True)[0], [0.3, 0, 0], atol=1e-6)


def test_hard_routing_never_asks_the_other_branch():
    result, asked = route([0.1, 0.2, 0.7], {"all": [0.4, 0.5, 0.1]}, hard=True)
    np.testing.assert_allclose(result, [0, 0.5, 0], atol=1e-6)
    assert asked == ["all"]


def test_background_stops_at_the_root():
    result, asked = route([0.9, 0, 0], {"all": [0.002, 0.002, 0.996]})
    assert result.sum() == pytest.approx(0.004, abs=1e-5)
    assert asked == ["all"]


def test_a_detector_that_names_one_class_is_easier_to_overrule_than_one_that_ranked_them():
    answers = {"all": [0.9, 0.05, 0.05], "vehicle": [0.05, 0.95]}
    assert CLASSES[route([0.9, 0, 0], answers, weight=0.5)[0].argmax()] == "van"
    assert CLASSES[route([0.9, 0, 0.001], answers, weight=0.5)[0].argmax()] == "car"


def test_a_box_beyond_the_budget_costs_no_classifier_and_has_its_own_scale():
    result, asked = route([0.5, 0, 0.2], {}, examined=False, unexamined=Scale(2, np.log(3)))
    np.testing.assert_allclose(result, [3 / 4, 0, 3 / 19], atol=1e-6)
    assert not asked
