"""Start HierLight. `--show-args` lists the arguments."""

from launch import LaunchContext, LaunchDescription
from launch.actions import OpaqueFunction
from launch_ros.actions import Node

from hierlight_ros.graph import launch_arguments, plan_launch
from hierlight_ros.launching import actions, declarations


def nodes(context: LaunchContext) -> list[Node]:
    return actions(*plan_launch(context.launch_configurations))


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*declarations(launch_arguments()), OpaqueFunction(function=nodes)])
