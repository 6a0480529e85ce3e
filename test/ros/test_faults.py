"""What goes wrong in flight, done to real node processes."""

import array
import contextlib
import http.server
import itertools
import signal
import subprocess
import sys
import threading
import time

import cv2
import numpy as np
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.qos import qos_profile_sensor_data
from rig import Rig, assert_same, image_message
from sensor_msgs.msg import CompressedImage, Image
from support import Stream

from hierlight_core import Pipeline
from hierlight_core.model import Model
from hierlight_ros.transport import sockets_hold_a_frame

QUICK = {"size": 320, "track": False}


def values(status):
    return {pair.key: float(pair.value) for pair in status.values}


def test_each_malformed_frame_is_dropped_named_and_counted(rig, street):
    rig.start("pipeline_node", **QUICK)
    rig.listen()
    camera, small = rig.node.create_publisher(Image, "image", 1), street.image[:90, :160]
    faults = {"step is 9": {"step": 9}, "0×0": {"width": 0, "height": 0}, "unknown encoding": {"encoding": "h264"}}
    faults |= {"short buffer": {"height": 91}, "over the limit": {"width": 10_000, "height": 10_000}}
    rig.result_for(camera, small, 1)
    for count, (cause, fields) in enumerate(faults.items(), 1):
        message = image_message(small, 99)
        for name, value in fields.items():
            setattr(message, name, value)
        rig.idle(0.2)
        camera.publish(message)
        assert values(rig.wait(lambda: rig.status("detector", cause)))["faults"] == count  # noqa: B023
        rig.result_for(camera, small, count + 1)

    rig.node.destroy_publisher(camera)
    compressed, jpeg = (
        rig.node.create_publisher(CompressedImage, "image/compressed", 1),
        cv2.imencode(".jpg", small)[1].tobytes(),
    )
    cut, whole = (CompressedImage(format="png", data=array.array("B", content)) for content in (jpeg[:900], jpeg))
    rig.wait(lambda: rig.status("detector", "truncated"), meanwhile=lambda: compressed.publish(cut))
    rig.wait(lambda: rig.received["detections"][-1].header.stamp.sec == 0, meanwhile=lambda: compressed.publish(whole))
    assert 99 not in [result.header.stamp.sec for result in rig.received["detections"]]


@pytest.mark.parametrize("first", ["camera", "graph"])
@pytest.mark.parametrize("qos", [1, qos_profile_sensor_data], ids=["reliable", "best effort"])
def test_a_1080p_camera_with_no_profile_loses_few_frames_and_may_change_size_and_stamps(rig, street, qos, first):
    if qos != 1 and not sockets_hold_a_frame():
        pytest.skip("net.core.rmem_max is below 4 MB")
    large = cv2.resize(street.image, (1920, 1080))
    results = rig.listen()
    rig.start("pipeline_node", size=640, use_sim_time=True)
    if first == "graph":
        rig.wait(lambda: rig.node.count_subscribers(f"{rig.namespace}/image"))
    camera = rig.node.create_publisher(Image, "image", qos)
    for image, second in [(large, 500), (street.image[:480, :400], 501), (large, 3), (street.image, 0)]:
        found = rig.result_for(camera, image, second).detections
        assert found
        assert all(detection.id and detection.bbox.center.position.x < image.shape[1] for detection in found)
    for second in range(10, 20):  # each is sent once
        camera.publish(image_message(large, second))
        deadline = time.monotonic() + 1
        rig.wait(lambda: results[-1].header.stamp.sec == second or time.monotonic() > deadline)  # noqa: B023
    assert sum(10 <= result.header.stamp.sec < 20 for result in results) >= 9
    assert "Error" not in rig.log


def test_a_black_hot_thermal_image_is_read_as_its_white_hot_twin(rig, street):
    rig.start("detector_node", black_hot=True)
    results, grey = rig.listen(), cv2.cvtColor(street.image, cv2.COLOR_BGR2GRAY)
    grey[:4], grey[-4:] = 0, 255
    counts = (8310 - 2 * grey.astype(int)).astype(">u2")
    message = Image(
        height=720, width=1280, encoding="mono16", is_bigendian=1, step=2560, data=array.array("B", counts.tobytes())
    )
    camera = rig.node.create_publisher(Image, "image", 1)
    rig.wait(lambda: results, meanwhile=lambda: camera.publish(message))
    assert results[0].detections
    assert_same(results[0], Pipeline.load(cascade=False)(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)))


def test_results_stay_fresh_under_a_camera_ten_times_too_fast(rig, street):
    rig.start("pipeline_node", model="visdrone-n", size=1920, track=False)
    results, camera = rig.listen(), rig.node.create_publisher(Image, "image", 1)
    message, lags = image_message(street.image[:180, :320], 0), []
    rig.result_for(camera, street.image[:180, :320], 1)
    for number in itertools.count(2):  # a stamp is the frame's number, so ages are counted in frames, not timed
        message.header.stamp.sec, seen = number, len(results)
        camera.publish(message)
        rig.idle(0.004)
        lags += [number - result.header.stamp.sec for result in results[seen:]]
        if len(lags) >= 24:
            break
    per_inference = np.median(np.diff([result.header.stamp.sec for result in results[-20:]]))
    assert per_inference >= 5
    assert max(np.median(lags[4:14]), np.median(lags[14:])) < 2 * per_inference


