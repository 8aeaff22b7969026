import pytest

from transom.common.config.scalars import format_suggestion

SITES = ["shop-01", "shop-40"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("shp-01", "did you mean `shop-01`?"),
        ("warehouse", "use one of: shop-01, shop-40"),
        ("shop-0*", "wildcards are not supported; use one of: shop-01, shop-40"),
    ],
)
def test_suggestion_names_close_match_except_for_wildcard(text, expected):
    assert format_suggestion(text, SITES) == expected
