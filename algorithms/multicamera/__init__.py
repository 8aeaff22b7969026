"""Multi-camera tracking on one floor plan. Positions are in metres, and times in seconds."""
