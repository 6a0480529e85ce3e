"""The cascade across nodes and processes."""

import itertools

import numpy as np
import pytest
from rig import assert_same, corners, hypotheses, image_message
from sensor_msgs.msg import Image
from support import street_frames
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesis, ObjectHypothesisWithPose

from hierlight_core import boxes


@pytest.mark.parametrize("composed", [True, False])
def test_the_graph_gives_the_pipelines_detections_when_the_camera_outruns_it(rig, pipeline, composed):
    images = [frame.image for frame in street_frames(0, 20, 40, 60, 79)]
    expected = [pipeline(image) for image in images]
    if composed:
        rig.start("pipeline_node", track=False)
    else:
        rig.start("detector_node", last=False)
        rig.start_stages(pipeline.model.depth)
    results, camera = rig.listen(), rig.node.create_publisher(Image, "image", 1)
    # Every stamp is zero, so only `frame_id` says which frame a result is for, and pairing by stamp would go wrong.
    messages, sent = [image_message(image, 0, str(index)) for index, image in enumerate(images)], itertools.count()

    def burst():
        for _ in range(7):
            camera.publish(messages[next(sent) % len(messages)])

    rig.wait(lambda: results, meanwhile=burst)
    before = next(sent)
    rig.wait(lambda: len(results) > 25, meanwhile=burst)
    assert next(sent) - before > 2 * len(results)
    assert len({result.header.frame_id for result in results}) > 2
    assert "lack their frame" not in rig.log
    for result in results:
        assert_same(result, expected[int(result.header.frame_id)])


def test_stage_topics_carry_the_groups_and_every_live_class(rig, pipeline, street):
    rig.start("pipeline_node")
    first = rig.listen(topic="stage_1/detections")
    rig.listen()
    camera, frame = rig.node.create_publisher(Image, "image", 1), image_message(street.image, 1)
    rig.wait(lambda: first, meanwhile=lambda: camera.publish(frame))
    (group,) = [node for node in pipeline.model.manifest.cascade.hierarchy.level(1) if "car" in node.leaves]
    (name, mass), *rest = hypotheses(first[0])[0]
    assert name == group.name
    assert sum(score for name, score in rest if name in group.leaves) == pytest.approx(mass)
    assert max(map(len, hypotheses(first[0]))) > 4


def foreign(second, rows):
    message = Detection2DArray()
    message.header.stamp.sec = second
    for (x1, y1, x2, y2), name, score in rows:
        detection = Detection2D(
            results=[ObjectHypothesisWithPose(hypothesis=ObjectHypothesis(class_id=name, score=score))]
        )
        detection.bbox.center.position.x, detection.bbox.center.position.y = (x1 + x2) / 2, (y1 + y2) / 2
        detection.bbox.size_x, detection.bbox.size_y = float(x2 - x1), float(y2 - y1)
        message.detections.append(detection)
    return message


def test_stages_refine_another_detector_and_pass_on_what_they_cannot(rig, pipeline, street):
    rig.start_stages(pipeline.model.depth, class_map="vehicle=car|van|truck|bus", confidence=0.3)
    results = rig.listen()
    camera = rig.node.create_publisher(Image, "image", 10)
    detector = rig.node.create_publisher(Detection2DArray, "stage_0/detections", 10)
    rig.wait(
        lambda: (
            camera.get_subscription_count()
            and detector.get_subscription_count()
            and rig.node.count_publishers("detections")
        )
    )
    rig.idle(0.5)

    car = street.truth.boxes[np.abs(boxes.centres(street.truth.boxes) - [640, 360]).sum(axis=1).argmin()].tolist()
    road, kite = [600.0, 405.0, 640.0, 425.0], [5.0, 5.0, 25.0, 25.0]
    rows = [(road, "vehicle", 0.375), (car, "vehicle", 0.625), (kite, "kite", 0.5)]
    for second, image in enumerate([street.image, np.zeros_like(street.image)], 1):  # the camera is a frame ahead
        camera.publish(image_message(image, second))
    detector.publish(foreign(1, rows))
    rig.wait(lambda: results)
    found = {
        listed[0][0]: (box.tolist(), listed)
        for box, listed in zip(corners(results[0]), hypotheses(results[0]), strict=True)
    }
    assert len(results[0].detections) == 2  # the empty road is rejected
    assert found["car"][0] == car
    assert found["kite"] == (kite, [("kite", 0.5)])
    rig.wait(lambda: rig.status("stage_1", "unknown classes: kite"))

    detector.publish(foreign(7, rows))
    rig.wait(lambda: len(results) == 2)
    assert corners(results[1]).tolist() == [car, kite, road]
    assert [listed[0][1] for listed in hypotheses(results[1])] == [0.625, 0.5, 0.375]
    rig.wait(lambda: rig.status("stage_1", "lack their frame"))
