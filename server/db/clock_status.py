"""The values of the column `messages.clock`, which says where `time` comes from."""

SYNCED = "synced"
"""The device's synchronised clock."""
CORRECTED = "corrected"
"""A clock offset that became known later."""
UNSURE = "unsure"
"""A device clock that was not synchronised, or an arrival time whose delay is unknown."""
