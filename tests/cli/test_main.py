"""The frame around every command."""

import json
import subprocess
import sys
from unittest.mock import Mock

import pytest
from click.testing import CliRunner

from cartgraph.cli import COMMANDS, main

HEAVY = ["numpy", "pandas", "pyarrow", "torch"]


def imported_by(*commands, then=""):
    """Which heavy libraries a new process has after running the commands."""
    script = f"""
import json, sys
from cartgraph.cli import main
for command in {commands!r}:
    main(command, standalone_mode=False)
found = [name for name in {HEAVY!r} if name in sys.modules]
{then}
print(json.dumps(found))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def test_no_help_page_imports_anything_heavy():
    # In the order that would show it: a light command hides the heavy libraries from the driver for those after it.
    names = sorted(COMMANDS, key=lambda name: COMMANDS[name].light)
    assert imported_by(["--help"], *([name, "--help"] for name in names)) == []


def test_status_imports_nothing_heavy_and_pandas_still_works_afterwards(workspace):
    assert imported_by(["status"], then="import pandas; assert pandas.Series([1, 2]).sum() == 3") == []


def test_help_lists_the_commands():
    listed = CliRunner().invoke(main, ["--help"]).stdout.split("Commands:")[1]
    assert {"demo", "load", "run", "recommend", "status", "db"} <= {
        line.split()[0] for line in listed.split("\n")[1:-1]
    }


@pytest.mark.parametrize("place", [0, 1, 2])
def test_home_may_come_before_between_or_after_the_commands_names(cli, tmp_path, place):
    arguments = ["db", "status", "--format", "json"]
    arguments[place:place] = ["--home", tmp_path / "named"]
    assert json.loads(cli(*arguments).stdout)["folder"] == str(tmp_path / "named" / "neo4j")


def test_a_folder_that_cannot_be_made_gets_one_sentence(cli, tmp_path):
    (tmp_path / "file").touch()
    result = cli("db", "start", "--home", tmp_path / "file" / "home")
    assert result.exit_code == 1
    assert result.stderr.startswith(f"Error: Cannot use {tmp_path / 'file'}")
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (OSError("libgomp.so.1: cannot open shared object file: No such file or directory"), "apt install libgomp1"),
        (ImportError("libstdc++.so.6: cannot open shared object file: No such file"), "libstdc++.so.6 cannot be"),
        (OSError("dlopen(/x/libtorch_cpu.dylib, 6): Library not loaded: @rpath/libomp.dylib\n  Reason"), "brew"),
        (ImportError("DLL load failed while importing _duckdb: The specified module could not be found."), "C++"),
    ],
)
def test_a_missing_system_library_gets_one_sentence(monkeypatch, tmp_path, error, advice):
    monkeypatch.setattr("cartgraph.Shop.db_status", Mock(side_effect=error))
    result = CliRunner().invoke(main, ["db", "status", "--home", str(tmp_path)], catch_exceptions=False)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert advice in result.stderr


def test_quiet_leaves_out_notes(cli):
    assert cli("db", "stop").stderr
    assert not cli("--quiet", "db", "stop").stderr
