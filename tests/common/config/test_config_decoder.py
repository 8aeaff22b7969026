from pathlib import Path
from typing import Annotated, Any

import msgspec
import pytest

from transom.common.config.decoder import ConfigDecoder
from transom.common.config.section import MethodSelector, Section
from transom.common.config.yaml_loader import parse_document
from transom.common.errors import SettingsError


class BoxBlurOptions(Section, frozen=True):
    radius_px: int = msgspec.field(name="radius", default=1)


OPTION_TYPES = {"box-blur": BoxBlurOptions}
SELECTOR = MethodSelector(
    "box-blur", OPTION_TYPES.keys, OPTION_TYPES.get, lambda name, options: (name, options)
)


class FilterConfig(Section, frozen=True):
    filter: Annotated[Any, SELECTOR]


def decode(text):
    path = Path("filter.yaml")
    return ConfigDecoder(path).decode(parse_document(text, path), FilterConfig)


@pytest.mark.parametrize(
    ("text", "expected_radius_px"),
    [("filter: Box_Blur", 1), ("filter: {radius: 3}", 3), ("filter: {method: box blur, radius: 5}", 5)],
)
def test_method_selector_receives_name_with_decoded_options(text, expected_radius_px):
    assert decode(text).filter == ("box-blur", BoxBlurOptions(expected_radius_px))


def test_unknown_method_error_suggests_closest_name():
    with pytest.raises(SettingsError, match=r"filter\.yaml:1: filter: .*did you mean `box-blur`"):
        decode("filter: box-blurr")


def test_python_field_name_is_rejected_when_field_has_yaml_name():
    with pytest.raises(SettingsError, match=r"filter\.radius_px: unknown key; did you mean `radius`"):
        decode("filter: {radius_px: 3}")
