"""Boxes, suppression, the letterbox, crops and the camera model."""

import cv2
import numpy as np
import pytest

from hierlight_core import boxes
from hierlight_core.geometry.camera import Intrinsics
from hierlight_core.inference.crops import cut_crops
from hierlight_core.inference.letterbox import input_shape, letterbox
from hierlight_core.inference.suppression import survivors
from hierlight_core.model import CropShape


def random_boxes(random, count, extent=100):
    return boxes.from_xywh(np.c_[random.integers(0, extent, (count, 2)), random.integers(1, 40, (count, 2))])


@pytest.mark.parametrize("seed", range(10))
def test_share_inside_overlapping_regions_matches_counting_pixels(seed):
    random = np.random.default_rng(seed)
    corners, regions = random_boxes(random, 30), random_boxes(random, seed * 2)
    mask = np.zeros((140, 140))
    for x1, y1, x2, y2 in regions.astype(int):
        mask[y1:y2, x1:x2] = 1
    expected = [mask[y1:y2, x1:x2].mean() for x1, y1, x2, y2 in corners.astype(int)]
    np.testing.assert_allclose(boxes.share_inside(corners, regions), expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_suppression_keeps_what_opencv_keeps(seed):
    random = np.random.default_rng(seed)
    corners, threshold = random_boxes(random, 600), random.uniform(0.1, 0.8)
    expected = cv2.dnn.NMSBoxes(boxes.to_xywh(corners).tolist(), np.linspace(1, 0.1, 600).tolist(), 0, threshold)
    assert np.flatnonzero(survivors(corners, np.zeros(600), threshold, threshold)).tolist() == sorted(
        np.ravel(expected)
    )


def test_boxes_of_different_classes_have_their_own_threshold():
    corners = np.array([[0, 0, 10, 10], [0, 0, 10, 7], [0, 0, 10, 9], [0, 0, 10, 6]], np.float32)
    assert survivors(corners, np.array([0, 1, 2, 0]), 0.5, 0.8).tolist() == [True, True, False, False]


@pytest.mark.parametrize(
    ("frame", "shape"),
    [
        ((1080, 1920), (384, 640)),
        ((1920, 1080), (640, 384)),
        ((480, 640), (480, 640)),
        ((1, 9000), (384, 640)),
        ((7, 7), (640, 640)),
    ],
)
def test_a_frame_gets_the_smallest_shape_that_holds_it(frame, shape):
    assert input_shape(*frame, 640) == shape


@pytest.mark.parametrize("frame", [(1080, 1920), (2160, 3840), (700, 300), (200, 200)])
def test_letterbox_factors_lead_back_to_the_frame(frame):
    image = np.zeros((*frame, 3), np.uint8)
    image[60:180, 30:150] = 255
    canvas, back = letterbox(image, 640, input_shape(*frame, 640))
    x, y, width, height = cv2.boundingRect((canvas[:, :, 0] > 127).astype(np.uint8))
    np.testing.assert_allclose(np.array([x, y, x + width, y + height]) * back, [30, 60, 150, 180], atol=back.max())


def test_crops_are_the_frames_own_pixels_and_grey_beyond_it():
    image = np.random.default_rng(0).integers(0, 255, (100, 100, 3), dtype=np.uint8)
    corners = np.tile(np.array([[28, 18, 44, 34], [0, 0, 16, 16]], np.float32), (600, 1))
    crops = cut_crops(image, corners, CropShape(32, context=2, stretch=1))
    assert (crops[::2] == image[10:42, 20:52]).all()
    assert (crops[1::2, 8:, 8:] == image[:24, :24]).all()
    assert (crops[1::2, :8] == 114).all()


def test_rescaled_intrinsics_keep_the_field_of_view():
    half = Intrinsics.from_field_of_view(1920, 1080, 90).rescaled(960, 540)
    np.testing.assert_allclose(half.matrix, [[480, 0, 479.5], [0, 480, 269.5], [0, 0, 1]])
