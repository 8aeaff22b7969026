"""Multi-object tracking, composed of a motion filter, an associator, an initiator and a deleter."""
