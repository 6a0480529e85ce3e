"""A bag through the live graph."""

import json
import re

import pytest
from sensor_msgs.msg import Image
from support import VAL, needs_data, run, write_streets


@needs_data
def test_replaying_the_validation_images_scores_as_evaluate_does(rig, tmp_path, capsys):
    run(capsys, "record", "--data", VAL, "--out", tmp_path / "bag", "--compressed")
    rig.start("pipeline_node", confidence=0.001, track=False)
    assert rig.start("replay_node", bag=tmp_path / "bag").wait(300) == 0
    assert "replayed 85 frames; 0 timed out" in rig.log
    direct = json.loads(run(capsys, "evaluate", "--data", VAL, "--json")[1])
    assert re.search(r"^all +\d+ +(\S+) +(\S+)", rig.log, re.MULTILINE).groups() == (
        f"{100 * direct['ap50']:.1f}",
        f"{100 * direct['ap']:.1f}",
    )


@pytest.fixture
def bag(tmp_path, capsys):
    run(capsys, "record", "--data", write_streets(tmp_path / "data", 10, 40), "--out", tmp_path / "bag")
    return tmp_path / "bag"


def test_a_frame_with_no_answer_is_counted_and_the_next_is_sent(rig, bag):
    from vision_msgs.msg import Detection2DArray

    answers, frames = rig.node.create_publisher(Detection2DArray, "detections", 1), rig.listen(Image, "image")
    process = rig.start("replay_node", bag=bag, result_timeout=2)
    rig.wait(lambda: len(frames) == 2)
    answers.publish(Detection2DArray(header=frames[1].header))
    assert process.wait(30) == 0
    assert "1 frames dropped" in rig.log
    assert "replayed 2 frames; 1 timed out" in rig.log


def test_the_camera_plays_a_bag(rig, bag):
    rig.start("pipeline_node", source=bag)
    results = rig.listen()
    rig.wait(lambda: results)
    assert len(results[0].detections) > 10
