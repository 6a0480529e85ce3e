"""Watch a drone from a laptop: rviz alone, on the compressed picture and the markers."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration

from hierlight_ros.graph import LaunchOptions
from hierlight_ros.launching import rviz


def generate_launch_description() -> LaunchDescription:
    namespace = DeclareLaunchArgument("namespace", default_value=LaunchOptions.namespace, description="The drone's")
    return LaunchDescription([namespace, rviz("viewer.rviz", LaunchConfiguration("namespace"))])
