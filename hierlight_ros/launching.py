"""What the launch files share: turning arguments into declarations, and plans into actions."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_directory
from launch.actions import DeclareLaunchArgument, Shutdown
from launch.events.process import ProcessExited
from launch.launch_context import LaunchContext
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from hierlight_core.errors import BAD_INPUT, HierLightError
from hierlight_core.settings import Spec
from hierlight_ros.graph import LaunchOptions, NodePlan


def declarations(specs: Mapping[str, tuple[Spec, Any]]) -> list[DeclareLaunchArgument]:
    """An empty argument counts as not given, so that a parameter file can fill it in."""
    return [
        DeclareLaunchArgument(
            name, default_value="", description=spec.help + ("" if default in (None, "") else f" [{default}]")
        )
        for name, (spec, default) in specs.items()
    ]


def rviz(config: str, namespace: Any) -> Node:
    path = Path(get_package_share_directory("hierlight_ros"), "config", config)
    return Node(package="rviz2", executable="rviz2", namespace=namespace, arguments=["-d", str(path)])


def actions(options: LaunchOptions, plans: Sequence[NodePlan]) -> list[Node]:
    return [_action(plan, options) for plan in plans] + (
        [rviz("hierlight.rviz", options.namespace)] if options.rviz else []
    )


def _action(plan: NodePlan, options: LaunchOptions) -> Node:
    def on_exit(event: ProcessExited, context: LaunchContext) -> Shutdown | None:
        """A crashed node is started again, but one that refused its input would only refuse it again."""
        if event.returncode == BAD_INPUT or (plan.finishes and event.returncode):
            raise HierLightError(f"{event.process_name} failed; its reason is above")
        return Shutdown(reason=f"{event.process_name} has finished") if plan.finishes else None

    parameters = {name: ParameterValue(value, value_type=type(value)) for name, value in plan.parameters.items()}
    return Node(
        package="hierlight_ros",
        executable=plan.executable,
        name=plan.name,
        namespace=options.namespace,
        parameters=[*filter(None, [options.params_file]), parameters],
        remappings=options.remappings(),
        output="screen",
        respawn=not plan.finishes,
        respawn_delay=1.0,
        on_exit=on_exit,
    )
