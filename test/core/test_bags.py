"""Bags as sources, as truth and as results."""

import json
import shutil
import sqlite3
import tracemalloc

import numpy as np
import pytest
import yaml
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from support import DATA, needs_data, run, write_streets

from hierlight_core import Detections, HierLightError
from hierlight_core.datasets import read_dataset
from hierlight_core.frames.sources import open_source
from hierlight_core.options import Excerpt
from hierlight_core.wire.bag import DETECTIONS, BagWriter
from hierlight_core.wire.cdr import Header
from hierlight_core.wire.detections import encode_detections

TYPES = get_typestore(Stores.ROS2_HUMBLE)
BAGS = DATA / "formats" / "rosbags"


def write_bag(path, seconds, storage="SQLITE3", compression="NONE", topics=("/camera",), side=8):
    """Write with rosbags' own serialiser. Each frame's pixels hold its second."""
    writer, kinds = Writer(path, version=8, storage_plugin=StoragePlugin[storage]), TYPES.types
    writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    with writer:
        links = [writer.add_connection(topic, "sensor_msgs/msg/Image", typestore=TYPES) for topic in topics]
        for second in seconds:
            header = kinds["std_msgs/msg/Header"](kinds["builtin_interfaces/msg/Time"](second, 5), "eye")
            image = kinds["sensor_msgs/msg/Image"](
                header, side, side, "mono8", 0, side, np.full(side * side, second % 256, np.uint8)
            )
            for link in links:
                writer.write(link, second * 10**9, TYPES.serialize_cdr(image, link.msgtype))
    return path


def played(path, **excerpt):
    faults = []
    frames = [
        (frame.name, frame.stamp, frame.image[0, 0, 0])
        for frame in open_source(str(path), Excerpt(**excerpt)).frames(faults.append)
    ]
    assert not faults
    return frames


def expected(seconds, first=1):
    return [(second - first, second * 10**9 + 5, second) for second in seconds]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_streets(tmp_path_factory.mktemp("data"), 10, 40, 70)


@pytest.mark.parametrize(
    ("storage", "compression"),
    [("MCAP", "NONE"), ("MCAP", "STORAGE"), ("MCAP", "FILE"), ("SQLITE3", "FILE"), ("SQLITE3", "MESSAGE")],
)
def test_each_kind_of_bag_gives_its_frames(tmp_path, storage, compression):
    assert played(write_bag(tmp_path / "bag", [1, 2, 3], storage, compression)) == expected([1, 2, 3])


def test_a_humble_bag_needs_no_type_definitions(tmp_path):
    with sqlite3.connect(write_bag(tmp_path / "bag", [1, 2]) / "bag.db3") as database:
        database.executescript(
            "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3, ros_distro = 'humble'"
        )
    assert played(tmp_path / "bag") == expected([1, 2])


