"""The names that `import transom` gives, and what it loads."""

import subprocess
import sys

import pytest

import transom
from tests.support.commands import ROOT


def test_import_loads_no_submodule_or_dependency():
    program = "import sys; old = set(sys.modules); import transom; print(*set(sys.modules) - old)"
    module_names = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).split()
    assert [name for name in module_names if name.split(".")[0] not in sys.stdlib_module_names] == ["transom"]


@pytest.mark.parametrize("name", transom.__all__)
def test_exported_name_is_documented_and_listed(name):
    assert getattr(transom, name).__doc__
    assert name in dir(transom)


def test_unknown_name_raises_attribute_error():
    assert not hasattr(transom, "PeopleCount")
