"""The executables: each node alone, and `pipeline_node`, which holds the whole graph in one process."""

import importlib
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from rclpy.node import Node

from hierlight_ros.chain import plan_nodes
from hierlight_ros.graph import NodePlan
from hierlight_ros.host import Host, serve
from hierlight_ros.options import GraphOptions
from hierlight_ros.parameters import declare, overrides


def add_nodes(host: Host, plans: Sequence[NodePlan]) -> None:
    for plan in plans:
        kind = plan.executable.removesuffix("_node")
        node = getattr(importlib.import_module(f"hierlight_ros.nodes.{kind}"), f"{kind.title()}Node")
        node(host, plan.name or kind, plan.parameters)


def add_pipeline(host: Host, parameters: Mapping[str, Any]) -> None:
    """Add the nodes that the process's ROS arguments call for. `parameters` override those, in every node."""
    reader = Node(
        "pipeline", parameter_overrides=overrides(parameters), enable_rosout=False, start_parameter_services=False
    )
    try:
        options = declare(reader, GraphOptions)
    finally:
        reader.destroy_node()
    plans = plan_nodes(options, host.model(options.model).depth)
    add_nodes(host, [NodePlan(plan.executable, plan.name, {**parameters, **plan.parameters}) for plan in plans])


def _run(executable: str) -> int:
    def body(host: Host) -> None:
        if executable == "pipeline_node":
            add_pipeline(host, {})
        else:
            add_nodes(host, [NodePlan(executable, None, {})])
        automatic = [node for node in host.nodes if node.options.autostart]
        host.configure(automatic)
        host.activate(automatic)
        host.spin()

    return serve(body, camera=executable in ("pipeline_node", "detector_node"))


camera_node = partial(_run, "camera_node")
detector_node = partial(_run, "detector_node")
stage_node = partial(_run, "stage_node")
tracker_node = partial(_run, "tracker_node")
locator_node = partial(_run, "locator_node")
visualizer_node = partial(_run, "visualizer_node")
pipeline_node = partial(_run, "pipeline_node")

if __name__ == "__main__":
    sys.exit(pipeline_node())
