import cv2
import numpy as np
import pytest
from support import VAL, needs_data

from hierlight_core import Detections, Pipeline, boxes
from hierlight_core.datasets import read_dataset
from hierlight_core.evaluation.precision import average_precision


@pytest.fixture(scope="module")
def tiled():
    # A drawn car's score dips at some offsets, seam or no seam. A low confidence also lets more duplicates show.
    return Pipeline.load(tiles=True, tile_scale=0.75, size=480, confidence=0.3)


def test_tiles_cover_the_frame_and_a_small_frame_needs_none(tiled):
    covered = np.zeros((2160, 3840), int)
    for x1, y1, x2, y2 in tiled.tiling.windows(2160, 3840):
        covered[y1:y2, x1:x2] += 1
    assert (covered.min(), covered.max()) == (1, 4)
    assert tiled.tiling.windows(360, 640) == []


@pytest.mark.parametrize("zoom", [0.5, 1.0])  # smaller than the overlap, and larger
def test_an_object_slid_over_a_seam_and_a_corner_gives_one_box(tiled, street, zoom):
    x1, y1, x2, y2 = street.truth.boxes[boxes.iou(street.truth.boxes, tiled(street.image).boxes[:1]).argmax()].astype(
        int
    )
    car = cv2.resize(street.image[y1:y2, x1:x2], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    for step in range(-120, 121, 12):
        for x, y in ((550 + step, 120), (550 + step, 310 + step // 2)):
            image = np.full((620, 1100, 3), (112, 112, 114), np.uint8)
            top, left = y - car.shape[0] // 2, x - car.shape[1] // 2
            image[top : top + car.shape[0], left : left + car.shape[1]] = car
            found = tiled(image)
            assert len(found) == 1, (x, y)
            np.testing.assert_allclose(boxes.centres(found.boxes)[0], [x, y], atol=8)
    assert len(tiled.tiling.windows(620, 1100)) == 4


@needs_data
def test_a_4k_mosaic_scores_within_one_ap50_of_its_parts():
    whole = read_dataset(VAL, "val")
    dataset = whole.subset([image.shape == (765, 1360, 3) for image in whole.images()])
    dataset = dataset.subset(np.arange(len(dataset.samples)) < 63)
    images, results = list(dataset.images()), []
    plain, tiled = (Pipeline.load(confidence=0.005, tiles=tiles) for tiles in (False, True))
    for start in range(0, len(images), 9):
        found = tiled(np.vstack([np.hstack(images[row : row + 3]) for row in range(start, start + 9, 3)]))
        cells = (boxes.centres(found.boxes) // [1360, 765]).astype(int)
        found = Detections(
            found.boxes - np.tile(cells * [1360, 765], 2).astype(np.float32), found.probabilities, found.class_names
        )
        results += [found[cells @ [1, 3] == cell] for cell in range(9)]
    parts, mosaic = (average_precision(dataset, one).ap50 for one in (list(map(plain, images)), results))
    print(f"parts {parts:.4f}, mosaic {mosaic:.4f}")
    assert mosaic >= parts - 0.01
