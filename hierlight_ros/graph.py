"""Which processes a launch file starts. This module imports no ROS.

`ros2` runs on the system's Python, which sees no virtual environment. So nothing here may import more than PyYAML.
"""

import dataclasses
import json
import posixpath
import subprocess
from collections.abc import Mapping
from typing import Any

from hierlight_core.errors import BAD_INPUT, HierLightError
from hierlight_core.files import read_yaml
from hierlight_core.options import SCORING_CONFIDENCE
from hierlight_core.settings import Settings, Spec, setting
from hierlight_ros.options import NODE_OPTIONS, PER_NODE, CameraNodeOptions, GraphOptions, ReplayOptions


@dataclasses.dataclass(frozen=True)
class NodePlan:
    executable: str
    name: str | None
    parameters: dict[str, Any]
    finishes: bool = False  # it exits when its work is done, and that ends the launch


@dataclasses.dataclass(frozen=True)
class LaunchOptions(Settings):
    composed: bool = setting(True, "Run all nodes in one process; false gives each its own")
    namespace: str = setting("hierlight", "Namespace of the nodes and their topics")
    image: str = setting("image", "The camera's topic, where there is no `source`")
    remap: str = setting(
        "", "Other inputs' topics, as in `pose:=/mavros/local_position/pose fix:=/mavros/global_position/global`"
    )
    rviz: bool = setting(False, "Open rviz on the annotated image, the markers and the camera's footprint")
    params_file: str = setting("", "A parameter file such as config/hierlight.yaml; arguments override it")

    def remappings(self) -> list[tuple[str, str]]:
        """As in image_transport, `camera_info` lies beside the image's topic, unless `remap` says otherwise."""
        rules = [rule.partition(":=") for rule in self.remap.replace(",", " ").split()]
        if not all(old and new for old, _, new in rules):
            raise HierLightError(f"remap is {self.remap!r}, but must read OLD:=NEW OLD:=NEW and so on")
        beside = posixpath.join(posixpath.dirname(self.image.removesuffix("/compressed")), "camera_info")
        return list(({"image": self.image, "camera_info": beside} | {old: new for old, _, new in rules}).items())


def shared_parameters() -> dict[str, tuple[Spec, Any]]:
    """Return the specification and default of every parameter that a user may give to the whole graph."""
    kinds: list[type[Settings]] = [GraphOptions, *NODE_OPTIONS.values()]
    every = {name: entry for options in kinds for name, entry in options.specs().items()}
    return {name: entry for name, entry in every.items() if name not in PER_NODE}


def launch_arguments() -> dict[str, tuple[Spec, Any]]:
    return LaunchOptions.specs() | shared_parameters()


def plan_launch(
    arguments: Mapping[str, str], fixed: Mapping[str, Any] | None = None
) -> tuple[LaunchOptions, list[NodePlan]]:
    """Return the processes for these launch arguments, of which empty ones were not given."""
    specs = launch_arguments()
    given = {name: specs[name][0].parsed(name, text) for name, text in arguments.items() if name in specs and text}
    launch = LaunchOptions.pick(given)
    parameters = {name: value for name, value in given.items() if name in shared_parameters()} | dict(fixed or {})
    graph = GraphOptions.pick(_file_parameters(launch.params_file) | parameters)
    nodes = _ask_for_nodes(graph)  # a bad model stops the launch before anything starts
    if launch.composed:
        return launch, [NodePlan("pipeline_node", None, parameters)]
    return launch, [dataclasses.replace(node, parameters=parameters | node.parameters) for node in nodes]


def replay_arguments() -> dict[str, tuple[Spec, Any]]:
    graph = {name: entry for name, entry in launch_arguments().items() if name not in CameraNodeOptions.specs()}
    return ReplayOptions.specs() | graph


def plan_replay(arguments: Mapping[str, str]) -> tuple[LaunchOptions, list[NodePlan]]:
    """Return the graph with no camera, and the node that feeds it. As in `hierlight evaluate`, confidence is low."""
    given = {name: text for name, text in arguments.items() if name in replay_arguments() and text}
    own = {name: spec.parsed(name, given[name]) for name, (spec, _) in ReplayOptions.specs().items() if name in given}
    ReplayOptions.pick(own)
    launch, plans = plan_launch({"confidence": str(SCORING_CONFIDENCE), "track": "false"} | given, fixed={"source": ""})
    return launch, [*plans, NodePlan("replay_node", "replay", own, finishes=True)]


def _ask_for_nodes(graph: GraphOptions) -> list[NodePlan]:
    """Have the Python that the nodes will run on open the model."""
    command = ["python3", "-m", "hierlight_ros.chain", json.dumps(dataclasses.asdict(graph))]
    answer = subprocess.run(command, capture_output=True, text=True)
    if answer.returncode == BAD_INPUT:
        raise HierLightError(answer.stdout.strip())
    if answer.returncode:
        cause = answer.stderr.strip().rpartition("\n")[2]
        raise HierLightError(f"python3 cannot run the nodes ({cause}); activate the environment that has HierLight")
    return [NodePlan(**plan) for plan in json.loads(answer.stdout)]


def _file_parameters(name: str) -> dict[str, Any]:
    if not name:
        return {}
    path, sections = read_yaml(name, None, "parameter")
    try:
        return dict(sections["/**"]["ros__parameters"]) if "/**" in sections else {}
    except (KeyError, TypeError, ValueError) as error:
        raise HierLightError(f"{path}: `/**` must hold `ros__parameters`, as in config/hierlight.yaml") from error
