"""What all algorithms share: the interface that a run uses, and the gradient loop."""
