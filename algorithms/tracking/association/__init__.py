"""Data association: the assignment of detections to tracks."""
