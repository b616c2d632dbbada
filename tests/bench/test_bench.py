import os
import subprocess
import sys

import pytest


@pytest.mark.slow
@pytest.mark.one_database
def test_every_case_runs_at_a_tiny_size(tmp_path):
    env = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    command = [sys.executable, "-m", "tests.bench", "--tiny", "--database", "sqlite"]
    # In a file, which can be read while it runs.
    with (tmp_path / "report.md").open("w+") as report:
        result = subprocess.run(command, env=env, stdout=report, stderr=subprocess.STDOUT, timeout=1800)
        report.seek(0)
        text = report.read()
    assert result.returncode == 0, text
    assert "| Record GET | SQLite |" in text
    assert "| 0 errors, 0 lost, 20 finished |" in text
