"""Visual trackers (the role `follower`), which track one target by its appearance between detections."""
