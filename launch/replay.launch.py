"""Run a bag through the live graph, then score it. `--show-args` lists the arguments."""

from launch import LaunchContext, LaunchDescription
from launch.actions import OpaqueFunction
from launch_ros.actions import Node

from hierlight_ros.graph import plan_replay, replay_arguments
from hierlight_ros.launching import actions, declarations


def nodes(context: LaunchContext) -> list[Node]:
    return actions(*plan_replay(context.launch_configurations))


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*declarations(replay_arguments()), OpaqueFunction(function=nodes)])
