"""The nodes as real processes, driven from this one."""

import array
import itertools
import re
import signal
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rig import assert_same, corners, image_message
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from support import ROOT, VAL, needs_data
from vision_msgs.msg import LabelInfo

from hierlight_core import Pipeline, boxes
from hierlight_core.datasets import read_dataset
from hierlight_core.frames.images import read_image

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
CALIBRATION = """
image_width: 2560
image_height: 1440
camera_matrix: {rows: 3, cols: 3, data: [2000, 0, 1279.5, 0, 2000, 719.5, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.1, 0, 0, 0, 0]}
"""


@needs_data
def test_a_real_image_comes_back_as_boxes_names_and_its_header(rig, pipeline):
    sample = max(read_dataset(VAL, "val").samples, key=lambda sample: (sample.labels == 3).sum())
    rig.start("pipeline_node")
    rig.listen()
    result = rig.result_for(rig.node.create_publisher(Image, "image", 1), read_image(sample.path), second=1234)
    assert (result.header.stamp.nanosec, result.header.frame_id) == (0, "camera")
    cars = corners(result)[[detection.results[0].hypothesis.class_id == "car" for detection in result.detections]]
    assert (boxes.iou(sample.boxes[sample.labels == 3], cars).max(axis=1) >= 0.5).mean() > 0.5
    assert_same(result, pipeline(read_image(sample.path)))


def test_the_detector_alone_follows_any_camera_and_survives_bad_frames(rig, street):
    rig.start("detector_node", "-r", "image:=cam/image_raw")
    results, alone = rig.listen(), Pipeline.load(cascade=False)
    rig.wait(lambda: rig.status("detector", f"nothing on {rig.namespace}/cam/image_raw"))

    best_effort = rig.node.create_publisher(Image, "cam/image_raw", qos_profile_sensor_data)
    small = np.ascontiguousarray(street.image[:240, :320])
    assert_same(rig.result_for(best_effort, small, 1), alone(small))
    broken = image_message(small, 2)
    broken.height += 1
    rig.wait(lambda: rig.status("detector", "short buffer"), meanwhile=lambda: best_effort.publish(broken))
    assert rig.result_for(best_effort, np.full_like(small, 114), 3).detections == []
    assert 2 not in [result.header.stamp.sec for result in results]
    assert rig.log.count("short buffer") == 1

    rig.node.destroy_publisher(best_effort)
    compressed = rig.node.create_publisher(CompressedImage, "cam/image_raw/compressed", 1)
    message = CompressedImage(format="anything", data=array.array("B", cv2.imencode(".png", street.image)[1].tobytes()))
    rig.wait(lambda: results[-1].header.stamp.sec == 0, meanwhile=lambda: compressed.publish(message))
    assert_same(results[-1], alone(street.image))


def test_the_camera_publishes_its_file_with_calibration_and_an_earlier_stamp(rig, street, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), street.image)
    (tmp_path / "camera.yaml").write_text(CALIBRATION)
    rig.start("camera_node", source=tmp_path, calibration=tmp_path / "camera.yaml", frame_id="eye", capture_latency=5)
    images, infos = rig.listen(Image, "image"), rig.listen(CameraInfo, "camera_info")
    rig.wait(lambda: len(images) > 2 and infos and images[-1].header in [info.header for info in infos])
    assert bytes(images[-1].data) == street.image.tobytes()
    assert 5 <= time.time() - images[-1].header.stamp.sec < 9
    assert (infos[-1].header.frame_id, infos[-1].width, infos[-1].d[0]) == ("eye", 1280, -0.1)
    assert infos[-1].k.tolist() == [1000, 0, 639.5, 0, 1000, 359.5, 0, 0, 1]


