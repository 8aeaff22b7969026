"""The method that each role uses if the configuration does not name one."""

DEFAULT_METHODS = {
    "detector": "centre-net",
    "motion": "kalman",
    "association": "optimal",
    "follower": "none",
    "recognition": "none",
}
