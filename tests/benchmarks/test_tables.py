import re

import pytest

from tests.support.commands import ROOT
from transom.benchmarks.goals import Goal, check_goals
from transom.benchmarks.performance import speed
from transom.benchmarks.reliability import resource_usage
from transom.benchmarks.tables import run_tables, write_table


def run_memory_benchmark(monkeypatch, peak_rss_mb):
    monkeypatch.setattr("sys.argv", ["benchmark", "data"])
    run_tables("", {"memory": lambda path: check_goals({Goal.SERVICE_MEMORY: peak_rss_mb})})


def test_write_table_replaces_only_the_named_table(tmp_path):
    page_path = tmp_path / "page.md"
    page_path.write_text("<!-- a -->\nold a\n<!-- end -->\ntext\n<!-- b -->\nold b\n<!-- end -->\n")
    write_table(page_path, "a", "new a")
    assert page_path.read_text() == "<!-- a -->\nnew a\n<!-- end -->\ntext\n<!-- b -->\nold b\n<!-- end -->\n"


def test_write_table_rejects_page_without_marker(tmp_path):
    page_path = tmp_path / "page.md"
    page_path.write_text("text\n")
    with pytest.raises(ValueError, match="<!-- a -->"):
        write_table(page_path, "a", "new a")


def test_benchmark_prints_result_and_limit_when_goal_is_met(monkeypatch, capsys):
    run_memory_benchmark(monkeypatch, 110)
    assert "| 110 MiB | 110 MiB |" in capsys.readouterr().out


def test_benchmark_exits_with_error_when_goal_is_missed(monkeypatch):
    with pytest.raises(SystemExit, match=r"SERVICE_MEMORY is 110\.1, above the limit of 110 MiB"):
        run_memory_benchmark(monkeypatch, 110.1)


def test_documentation_has_one_marker_for_each_generated_table():
    markers = re.findall(r"<!-- (?!end )(\w+) -->", (ROOT / "docs" / "benchmarks.md").read_text())
    assert sorted(markers) == sorted(["comparison", *speed.TABLE_BUILDERS, *resource_usage.TABLE_BUILDERS])
