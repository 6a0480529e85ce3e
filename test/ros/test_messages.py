"""Our packed messages against rclpy's own serialiser."""

import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from rig import assert_same, image_message
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from hierlight_core import Detections, HierLightError, boxes
from hierlight_core.wire.cdr import Header
from hierlight_core.wire.class_map import ClassMap
from hierlight_core.wire.detections import decode_detections, encode_detections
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


def test_a_damaged_message_is_an_error_with_a_cause():
    whole = encode_detections(Header(1, 2, "camera"), random_detections(0, 3))
    for length in range(0, len(whole) - 4, 13):
        with pytest.raises(HierLightError, match="ends in the middle"):
            decode_detections(whole[:length], ClassMap(NAMES))
