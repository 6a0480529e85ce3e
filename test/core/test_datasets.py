import numpy as np
import pytest
from support import DATA, VAL, needs_data, write_patches, write_visdrone

from hierlight_core.datasets import read_dataset
from hierlight_core.datasets.rows import read_rows
from hierlight_core.datasets.splitting import set_aside
from hierlight_core.errors import HierLightError

IMAGE = np.zeros((20, 20, 3), np.uint8)
CLEAN = "1,2,3,4,1,4,0,0\n5,6,7,8,1,10,0,1\n"


def sample_with(folder, text):
    return read_dataset(write_visdrone(folder, {"a": (IMAGE, text)}), "val").samples[0]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        "\ufeff" + CLEAN,
        "\n" + CLEAN.replace("\n", "\n,,,,,,,\n"),
        "Flight 7\nx,y,w,h,score,category,truncation,occlusion\n" + CLEAN,
        CLEAN + "9,9,5,0,1,4,0,0\n3,3,3,3,0,11,0,0",
    ],
)
def test_labels_as_people_save_them_read_like_clean_ones(tmp_path, text):
    sample = sample_with(tmp_path, text)
    assert sample.boxes.tolist() == [[1, 2, 4, 6], [5, 6, 12, 14]]
    assert sample.labels.tolist() == [3, 9]


@pytest.mark.parametrize(
    "row", ["1,2,3", "1,2,x,4,1,4,0,0", "1,2,3,4,1,12,0,0", "1,2,nan,4,1,4,0,0", "1,1,1,2,3,4,1,4,0,0"]
)
def test_a_broken_row_is_named_by_file_and_line(tmp_path, row):
    with pytest.raises(HierLightError, match=r"a\.txt line 3"):
        sample_with(tmp_path, CLEAN + row)


@pytest.mark.parametrize(("covered", "kept"), [(49, 1), (51, 0)])
def test_a_label_half_inside_ignored_regions_is_removed(tmp_path, covered, kept):
    regions = f"0,0,30,10,0,0,0,0\n20,0,{covered - 20},10,0,0,0,0\n"  # they overlap, which must not count twice
    assert len(sample_with(tmp_path, regions + "0,0,100,10,1,4,0,0").labels) == kept


def test_an_image_without_a_label_file_is_an_error_not_an_empty_scene(tmp_path):
    (write_visdrone(tmp_path, {"a": (IMAGE, ""), "b": (IMAGE, "")}) / "annotations" / "a.txt").unlink()
    with pytest.raises(HierLightError, match=r"no annotations/a\.txt"):
        read_dataset(tmp_path, "val")


def test_images_that_earlier_weights_saw_never_calibrate(tmp_path):
    dataset = read_dataset(write_patches(tmp_path, 20, seed=1), "train")
    seen = frozenset(sample.digest for sample in set_aside(dataset)[1].samples)
    training, calibration = set_aside(dataset, seen)
    assert (len(training.samples), len(calibration.samples)) == (18, 2)
    assert not seen & {sample.digest for sample in calibration.samples}


@needs_data
def test_the_calibration_split_is_a_tenth_by_clip_with_every_class():
    training, calibration = set_aside(read_dataset(VAL.parent, "train"))
    assert len(calibration.samples) == pytest.approx(69, abs=10)
    assert not {sample.clip for sample in training.samples} & {sample.clip for sample in calibration.samples}
    assert calibration.class_counts().sum(axis=0).min() > 10


@needs_data
def test_real_odd_rows_are_all_read():
    paths = list((DATA / "formats" / "visdrone-odd-rows").glob("*.txt"))
    assert paths
    for path in paths:
        assert len(list(read_rows(path, "eight numbers", (8,)))) == len(path.read_text().split())
