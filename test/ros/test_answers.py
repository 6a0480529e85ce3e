"""Tracks, ground positions, markers and the radio link, through real nodes."""

import json
import time

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped, QuaternionStamped, TransformStamped
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, NavSatFix
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from hierlight_core import Detections, boxes
from hierlight_core.frames.scenery import drawn_ground
from hierlight_core.wire.cdr import Header
from hierlight_core.wire.detections import encode_detections

INFO = CameraInfo(width=2000, height=1000, k=[1000.0, 0, 999.5, 0, 1000, 499.5, 0, 0, 1])
CAR = Detections(np.array([[1490, 240, 1510, 260]], np.float32), np.array([[0.9]], np.float32), ("car",), np.array([7]))


def test_a_flight_puts_the_cars_where_they_are_and_keeps_to_the_radio_link(rig):
    rig.start("pipeline_node", source="flight", link_kbits=300)
    places, markers = rig.listen(Detection3DArray, "detections_3d"), rig.listen(MarkerArray, "markers")
    pictures = rig.listen(CompressedImage, "annotated/compressed")
    rig.wait(lambda: len(pictures) > 3 and any(len(array.markers) > 10 for array in markers))
    ground = drawn_ground()
    cars = boxes.centres(ground.objects.boxes) @ ground.to_world()[:2, :2].T + ground.to_world()[:2, 2]
    found = np.array([(d.bbox.center.position.x, d.bbox.center.position.y) for d in places[-1].detections])
    assert (places[-1].header.frame_id, len(found) > 10) == ("map", True)
    assert np.median(np.linalg.norm(found[:, None] - cars, axis=2).min(axis=1)) < 0.3
    assert {marker.ns for array in markers for marker in array.markers} == {"footprint", "objects", "labels"}
    first, last = (
        picture.header.stamp.sec + picture.header.stamp.nanosec / 1e9 for picture in (pictures[0], pictures[-1])
    )
    assert 8 * sum(len(picture.data) for picture in pictures[:-1]) < 300_000 * (last - first + 0.5)


def test_ids_hold_from_frame_to_frame_and_are_not_reused_after_a_respawn(rig, street):
    rig.start("detector_node", last=False)
    tracker, camera = rig.start("tracker_node", cascade=False), rig.node.create_publisher(Image, "image", 1)
    rig.listen()

    def ids(second):
        return [int(detection.id) for detection in rig.result_for(camera, street.image, second).detections]

    first = ids(1)
    assert ids(2) == first
    assert len(set(first)) == len(first) > 10
    tracker.kill()
    rig.start("tracker_node", cascade=False)
    assert min(ids(3)) > max(first)


def fly(rig, publish_pose, done):
    """Send a car at 15 m east and 30 m south of a camera that looks down from 60 m, heading east."""
    info, detections = (
        rig.node.create_publisher(CameraInfo, "camera_info", 1),
        rig.node.create_publisher(Detection2DArray, "detections", 10),
    )

    def step():
        header = Header.at(time.time_ns(), "eye")
        info.publish(INFO)
        publish_pose(header)
        detections.publish(encode_detections(header, CAR))

    rig.wait(done, meanwhile=step)


def stamped(kind, header, frame="map"):
    message = kind()
    message.header.stamp.sec, message.header.stamp.nanosec, message.header.frame_id = header.sec, header.nanosec, frame
    return message


def position(message):
    point = message.detections[0].results[0].pose.pose.position
    return point.x, point.y, point.z


def test_odometry_and_a_gimbal_give_positions_until_the_pose_goes_stale(rig):
    rig.start("locator_node", gimbal="heading")
    places = rig.listen(Detection3DArray, "detections_3d")
    odometry, gimbal = (
        rig.node.create_publisher(*pair, qos_profile_sensor_data)
        for pair in ((Odometry, "odometry"), (QuaternionStamped, "gimbal"))
    )

    def publish(header):
        body, attitude = stamped(Odometry, header), stamped(QuaternionStamped, header)
        body.pose.pose.position.z = 60.0
        body.pose.pose.orientation.x, body.pose.pose.orientation.w = np.sin(np.radians(10)), np.cos(np.radians(10))
        attitude.quaternion.y = attitude.quaternion.w = 0.5**0.5
        odometry.publish(body)
        gimbal.publish(attitude)

    fly(rig, publish, lambda: places and places[-1].detections)
    assert position(places[-1]) == pytest.approx((15, -30, 0), abs=1e-3)
    assert places[-1].detections[0].id == "7"
    fly(rig, lambda _: None, lambda: rig.status("locator", "no pose within") and not places[-1].detections)


def test_the_log_is_kept_with_no_subscriber_and_has_degrees_given_a_fix(rig, tmp_path):
    log = tmp_path / "finds.geojsonl"
    rig.start("locator_node", log_file=log)
    poses, fixes = (
        rig.node.create_publisher(*pair, qos_profile_sensor_data)
        for pair in ((PoseStamped, "pose"), (NavSatFix, "fix"))
    )

    def publish(header):
        pose, fix = stamped(PoseStamped, header), stamped(NavSatFix, header)
        pose.pose.position.x, pose.pose.position.z, fix.latitude, fix.longitude, fix.status.status = (
            5.0,
            60.0,
            45.0,
            7.0,
            0,
        )
        poses.publish(pose)
        fixes.publish(fix)

    fly(rig, publish, lambda: log.exists() and log.read_text())
    feature = json.loads(log.read_text())
    assert feature["properties"]["position"] == [20, -30, 0]
    assert feature["geometry"]["coordinates"] == pytest.approx([7 + 15 / 78_847, 45 - 30 / 111_132], abs=1e-7)


def test_tf_gives_the_pose(rig):
    tf2_ros = pytest.importorskip("tf2_ros", reason="tf2_ros is not installed; it comes with a ROS 2 installation")
    rig.start("locator_node")
    places, broadcaster = rig.listen(Detection3DArray, "detections_3d"), tf2_ros.TransformBroadcaster(rig.node)

    def publish(header):
        message = stamped(TransformStamped, header)
        message.child_frame_id, message.transform.translation.z = "eye", 60.0
        turn = message.transform.rotation
        turn.x, turn.y, turn.w = 0.5**0.5, -(0.5**0.5), 0.0  # optical x is south, y is west, z is down
        broadcaster.sendTransform(message)

    fly(rig, publish, lambda: places and places[-1].detections)
    assert position(places[-1]) == pytest.approx((15, -30, 0), abs=1e-3)