def test_a_frozen_subscriber_does_not_stall_detection(rig, street, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), street.image)
    rig.start("pipeline_node", source=tmp_path, rate=20, **QUICK)
    script = f"""
import rclpy, sensor_msgs.msg as images, vision_msgs.msg as vision
rclpy.init()
node, heard = rclpy.create_node("viewer", namespace="{rig.namespace}"), set()
for kind, topic in (images.Image, "image"), (images.Image, "annotated"), (vision.Detection2DArray, "detections"):
    node.create_subscription(kind, topic, lambda _, topic=topic: heard.add(topic), 10)
while len(heard) < 3:
    rclpy.spin_once(node)
print("listening", flush=True)
rclpy.spin(node)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as viewer:
        try:
            assert viewer.stdout.readline()
            viewer.send_signal(signal.SIGSTOP)
            results = rig.listen()
            rig.wait(lambda: len(results) > 100, seconds=18)  # before DDS gives the viewer up, at 20 s
        finally:
            viewer.kill()


def test_the_graph_recovers_when_a_killed_stage_returns(rig, street):
    pipeline = Pipeline.load(size=640)
    rig.start("detector_node", last=False, size=640)
    stages, camera = rig.start_stages(pipeline.model.depth), rig.node.create_publisher(Image, "image", 1)
    rig.listen()
    rig.result_for(camera, street.image, 1)
    stages[1].kill()
    rig.start("stage_node", "-r", "__node:=stage_2", level=2)
    rig.result_for(camera, street.image, 2)
    assert_same(rig.result_for(camera, street.image[::-1], 3), pipeline(street.image[::-1]))


def test_a_stream_that_ends_is_reported_and_reopened(rig):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Stream) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        rig.start("pipeline_node", source=f"http://127.0.0.1:{server.server_port}/", **QUICK)
        results = rig.listen()
        rig.wait(lambda: rig.status("camera", "reopening"))
        results.clear()
        rig.wait(lambda: len(results) > 10)
        server.shutdown()


def test_silence_shows_within_two_seconds(rig, street):
    rig.start("detector_node", size=320)
    rig.listen()
    camera = rig.node.create_publisher(Image, "image", 1)
    rig.result_for(camera, street.image[:90, :160], 1)
    rig.idle(0.3)
    camera.publish(image_message(street.image[:90, :160], 2))
    last = time.time()
    rig.idle(0.3)
    rig.received["/diagnostics"].clear()
    rig.wait(lambda: rig.status("detector", f"nothing on {rig.namespace}/image"))
    stamp = rig.received["/diagnostics"][-1].header.stamp
    assert stamp.sec + stamp.nanosec / 1e9 - last < 2


def test_nan_from_the_model_is_an_error_and_no_empty_scene(rig, street, tmp_path):
    onnx, model = pytest.importorskip("onnx"), Model.open("visdrone-n")
    graph = onnx.load_from_string(model.file("cascade-node-0.onnx"))
    graph.graph.initializer[0].raw_data = b"\xff" * len(graph.graph.initializer[0].raw_data)
    model.changed({"cascade-node-0.onnx": graph.SerializeToString()}).save(tmp_path / "model")
    rig.start("pipeline_node", model=tmp_path / "model", backend="onnxruntime", size=640)
    results, camera, frame = rig.listen(), rig.node.create_publisher(Image, "image", 1), image_message(street.image, 1)
    status = rig.wait(lambda: rig.status("stage_1", "not finite"), meanwhile=lambda: camera.publish(frame))
    assert (status.level, results) == (status.ERROR, [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_busy_graph_cleanly_also_with_a_read_only_home(rig, monkeypatch, number):
    monkeypatch.setenv("HOME", "/proc/no-home")
    for name in ("ROS_HOME", "ROS_LOG_DIR"):
        monkeypatch.delenv(name, raising=False)
    process = rig.start("pipeline_node", source="flight")
    rig.wait(lambda pictures=rig.listen(Image, "annotated"): pictures)  # noqa: B008
    process.send_signal(number)
    assert process.wait(2) == 0


def test_a_signal_ends_a_graph_that_has_an_inactive_node_in_its_middle(rig):
    process, results = rig.start("pipeline_node", source="flight", size=320), rig.listen()
    rig.wait(lambda: results)
    assert rig.call(ChangeState, "stage_3/change_state", transition=Transition(label="deactivate")).success
    rig.idle(0.5)
    process.terminate()
    assert process.wait(2) == 0


def test_two_pipelines_in_different_namespaces_keep_to_their_own_frames(rig, street):
    with contextlib.closing(Rig()) as other:
        sides = [(rig, street.image, 1), (other, np.full_like(street.image, 114), 2)]
        for side, _, _ in sides:
            side.start("pipeline_node", size=640)
            side.listen()
        cameras = [side.node.create_publisher(Image, "image", 1) for side, _, _ in sides]
        found = [
            side.result_for(camera, image, second) for (side, image, second), camera in zip(sides, cameras, strict=True)
        ]
        assert [bool(result.detections) for result in found] == [True, False]
        for side, _, second in sides:
            side.idle(0.3)
            assert {result.header.stamp.sec for result in side.received["detections"]} == {second}
