"""The shipped model, through the Python API."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from support import THERMAL, VAL, needs_data

from hierlight_core import Detections, HierLightError, Pipeline, boxes
from hierlight_core.datasets import read_dataset
from hierlight_core.evaluation.precision import average_precision
from hierlight_core.frames.images import read_image
from hierlight_core.inference.cascade import Scene
from hierlight_core.inference.selection import Selector
from hierlight_core.model import shipped_names
from hierlight_core.options import OutputOptions
from hierlight_core.wire.class_map import ClassMap


def recall(detections, truth):
    return (boxes.iou(truth, detections.boxes).max(axis=1, initial=0) >= 0.5).mean()


def test_it_finds_the_drawn_cars_and_little_else(pipeline, street):
    detections = pipeline(street.image)
    assert recall(detections, street.truth.boxes) > 0.8
    assert len(detections) < 1.3 * len(street.truth)
    assert np.mean([detections.class_names[label] == "car" for label in detections.labels]) > 0.8
    assert (np.diff(detections.scores) <= 0).all()
    assert 1 < (detections.probabilities > 0).sum(axis=1).max() <= 3


@needs_data
def test_the_shipped_model_and_its_cascade_reach_their_accuracy():
    dataset = read_dataset(VAL, "val")
    images = [read_image(sample.path) for sample in dataset.samples]
    alone, refined = (
        average_precision(dataset, list(map(Pipeline.load(confidence=0.001, cascade=cascade), images))).ap50
        for cascade in (False, True)
    )
    assert alone >= 0.20
    assert refined >= max(0.30, alone + 0.02)


@needs_data
@pytest.mark.parametrize("name", [name for name in shipped_names() if name.startswith("visdrone")])
def test_a_shipped_model_scores_in_int8_what_its_manifest_says(name):
    dataset, pipeline = read_dataset(VAL, "val"), Pipeline.load(name, confidence=0.001, precision="int8")
    stated = pipeline.model.manifest.scores["validation images, with cascade, INT8"]["ap50"]
    assert average_precision(dataset, list(map(pipeline, dataset.images()))).ap50 == pytest.approx(stated, abs=0.007)


@needs_data
def test_the_thermal_model_reaches_its_accuracy_on_a_part_of_its_val_split():
    pipeline = Pipeline.load("hituav-edge", confidence=0.001)
    dataset = read_dataset(THERMAL / "val.json", "val")
    assert dataset.class_names == pipeline.class_names
    assert average_precision(dataset, list(map(pipeline, dataset.images()))).ap50 >= 0.75


@pytest.mark.parametrize("cascade", [False, True])
def test_a_frame_with_over_900_objects_is_not_cut_short(street, cascade):
    x1, y1, x2, y2 = min(street.truth.boxes.astype(int), key=lambda box: (box[3] - box[1], -box[0] * (1280 - box[2])))
    tile = cv2.resize(street.image[y1 - 12 : y2 + 12, x1 - 12 : x2 + 12], (48, 27), interpolation=cv2.INTER_AREA)
    detections = Pipeline.load(size=1536, cascade=cascade)(np.tile(tile, (32, 32, 1)))
    assert len(np.unique(boxes.centres(detections.boxes) // [48, 27], axis=0)) > 1000


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (1080, 1920)])
def test_an_empty_frame_of_any_shape_gives_no_detections(pipeline, shape):
    detections = pipeline(np.full((*shape, 3), 114, np.uint8))
    assert (detections.boxes.shape, detections.scores.shape, detections.labels.shape) == ((0, 4), (0,), (0,))


@pytest.mark.parametrize(
    "image", [None, np.zeros((9, 9), np.uint8), np.zeros((9, 9, 3)), np.zeros((0, 9, 3), np.uint8)]
)
def test_anything_but_a_bgr_image_is_refused(pipeline, image):
    with pytest.raises(HierLightError, match="image"):
        pipeline(image)


def test_a_later_frame_leaves_earlier_results_alone(pipeline, street):
    first = pipeline(street.image)
    kept = first.boxes.copy(), first.probabilities.copy()
    pipeline(street.image[::-1])
    np.testing.assert_array_equal(first.boxes, kept[0])
    np.testing.assert_array_equal(first.probabilities, kept[1])


def test_a_stage_that_recomputes_its_features_gives_the_same_result(pipeline, street):
    shared, scene = pipeline.detector(street.image, 0.01), Scene(street.image)
    apart = shared
    for stage in pipeline.stages:
        shared, apart = stage(scene, shared), stage(Scene(street.image), apart)
    np.testing.assert_array_equal(apart.probabilities, shared.probabilities)


def test_the_budget_bounds_how_many_crops_are_cut(street):
    pipeline, scene = Pipeline.load(budget=5), Scene(street.image)
    detections = pipeline.detector(street.image, 0.01)
    for stage in pipeline.stages:
        detections = stage(scene, detections)
    assert scene.rows.tolist() == [0, 1, 2, 3, 4]
    assert recall(pipeline.selector(detections), street.truth.boxes) > 0.8


def test_a_small_budget_goes_to_a_doubtful_proposal_before_a_sure_or_a_faint_one(street):
    pipeline, scene = Pipeline.load(budget=1), Scene(street.image)
    scores = np.zeros((3, len(pipeline.class_names)), np.float32)
    scores[:, :2] = [[0.95, 0.01], [0.05, 0.01], [0.4, 0.3]]
    refined = pipeline.stages[0](scene, Detections(street.truth.boxes[:3], scores, pipeline.class_names))
    np.testing.assert_array_equal(refined.boxes[scene.rows], street.truth.boxes[[2]])


def test_hard_routing_leaves_one_hypothesis(street):
    detections = Pipeline.load(routing="hard")(street.image)
    assert len(detections)
    assert ((detections.probabilities > 0).sum(axis=1) == 1).all()


def test_duplicates_are_suppressed_by_their_final_label():
    corners = np.array([[0, 0, 10, 10], [0, 1, 10, 11], [0, 2, 10, 12]], np.float32)
    detections = Detections(corners, np.array([[0.7, 0.2], [0.8, 0.1], [0.1, 0.6]], np.float32), ("car", "Van"))

    def select(**options):
        return Selector(OutputOptions(**options), detections.class_names, 0.15)(detections).scores.tolist()

    assert select() == pytest.approx([0.8])
    assert select(multi_label=True) == pytest.approx([0.8, 0.6])
    assert select(iou=0.95) == pytest.approx([0.8, 0.7, 0.6])
    assert select(iou=0.95, classes="van") == pytest.approx([0.6])
    with pytest.raises(HierLightError, match="no boat"):
        select(classes="boat")


def test_a_walkers_second_class_and_upper_half_are_dropped_but_not_their_bicycle():
    corners = np.array([[0, 0, 10, 30], [0, 0, 10, 21], [0, 0, 10, 12], [0, 10, 10, 32]], np.float32)
    scores = np.array([[0.9, 0.3, 0], [0.2, 0.6, 0], [0.5, 0, 0], [0.01, 0, 0.4]], np.float32)
    detections = Detections(corners, scores, ("pedestrian", "people", "bicycle"))
    assert Selector(OutputOptions(), detections.class_names, 0.2)(detections).labels.tolist() == [0, 2]


def test_a_class_map_spreads_renames_and_keeps_the_unknown():
    class_map = ClassMap(("car", "pedestrian", "people"), rules="Person = pedestrian|people, 2=car")
    hypotheses = np.array([0, 1, 2, 2]), np.arange(4), np.array([0.5, 0.25, 0.75, 0.125])
    detections = class_map.detections(np.zeros((3, 4), np.float32), ["person", "2", "kite", "CAR"], *hypotheses)
    assert detections.class_names == ("car", "pedestrian", "people", "kite")
    assert detections.probabilities.tolist() == [[0, 0.5, 0.5, 0], [0.25, 0, 0, 0], [0.125, 0, 0, 0.75]]
    with pytest.raises(HierLightError, match="'person=human'"):
        ClassMap(("car",), rules="person=human")


def test_running_a_model_loads_no_torch_no_ros_and_no_telemetry():
    script = (
        "import sys, numpy, hierlight_core as h; h.Pipeline.load()(numpy.zeros((9, 9, 3), 'u1')); print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "hierlight_core.pipeline" in modules
    assert not {"torch", "ultralytics", "rclpy", "openvino_telemetry"} & set(modules)


def test_a_given_proposal_threshold_holds_while_runners_up_go_below_it(street):
    settings = {"cascade": False, "confidence": 0.001}
    assert Pipeline.load(**settings)(street.image).scores.min() < 0.2
    assert Pipeline.load(**settings, proposal_threshold=0.3)(street.image).scores.min() >= 0.3
    assert Pipeline.load(**settings, proposal_threshold=0.3, multi_label=True)(street.image).scores.min() < 0.2


def test_multi_label_is_opencvs_suppression_within_each_class():
    random, names = np.random.default_rng(0), tuple("abcde")
    sides = np.c_[random.uniform(0, 60, (150, 2)), random.uniform(15, 30, (150, 2))]
    found = Detections(boxes.from_xywh(sides), random.random((150, 5), np.float32), names)
    kept = Selector(OutputOptions(multi_label=True, hypotheses=5), names, 0.4)(found)
    for label, scores in enumerate(found.probabilities.T):
        rows = cv2.dnn.NMSBoxes(sides.tolist(), scores.tolist(), 0.4, 0.5)
        np.testing.assert_array_equal(kept.boxes[kept.labels == label], found.boxes[rows])
