"""ROS messages to and from core types.

Images and detections go straight to and from CDR bytes: rclpy's message objects cost more than the network does.
"""
