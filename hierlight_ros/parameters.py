"""ROS parameters from declared settings."""

from collections.abc import Mapping
from typing import Any, TypeVar

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from hierlight_core.settings import AUTO, Settings

S = TypeVar("S", bound=Settings)


def overrides(values: Mapping[str, Any]) -> list[Parameter]:
    return [Parameter(name, value=value) for name, value in values.items()]


def declare(node: Node, settings: type[S]) -> S:
    """Declare one parameter per setting, and return their checked values.

    The parameters take any type, so that 1 serves for 1.0; the settings do the checking.
    """
    values: dict[str, Any] = {}
    for name, (spec, default) in settings.specs().items():
        descriptor = ParameterDescriptor(description=spec.help, additional_constraints=spec.range, dynamic_typing=True)
        values[name] = node.declare_parameter(name, AUTO if default is None else default, descriptor).value
    return settings.pick(values)