def test_the_shipped_parameter_file_runs_a_source_to_annotated_frames(rig, street, pipeline, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), street.image)
    text = (ROOT / "config" / "hierlight.yaml").read_text().replace('source: ""', f"source: {tmp_path}/a.png")
    (tmp_path / "p.yaml").write_text(text)
    process = rig.start("pipeline_node", "--params-file", tmp_path / "p.yaml")
    pictures, labels = rig.listen(Image, "annotated"), rig.listen(LabelInfo, "label_info", LATCHED)
    rig.wait(lambda: pictures and labels)
    assert tuple(entry.class_name for entry in labels[0].class_map) == pipeline.class_names
    changed = (np.frombuffer(pictures[0].data, np.uint8).reshape(street.image.shape) != street.image).any(axis=2)
    x1, y1, _, y2 = pipeline(street.image).boxes[0].round().astype(int)
    assert changed[y1:y2, x1].all()
    assert changed.mean() < 0.2

    process.send_signal(signal.SIGINT)
    assert process.wait(10) == 0


def test_lifecycle_and_run_time_parameters(rig, street):
    rig.start("pipeline_node", cascade=False, track=False, autostart=False)
    results, camera, seconds = rig.listen(), rig.node.create_publisher(Image, "image", 1), itertools.count(1)

    def go(*steps):
        changes = (Transition(label=step) for step in steps)
        return all(rig.call(ChangeState, "detector/change_state", transition=change).success for change in changes)

    def count():
        return len(rig.result_for(camera, street.image, next(seconds)).detections)

    assert rig.set("detector", "model", "nowhere").successful
    assert not go("configure")
    assert rig.set("detector", "model", "visdrone-n").successful
    assert go("configure", "cleanup", "configure", "activate")
    assert count() > 10
    for name, value, reason in [
        ("confidence", 2.0, "from 0 to 1"),
        ("classes", "boat", "no boat"),
        ("size", 640, "unconfigured"),
    ]:
        outcome = rig.set("detector", name, value)
        assert not outcome.successful
        assert reason in outcome.reason
    assert count() > 10
    assert rig.set("detector", "confidence", 1).successful
    assert count() == 0

    assert go("deactivate")
    rig.idle(0.3)
    results.clear()
    camera.publish(image_message(street.image, 99))
    rig.idle(0.5)
    assert not results
    assert rig.set("detector", "confidence", "auto").successful
    assert go("activate")
    assert count() > 10
    assert go("shutdown")


def test_a_threshold_set_on_any_composed_node_reaches_the_result(rig, street):
    rig.start("pipeline_node")
    rig.listen()
    camera = rig.node.create_publisher(Image, "image", 1)
    assert rig.result_for(camera, street.image, 1).detections
    assert rig.set("detector", "confidence", 0.005).successful
    other = np.ascontiguousarray(street.image[::-1, ::-1])  # after a cut, the tracker holds nothing back
    assert_same(rig.result_for(camera, other, 2), Pipeline.load(confidence=0.005)(other))


@pytest.mark.parametrize(
    ("executable", "parameters", "cause"),
    [
        ("pipeline_node", {"source": "nowhere.mp4"}, "nowhere.mp4: no such file"),
        ("camera_node", {"source": __file__}, "not an image or a video"),
        ("detector_node", {"model": "nowhere"}, "nowhere: no such model"),
        ("stage_node", {"level": 9}, "no level 9"),
    ],
)
def test_a_node_that_cannot_start_says_why_in_one_line(rig, executable, parameters, cause):
    assert rig.start(executable, **parameters).wait(60) == 2
    (line,) = rig.log.splitlines()
    assert cause in line


def test_the_demo_flies_prints_its_figures_and_writes_a_video(tmp_path):
    result = subprocess.run(
        [sys.executable, "-m", "hierlight_ros.demo"], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0, result.stderr
    assert "frames/s" in result.stdout
    assert "ms median" in result.stdout
    assert cv2.VideoCapture(str(tmp_path / "demo-output" / "demo-1.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) > 5
    assert cv2.imread(str(tmp_path / "demo-output" / "demo-1.jpg")).shape == (720, 1280 + 720, 3)
    assert int(re.search(r"ground +(\d+) objects", result.stdout)[1]) > 15
