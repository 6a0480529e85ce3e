import json

import numpy as np
import pytest
from support import DATA, VAL, needs_data, run, street_frames

from hierlight_core import Detections, Pipeline, boxes
from hierlight_core.datasets import read_dataset
from hierlight_core.evaluation.identities import idf1
from hierlight_core.frames.flight import Flight, FlightPlan, labelled_ground
from hierlight_core.inference.selection import Selector
from hierlight_core.options import OutputOptions, TrackerOptions
from hierlight_core.tracking.tracker import Tracker

NAMES = ("car", "van")


def new_tracker():
    return Tracker(Selector(OutputOptions(iou=1.0), NAMES, 0.5), TrackerOptions())


def one(x, car=0.9, van=0.0):
    return Detections(np.array([[x, 0, x + 20, 20]], np.float32), np.array([[car, van]], np.float32), NAMES)


def ids(steps):
    tracker = new_tracker()
    return [tracker(None, found, seconds).track_ids.tolist() for seconds, found in steps]


def test_a_moving_object_is_found_again_across_dropped_frames():
    assert ids([(t, one(60 * t)) for t in (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 1.6)]) == [[1]] * 8


def test_a_weak_detection_keeps_a_track_alive_but_starts_none():
    assert ids([(0, one(0)), (1, one(0)), *((t, one(0, 0.3)) for t in range(2, 7)), (7, one(0))]) == [[1]] * 2 + [
        []
    ] * 5 + [[1]]
    assert ids([(0, one(0)), (1, one(0)), *((t, one(0, 0.1)) for t in range(2, 7)), (7, one(0))])[-1] == [2]


def test_a_jump_back_starts_new_tracks_with_new_ids():
    assert ids([(5, one(0)), (6, one(0)), (1, one(0)), (2, one(0))]) == [[1], [1], [2], [2]]


@pytest.mark.parametrize("stamp", [None, 7.0])
def test_missing_or_frozen_stamps_fall_back_to_arrival(stamp):
    assert ids([(stamp, one(x)) for x in (0, 1, 2, 3)]) == [[1]] * 4


def test_one_doubtful_frame_does_not_flip_the_class():
    tracker = new_tracker()
    results = [tracker(None, one(0, *scores), t) for t, scores in enumerate([(0.8, 0.1), (0.8, 0.1), (0.3, 0.6)])]
    assert (results[-1].labels.tolist(), results[-1].scores.tolist()) == ([0], [pytest.approx(0.6)])


def test_a_barely_confident_newcomer_is_reported_from_its_second_sighting(street):
    tracker, steps = new_tracker(), [one(0)[:0], one(0, 0.6), one(0, 0.6), one(200, 0.8)]
    assert [len(tracker(street.image, found, t / 10)) for t, found in enumerate(steps)] == [0, 0, 1, 1]


@pytest.mark.parametrize(("every", "expected"), [(1, 2), (2, 1)])
def test_a_weaker_box_on_a_track_is_reported_only_if_it_is_steady(street, every, expected):
    tracker = new_tracker()
    both = Detections(np.float32([[0, 0, 20, 20], [0, 0, 20, 12]]), np.float32([[0.9, 0], [0, 0.6]]), NAMES)
    counts = [len(tracker(street.image, both[: 1 + (t % every == 0)], t / 10)) for t in range(1, 21)]
    assert counts[-1] == expected


def test_a_weak_box_of_a_part_does_not_drag_the_track_off_its_object():
    steps = [(t / 10, one(100)) for t in range(5)] + [(0.5, one(116, 0.26)), (1.5, one(100))]
    assert ids(steps)[-1] == [1]


def test_unrelated_frames_get_what_they_would_get_untracked(pipeline, street):
    tracking, images = Pipeline.load(track=True), [street.image, street.image[::-1, ::-1], street.image[:, ::-1]]
    for second, image in enumerate(images):
        np.testing.assert_allclose(tracking(image, second).probabilities, pipeline(image).probabilities, atol=1e-6)


@needs_data
@pytest.mark.parametrize("every", [1, 3])
@pytest.mark.parametrize("index", [0, 40, 80])
def test_true_boxes_keep_their_identity_through_a_turning_climb(index, every):
    pytest.importorskip("motmetrics")
    ground = labelled_ground(read_dataset(VAL, "val").samples[index].path)
    flight, tracker = Flight(ground, FlightPlan(seconds=4, altitude=60, speed=10, yaw_rate=20, climb=1)), new_tracker()
    frames = map(flight.frame, range(0, flight.length, every))
    assert idf1((frame.truth, tracker(frame.image, frame.truth, frame.seconds)) for frame in frames) >= 0.9


@needs_data
def test_the_walker_is_found_with_little_else_keeps_his_id_and_is_counted(tmp_path, capsys):
    assert run(capsys, "detect", DATA / "video" / "person12_1.mp4", "--out", tmp_path / "r.json")[0] == 0
    truth = boxes.from_xywh(np.loadtxt(DATA / "video" / "person12_1.txt", delimiter=","))
    rows = json.loads((tmp_path / "r.json").read_text())
    hits = [
        row
        for row in rows
        if boxes.iou(boxes.from_xywh(np.array([row["bbox"]])), truth[[row["image_id"]]])[0, 0] >= 0.5
    ]
    found = len({row["image_id"] for row in hits})
    assert found >= 0.8 * len(truth)
    assert len(rows) - found < len(truth)
    assert len({row["track_id"] for row in hits}) == 1
    census = json.loads((tmp_path / "r.tracks.json").read_text())
    assert hits[0]["track_id"] in [track["track_id"] for track in census["tracks"]]
    assert sum(census["totals"].values()) == len(census["tracks"])


def test_the_camera_turning_does_not_make_new_tracks():
    tracker, frames = new_tracker(), street_frames(*range(0, 80, 8))
    pairs = {
        pair
        for f in frames
        for pair in zip(f.truth.track_ids, tracker(f.image, f.truth, f.seconds).track_ids, strict=True)
    }
    assert len(pairs) == len({truth for truth, _ in pairs}) > 20
