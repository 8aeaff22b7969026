import pkgutil
import re
import subprocess
import sys

import pytest

from transom.tools import commands
from transom.tools.cli import build_parser
from transom.tools.completion import format_completion_script

COMPLETE_IN_BASH = """
source "$1"; shift
COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); COMP_LINE="$*"; COMP_POINT=${#COMP_LINE}
function_name=$(complete -p transom | sed 's/.*-F \\([^ ]*\\).*/\\1/')
"$function_name"
printf '%s\\n' "${COMPREPLY[@]}"
"""


@pytest.fixture(scope="module")
def script_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("completion") / "transom.bash"
    path.write_text(format_completion_script(build_parser(), "bash"))
    path.with_name("site.yaml").touch()
    return path


def test_help_lists_every_command_once_under_its_user():
    sections = re.findall(r"^(\w+) commands .*\n((?:  .*\n)+)", build_parser().format_help(), re.MULTILINE)
    groups = {user: re.findall(r"^  (\S+)", rows, re.MULTILINE) for user, rows in sections}
    expected_names = sorted(
        module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)
    )
    assert sorted(name for names in groups.values() for name in names) == expected_names
    assert "preview" in groups["installer"]
    assert "serve" in groups["operator"]
    assert "train" in groups["researcher"]


@pytest.mark.slow
def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "transom", "--help"]
    import_log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    module_names = {line.rpartition("|")[2].strip() for line in import_log.splitlines()}
    assert "argparse" in module_names
    assert module_names.isdisjoint({"numpy", "cv2", "shtab", "fastapi", "jinja2"})


@pytest.mark.parametrize(
    ("words", "expected_completion"),
    [
        (["prev"], "preview"),
        (["preview", "--mi"], "--minutes"),
        (["token", "cr"], "create"),
        (["calibrate", "--inside", "bo"], "bottom"),
        (["check", "--config", "si"], "site.yaml"),
    ],
)
def test_bash_completes_word(script_path, words, expected_completion):
    command = ["bash", "-c", COMPLETE_IN_BASH, "bash", script_path, "transom", *words]
    result = subprocess.run(command, cwd=script_path.parent, capture_output=True, text=True, check=True)
    assert result.stdout.split() == [expected_completion]
