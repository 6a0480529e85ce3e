import contextlib
import io
import json
from pathlib import Path

import numpy as np
import pytest
from support import VAL, needs_data

from hierlight_core import Detections, HierLightError, Pipeline, boxes
from hierlight_core.datasets import Dataset, Sample, read_dataset
from hierlight_core.evaluation.assessment import assess
from hierlight_core.evaluation.entrants import Entrant
from hierlight_core.evaluation.matching import Tally, confusion, f1_gain_interval, threshold_index
from hierlight_core.evaluation.precision import average_precision
from hierlight_core.evaluation.results import encode_results
from hierlight_core.frames.frame import Frame
from hierlight_core.frames.images import read_image
from hierlight_core.options import ScoringOptions

NAMES = ("car", "van", "absent")
A, B, C = [0, 0, 10, 10], [20, 0, 30, 10], [100, 0, 200, 10]


def corners(rows):
    return np.array(rows, np.float32).reshape(-1, 4)


def labelled(rows, labels, ignored=(), images=1):
    return Dataset(NAMES, (Sample(Path("a.jpg"), corners(rows), np.array(labels), corners(ignored), "a"),) * images)


def found(rows, labels, scores):
    return Detections.from_labels(corners(rows), np.array(labels, int), np.array(scores), NAMES)


def test_ap_is_a_plain_mean_over_the_classes_that_have_labels():
    score = average_precision(labelled([A, B], [0, 1]), [found([A, C, B], [0, 1, 1], [0.9, 0.8, 0.7])])
    assert score.ap50 == pytest.approx((1 + 0.5) / 2)
    assert list(score.classes) == ["car", "van"]


def test_no_detections_score_zero():
    assert average_precision(labelled([A], [0]), [found([], [], [])]).ap50 == 0


@pytest.mark.parametrize(("covered", "ap50"), [(49, 0.5), (51, 1)])
def test_a_detection_half_inside_an_ignored_region_does_not_count(covered, ap50):
    dataset = labelled([A], [0], ignored=[[100, 0, 100 + covered, 10]])
    assert average_precision(dataset, [found([C, A], [0, 0], [0.9, 0.5])]).ap50 == pytest.approx(ap50)


@pytest.mark.parametrize(("others", "ap50"), [(499, 1), (500, 0)])
def test_only_an_images_best_500_count(others, ap50):
    detections = found([A] + [C] * others, [0] + [1] * others, [0.1] + [0.9] * others)
    assert average_precision(labelled([A], [0]), [detections]).ap50 == pytest.approx(ap50)


def test_f1_and_confusion_count_a_duplicate_as_false():
    dataset, results = labelled([A, B, C], [0, 1, 1]), [found([A, A, B, C], [0, 0, 0, 1], [0.9, 0.8, 0.7, 0.2])]
    precision, recall, f1 = (curve[threshold_index(0.5)] for curve in Tally.of(dataset, results).macro())
    assert (precision, recall, f1) == pytest.approx(((1 / 3 + 0) / 2, (1 + 0) / 2, (0.5 + 0) / 2))
    assert confusion(dataset, results, 0.5).tolist() == [[1, 0, 0, 0], [1, 0, 0, 1], [0, 0, 0, 0], [1, 0, 0, 0]]


def test_the_default_threshold_drops_boxes_that_are_wrong_half_the_time_unless_there_are_no_better():
    dataset, doubtful = labelled([A, B], [0, 0], images=4), found([B, C], [0, 0], [0.3, 0.3])
    sure = found([A, B], [0, 0], [0.8, 0.8])
    mixed = Tally.of(dataset, [sure, sure, found([A, B, C], [0, 0, 0], [0.8, 0.3, 0.3]), doubtful])
    assert mixed.best_threshold() < 0.3 < mixed.default_threshold() < 0.8
    assert Tally.of(dataset, [doubtful] * 4).default_threshold() < 0.3