def test_a_split_bag_plays_in_order_with_its_metadata_and_without(tmp_path):
    (tmp_path / "flight").mkdir()
    for part in range(11):
        shutil.move(
            write_bag(tmp_path / f"p{part}", [part + 1]) / f"p{part}.db3", tmp_path / "flight" / f"flight_{part}.db3"
        )
    assert played(tmp_path / "flight") == expected(range(1, 12))
    metadata = yaml.safe_load((write_bag(tmp_path / "whole", range(1, 12)) / "metadata.yaml").read_text())
    metadata["rosbag2_bagfile_information"]["relative_file_paths"] = [f"flight_{part}.db3" for part in range(11)]
    (tmp_path / "flight" / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    assert played(tmp_path / "flight") == expected(range(1, 12))


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_bag_that_was_cut_off_gets_one_line(tmp_path, capsys, storage):
    (write_bag(tmp_path / "bag", range(1, 30), storage, side=64) / "metadata.yaml").unlink()
    (file,) = (tmp_path / "bag").iterdir()
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    status, _, error = run(capsys, "detect", tmp_path / "bag", "--size", 64)
    assert (status, error.count("\n")) == (2, 1)
    assert "cut off" in error


def test_start_end_and_every_choose_frames(tmp_path):
    assert played(write_bag(tmp_path / "bag", range(1, 20)), start=2, end=9, every=3) == expected([3, 6, 9])


def test_several_image_topics_are_listed(tmp_path):
    write_bag(tmp_path / "bag", [1], topics=("/left", "/right"))
    with pytest.raises(HierLightError, match="one of /left, /right"):
        played(tmp_path / "bag")
    assert played(tmp_path / "bag", topic="right") == expected([1])


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_memory_stays_flat_over_a_bag_ten_times_as_long(tmp_path, storage):
    peaks = []
    for count in (30, 300):
        path = write_bag(tmp_path / str(count), range(1, count + 1), storage, side=400)
        tracemalloc.start()
        assert len(played(path)) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


@pytest.mark.parametrize("flags", [[], ["--storage", "sqlite3", "--compressed"]])
def test_a_recorded_data_set_scores_as_its_folder_does(data, tmp_path, capsys, flags):
    assert run(capsys, "record", "--data", data, "--out", tmp_path / "bag", *flags)[0] == 0
    folder, bag = (
        json.loads(run(capsys, "evaluate", "--data", path, "--json")[1]) for path in (data, tmp_path / "bag")
    )
    assert folder["ap"] == bag["ap"] > 0.3
    assert [s.digest for s in read_dataset(tmp_path / "bag", "val").samples] == [
        s.digest for s in read_dataset(data, "val").samples
    ]
    with AnyReader([tmp_path / "bag"]) as reader:  # another reader, from the definitions in the bag
        link, _, content = next(reader.messages([link for link in reader.connections if link.topic == "/truth"]))
        assert reader.deserialize(content, link.msgtype).detections[0].results[0].hypothesis.class_id == "car"
        assert link.digest == "RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"
    assert run(capsys, "record", "--data", data, "--out", tmp_path / "bag")[0] == 2
    assert run(capsys, "record", "--data", data, "--out", tmp_path / "bag", "--overwrite")[0] == 0
    assert run(capsys, "record", "--data", data, "--out", data, "--overwrite")[0] == 2


def test_another_detectors_bag_is_scored_by_stamp_on_the_extracted_frames(data, tmp_path, capsys):
    run(capsys, "record", "--data", data, "--out", tmp_path / "flight")
    assert run(capsys, "extract", tmp_path / "flight", "--every", 2, "--out", tmp_path / "frames")[0] == 0
    labelled = read_dataset(tmp_path / "frames", "val")
    first, third = labelled.samples
    rows = json.loads(run(capsys, "detect", tmp_path / "flight", "--every", 2)[1])
    assert {(row["image_id"], row["stamp"]) for row in rows} == {(0, first.stamp), (2, third.stamp)}
    np.testing.assert_allclose(first.boxes[:, :2], [row["bbox"][:2] for row in rows if row["image_id"] == 0], atol=0.01)

    perfect = Detections.from_labels(
        first.boxes, first.labels, 0.9, tuple(name.upper() for name in labelled.class_names)
    )
    with BagWriter(tmp_path / "theirs", "mcap", {}) as bag:  # it answers the first frame and the unlabelled second
        for stamp in (first.stamp, (first.stamp + third.stamp) // 2):
            bag.write(
                "/yolo/out",
                DETECTIONS,
                stamp + 40_000_000,
                encode_detections(Header(*divmod(stamp, 10**9), ""), perfect),
            )
    scored = json.loads(
        run(capsys, "evaluate", "--data", tmp_path / "frames", "--detections", tmp_path / "theirs", "--json")[1]
    )
    assert (scored["images"], scored["dropped"], scored["latency_ms"]["median"]) == (2, 1, 40)
    cars = labelled.class_counts()[:, 3]
    assert scored["classes"]["car"]["ap50"] == pytest.approx(cars[0] / cars.sum(), abs=0.01)
    status, _, error = run(capsys, "evaluate", "--data", tmp_path / "frames", "--detections", tmp_path / "flight")
    assert status == 2 and "no Detection2DArray topic but /truth" in error


@needs_data
def test_bags_that_others_wrote_load_or_say_why_not():
    assert len(played(BAGS / "ait_images.bag")) == 3
    (rerun,) = BAGS.glob("rerun*")
    assert [len(played(rerun, topic=topic)) for topic in ("/image", "/compressed_image")] == [1, 1]
    with pytest.raises(HierLightError, match="ROS 1 bag"):
        played(BAGS / "roboto_tiny_ros1.mcap")
