"""Start HierLight. `ros2 launch hierlight_ros hierlight.launch.py --show-args` lists the arguments."""

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.events.process import ProcessExited
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from hierlight_core.errors import BAD_INPUT, HierLightError
from hierlight_ros.graph import launch_arguments, plan_launch


def stop_on_bad_input(event: ProcessExited, context: LaunchContext) -> None:
    """A crashed node is started again, but one that refused its input would only refuse it again."""
    if event.returncode == BAD_INPUT:
        raise HierLightError(f"{event.process_name} could not start; its reason is above")


def nodes(context: LaunchContext) -> list[Node]:
    options, plans = plan_launch(context.launch_configurations)
    return [
        Node(
            package="hierlight_ros",
            executable=plan.executable,
            name=plan.name,
            namespace=options.namespace,
            parameters=[
                *filter(None, [options.params_file]),
                {name: ParameterValue(value, value_type=type(value)) for name, value in plan.parameters.items()},
            ],
            remappings=[("image", options.image)],
            output="screen",
            respawn=True,
            respawn_delay=1.0,
            on_exit=stop_on_bad_input,
        )
        for plan in plans
    ]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(
            name, default_value="", description=spec.help + ("" if default in (None, "") else f" [{default}]")
        )
        for name, (spec, default) in launch_arguments().items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])
