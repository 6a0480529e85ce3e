"""What the launch file starts, without `launch`."""

import subprocess
import sys
import venv
from pathlib import Path

import pytest
import yaml
from support import ROOT

from hierlight_core import HierLightError
from hierlight_core.model import Model
from hierlight_core.options import DEFAULT_MODEL
from hierlight_ros.chain import plan_nodes
from hierlight_ros.graph import plan_launch, plan_replay
from hierlight_ros.options import GraphOptions


def test_there_is_one_stage_per_level_and_a_camera_only_with_a_source():
    names = [node.name for node in plan_nodes(GraphOptions(), 2)]
    assert names == ["detector", "stage_1", "stage_2", "tracker", "locator", "visualizer"]
    camera, detector, *_ = plan_nodes(GraphOptions(source="0", cascade=False, track=False), 2)
    assert (camera.name, detector.parameters) == ("camera", {"last": True})


def test_stills_are_not_tracked_unless_asked(tmp_path):
    tracked = [
        any(node.name == "tracker" for node in plan_nodes(GraphOptions(source=str(tmp_path), track=track), 1))
        for track in (None, True)
    ]
    assert tracked == [False, True]


def test_camera_info_follows_the_image_and_other_inputs_are_remapped():
    launch, _ = plan_launch({"image": "/cam/image_raw", "remap": "pose:=/mavros/pose"})
    assert dict(launch.remappings()) == {
        "image": "/cam/image_raw",
        "camera_info": "/cam/camera_info",
        "pose": "/mavros/pose",
    }


def test_composed_is_one_process_with_typed_parameters():
    _, (process,) = plan_launch({"source": "0", "confidence": "1", "size": "", "loop": "False"})
    assert process.executable == "pipeline_node"
    assert [(value, type(value)) for value in process.parameters.values()] == [("0", str), (1.0, float), (False, bool)]


def test_separate_processes_follow_the_models_depth():
    _, processes = plan_launch({"composed": "false", "params_file": str(ROOT / "config" / "hierlight.yaml")})
    levels = [process.parameters["level"] for process in processes if process.executable == "stage_node"]
    assert levels == list(range(1, Model.open(DEFAULT_MODEL).depth + 1))


def test_a_parameter_file_shapes_the_graph_unless_an_argument_overrides_it(tmp_path):
    (tmp_path / "p.yaml").write_text("/**:\n  ros__parameters: {source: flight, cascade: false}")
    arguments = {"composed": "false", "params_file": str(tmp_path / "p.yaml")}
    assert [process.name for process in plan_launch(arguments)[1]] == [
        "camera",
        "detector",
        "tracker",
        "locator",
        "visualizer",
    ]
    assert "stage_1" in [process.name for process in plan_launch(arguments | {"cascade": "true"})[1]]


@pytest.mark.parametrize(("name", "text"), [("model", "nowhere"), ("confidence", "high"), ("composed", "maybe")])
def test_a_bad_argument_stops_the_launch(name, text):
    with pytest.raises(HierLightError, match=text):
        plan_launch({name: text})


def test_replay_has_no_camera_a_scoring_threshold_and_a_node_that_ends_the_launch():
    _, (graph, replay) = plan_replay({"bag": "flight", "every": "2", "size": "640"})
    assert graph.parameters | {"every": 2} == {
        "source": "",
        "confidence": 0.001,
        "track": False,
        "size": 640,
        "every": 2,
    }
    assert (replay.parameters, replay.finishes) == ({"bag": "flight", "every": 2}, True)
    with pytest.raises(HierLightError, match="bag is empty"):
        plan_replay({})


def test_a_launch_is_planned_by_a_python_that_has_only_yaml(tmp_path):
    """As the system's Python does, which runs `ros2 launch`."""
    (tmp_path / "yaml").symlink_to(Path(yaml.__file__).parent)
    script = (
        f"import sys; sys.path += {[str(tmp_path), str(ROOT)]}; from hierlight_ros.graph import plan_launch;"
        "print(*(node.name for node in plan_launch({'composed': 'false'})[1]))"
    )
    assert "detector stage_1" in subprocess.check_output([sys.executable, "-I", "-S", "-c", script], text=True)


def test_a_launch_outside_the_environment_says_to_activate_it(tmp_path, monkeypatch):
    venv.create(tmp_path, symlinks=True)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with pytest.raises(HierLightError, match="No module named.*activate the environment"):
        plan_launch({})
