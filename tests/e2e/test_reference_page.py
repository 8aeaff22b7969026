import json

import pytest

from tests.support.commands import ROOT, run_transom
from transom.tools.reference import render_reference_page


@pytest.mark.slow
def test_methods_command_lists_names_and_roles():
    listed = {
        (method["name"], method["role"]) for method in json.loads(run_transom("methods", "--json").stdout)
    }
    assert {("gaussian-mixture", "detector"), ("kalman", "motion"), ("optimal", "association")} <= listed


def test_reference_page_is_current():
    assert (ROOT / "docs" / "reference.md").read_text() == render_reference_page(), "run `make docs`"