def test_the_bootstrap_interval_holds_the_gain_and_widens_by_clip():
    dataset, hit, miss = labelled([A], [0], images=40), found([A], [0], [0.9]), found([B], [0], [0.9])
    ours, theirs = (Tally.of(dataset, results) for results in ([hit] * 40, [hit] * 20 + [miss] * 20))
    low, high = f1_gain_interval((ours, 0.5), (theirs, 0.5), [str(image) for image in range(40)])
    assert (low, high) == pytest.approx((0.5 - 0.155, 0.5 + 0.155), abs=0.03)  # 1.96 binomial standard errors
    assert f1_gain_interval((ours, 0.5), (theirs, 0.5), [str(image // 10) for image in range(40)])[0] < low


@needs_data
def test_our_figure_matches_pycocotools_on_real_predictions():
    coco, cocoeval = pytest.importorskip("pycocotools.coco"), pytest.importorskip("pycocotools.cocoeval")
    whole = read_dataset(VAL, "val")
    dataset = Dataset(whole.class_names, tuple(sample for sample in whole.samples if not len(sample.ignored)))
    pipeline = Pipeline.load(confidence=0.001, max_detections=500)
    results = [pipeline(read_image(sample.path)) for sample in dataset.samples]

    truth = coco.COCO()
    rows = [
        {"image_id": image, "category_id": label + 1, "bbox": box, "area": box[2] * box[3], "iscrowd": 0}
        for image, sample in enumerate(dataset.samples)
        for box, label in zip(boxes.to_xywh(sample.boxes).tolist(), sample.labels.tolist(), strict=True)
    ]
    truth.dataset = {
        "info": {},
        "images": [{"id": image} for image in range(len(results))],
        "categories": [{"id": label} for label in range(1, 11)],
        "annotations": [row | {"id": number} for number, row in enumerate(rows, 1)],
    }
    with contextlib.redirect_stdout(io.StringIO()):
        truth.createIndex()
        reference = cocoeval.COCOeval(
            truth,
            truth.loadRes(json.loads("".join(encode_results((Frame(None, n), r) for n, r in enumerate(results))))),
            "bbox",
        )
        reference.params.maxDets = [500]
        reference.evaluate()
        reference.accumulate()
    curves = np.ma.masked_less(reference.eval["precision"][..., 0, 0], 0)
    score = average_precision(dataset, results)
    assert score.ap50 > 0.2
    assert (score.ap50, score.ap) == pytest.approx((curves[0].mean(), curves.mean()), abs=0.001)


def test_visdrones_protocol_weights_classes_by_their_images_and_takes_the_first_rows():
    dataset = Dataset(NAMES, labelled([A], [0], images=2).samples + labelled([A, B], [0, 1]).samples)
    results = [found([A], [0], [0.9])] * 3
    assert average_precision(dataset, results).ap50 == pytest.approx(1 / 2)
    assert average_precision(dataset, results, "visdrone").ap50 == pytest.approx(3 / 4)
    late = [found([C] * 500 + [A], [1] * 500 + [0], [0.1] * 500 + [0.9])]
    assert [
        average_precision(labelled([A], [0]), late, protocol).ap50 for protocol in ("coco", "visdrone")
    ] == pytest.approx([1, 0])
    third = average_precision(labelled([A, B, C], [0, 0, 0]), results[:1], "visdrone").ap50
    assert third == pytest.approx(1 / 3, abs=2e-4)  # the whole area, where COCO's 101 points give 34 / 101


def test_each_size_has_its_own_ap():
    score = average_precision(labelled([A, [0, 50, 100, 150]], [0, 0]), [found([A], [0], [0.9])], by_size=True)
    assert {size: round(row["ap50"], 6) for size, row in score.sizes.items()} == {"small": 1, "large": 0}


def test_classes_match_by_name_many_to_one_and_the_unmatched_are_listed():
    theirs = ("Vehicle", "kite")
    entrant = Entrant(
        "theirs", [Detections.from_labels(corners([A, B, C]), np.array([0, 0, 1]), 0.9, theirs)], class_names=theirs
    )
    dataset = labelled([A, B, C], [0, 1, 2])
    plain = assess(dataset, [entrant], ScoringOptions(rename="car=vehicle, VAN = vehicle")).plain()
    assert plain["classes"] == {"vehicle": pytest.approx({"ap50": 1, "ap": 1, "labels": 2})}
    assert (plain["unmatched"], plain["unscored"]) == (["kite"], ["absent"])
    with pytest.raises(HierLightError, match="see --rename"):
        assess(dataset, [entrant], ScoringOptions())
