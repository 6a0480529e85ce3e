"""The launch file under launch_pytest."""

import psutil
import pytest

# Our own launch/ folder makes `import launch` succeed where launch is missing.
pytest.importorskip("launch_ros", reason="launch_ros is not installed; it comes with a ROS 2 installation")
launch_pytest = pytest.importorskip("launch_pytest", reason="launch_pytest is not installed")

from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_pytest.actions import ReadyToTest
from rig import hypotheses
from support import ROOT


@launch_pytest.fixture
def description(rig, composed):
    arguments = {"source": "flight", "namespace": rig.namespace, "composed": composed, "classes": "car", "iou": "1"}
    source = PythonLaunchDescriptionSource(str(ROOT / "launch" / "hierlight.launch.py"))
    return LaunchDescription([IncludeLaunchDescription(source, launch_arguments=arguments.items()), ReadyToTest()])


@pytest.mark.launch(fixture=description)
@pytest.mark.parametrize("composed", ["true", "false"])
def test_the_launched_graph_finds_cars(rig, composed):
    results = rig.listen()
    rig.wait(lambda: len(results) > 3)
    assert results[-1].header.frame_id == "camera_optical_frame"
    assert {listed[0][0] for listed in hypotheses(results[-1])} == {"car"}


@pytest.mark.launch(fixture=description)
@pytest.mark.parametrize("composed", ["false"])
def test_a_killed_stage_is_started_again(rig, composed):
    results = rig.listen()
    rig.wait(lambda: results)
    (stage,) = [child for child in psutil.Process().children(recursive=True) if "__node:=stage_2" in child.cmdline()]
    stage.kill()
    rig.idle(0.7)
    results.clear()
    rig.wait(lambda: len(results) > 3)
