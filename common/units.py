"""Unit conversion constants."""

MIB = 2**20
MINUTE_S = 60
HOUR_S = 3600
DAY_S = 86400
