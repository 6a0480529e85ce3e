"""Score detections against labels."""
