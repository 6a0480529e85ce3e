"""ROS 2 nodes around `hierlight_core`."""
