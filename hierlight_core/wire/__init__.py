"""ROS 2's messages as bytes, and bags of them, with no ROS installed.

The nodes use these too: rclpy's message objects cost more than the network does.
"""
