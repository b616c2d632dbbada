import os
import subprocess
import sys

import pytest


@pytest.mark.slow
@pytest.mark.one_database
def test_every_case_runs_at_a_tiny_size():
    env = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    command = [sys.executable, "-m", "tests.bench", "--tiny", "--database", "sqlite"]
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=1500)
    assert result.returncode == 0, result.stderr
    assert "| Record GET | SQLite |" in result.stdout
    assert "| 0 errors, 0 lost" in result.stdout
