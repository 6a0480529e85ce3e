"""Our packed messages against rclpy's own serialiser."""

import dataclasses

import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from rig import assert_same, image_message
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray, Detection3DArray

from hierlight_core import Detections, HierLightError, boxes
from hierlight_core.frames.encodings import ENCODINGS
from hierlight_core.geometry.ground import Places
from hierlight_core.wire.cdr import Header
from hierlight_core.wire.class_map import ClassMap
from hierlight_core.wire.detections import decode_detections, encode_detections, encode_places
from hierlight_core.wire.images import ImageMessage, encode_image

NAMES = ("car", "pedestrian", "van", "vélo", "awning-tricycle")


def random_detections(seed, count):
    random = np.random.default_rng(seed)
    probabilities = random.random((count, len(NAMES)), np.float32) * (random.random((count, len(NAMES))) < 0.4)
    return Detections(boxes.from_xywh(random.random((count, 4)) * 900), probabilities, NAMES)


@pytest.mark.parametrize("count", [0, 1, 2, 50])
@pytest.mark.parametrize("letters", range(9))  # every alignment of what follows the header
def test_rclpy_reads_our_detections_and_we_read_its(letters, count):
    header, detections = Header(-5, 7, "f" * letters), random_detections(letters, count)
    message = deserialize_message(encode_detections(header, detections), Detection2DArray)
    assert (message.header.stamp.sec, message.header.stamp.nanosec, message.header.frame_id) == header
    assert_same(message, detections)
    assert all(d.header == message.header and d.id == "" for d in message.detections)
    assert all(result.pose.pose.orientation.w == 1 for d in message.detections for result in d.results)

    for index, detection in enumerate(message.detections):
        detection.id = "7" * (index % 9)
    header_back, back = decode_detections(serialize_message(message), ClassMap(NAMES))
    assert header_back == header
    np.testing.assert_array_equal(back.boxes, detections.boxes)
    np.testing.assert_array_equal(back.probabilities, detections.probabilities)


@pytest.mark.parametrize("letters", range(4))
def test_rclpy_reads_our_images_and_we_read_its(letters):
    image = np.random.default_rng(0).integers(0, 255, (5, 7, 3), np.uint8)
    theirs = image_message(image, 3, "f" * letters)
    assert deserialize_message(encode_image(Header(3, 0, "f" * letters), image), Image) == theirs
    np.testing.assert_array_equal(ImageMessage(serialize_message(theirs)).pixels(), image)


@pytest.mark.parametrize("letters", range(9))
def test_track_ids_of_any_length_and_places_reach_rclpy(letters):
    header, ids = Header(1, 2, "f" * letters), np.array([0, *(10**power + 7 for power in range(14))])
    detections = dataclasses.replace(random_detections(letters, len(ids)), track_ids=ids)
    message = deserialize_message(encode_detections(header, detections), Detection2DArray)
    assert_same(message, detections)
    assert [d.id for d in message.detections] == ["", *map(str, ids[1:])]
    assert decode_detections(serialize_message(message), ClassMap(NAMES))[1].track_ids.tolist() == ids.tolist()

    random = np.random.default_rng(0)
    places = Places(np.array([2, 5, 9]), random.random((3, 3)), random.random((3, 3, 3)), random.random(3))
    message = deserialize_message(encode_places(header, detections, places), Detection3DArray)
    assert [d.id for d in message.detections] == ["17", "10007", "100000007"]
    for d, position, covariance, extent in zip(
        message.detections, places.positions, places.covariances, places.extents, strict=True
    ):
        assert (d.bbox.center.position.x, d.bbox.center.position.z, d.bbox.size.y) == (position[0], position[2], extent)
        for result in d.results:
            assert result.pose.pose == d.bbox.center
            np.testing.assert_array_equal(result.pose.covariance.reshape(6, 6)[:3, :3], covariance)


def test_a_damaged_message_is_an_error_with_a_cause():
    whole = encode_detections(Header(1, 2, "camera"), random_detections(0, 3))
    for length in range(0, len(whole) - 4, 13):
        with pytest.raises(HierLightError, match="ends in the middle"):
            decode_detections(whole[:length], ClassMap(NAMES))


@pytest.mark.parametrize(
    "encoding", ["rgb8", "bgr8", "rgba8", "bgra8", "mono8", "yuv422", "yuv422_yuy2", "bayer_rggb8", "bayer_gbrg8"]
)
def test_we_agree_with_cv_bridge(encoding):
    bridge = pytest.importorskip("cv_bridge", reason="cv_bridge is not installed; it comes with a ROS 2 installation")
    try:
        bridge.CvBridge().encoding_to_cvtype2(encoding)
    except bridge.CvBridgeError:
        pytest.skip(f"this cv_bridge lacks {encoding}")
    step = 8 * ENCODINGS[encoding][0]
    message = Image(height=6, width=8, encoding=encoding, step=step, data=np.random.default_rng(0).bytes(6 * step))
    np.testing.assert_array_equal(
        ImageMessage(serialize_message(message)).pixels(), bridge.CvBridge().imgmsg_to_cv2(message, "bgr8")
    )
