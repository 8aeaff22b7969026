"""The properties of nvarguscamerasrc that the pipeline may use, with the limits in NVIDIA's source."""

import shlex

INTEGER_LIMITS = {"sensor-id": (0, 255), "sensor-mode": (-1, 255), "wbmode": (0, 9), "aeantibanding": (0, 3)}
RANGE_LIMITS = {
    "exposuretimerange": (34_000, 358_733_000),
    "gainrange": (1, 16),
    "ispdigitalgainrange": (1, 256),
}


def check_argus_properties(description):
    """Raise for a property that the real element would reject, or would ignore with only a log line."""
    element, *properties = shlex.split(description.partition("!")[0])
    assert element == "nvarguscamerasrc"
    for name, _, text in (item.partition("=") for item in properties):
        if name in INTEGER_LIMITS:
            min_value, max_value = INTEGER_LIMITS[name]
            assert min_value <= int(text) <= max_value, name
        else:
            min_value, max_value = RANGE_LIMITS[name]
            low, high = map(float, text.split())
            assert min_value <= low <= high <= max_value, name
