"""The real orun CLI, in a copy of the bakery workspace."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

BAKERY = Path(__file__).parent / "bakery"
_SECRET_BLOCK = re.compile(r"^( +)(secretEnv|optionalSecretEnv|parameters):.*\n(\1 +.*\n)*", re.MULTILINE)


class Orun:
    """`env` may be changed between commands. Without `secrets`, the jobs neither read nor publish any."""

    def __init__(self, folder, url, token=None, *, workspace="acme", project="bakery", secrets=False):
        self.binary = os.environ.get("ORUN_BIN") or pytest.skip("ORUN_BIN does not name the orun CLI")
        self.folder = shutil.copytree(BAKERY, folder / "bakery")
        self.plan_file = folder / "plan.json"
        (folder / "home").mkdir()
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder / "home"),
            "TMPDIR": str(folder / "home"),
            "ORUN_BACKEND_URL": url,
            "ORUN_CREDENTIAL_STORE": "file",
            "ORUN_NO_TUI": "1",
            "NO_COLOR": "1",
        }
        given = {"ORUN_TOKEN": token, "ORUN_WORKSPACE": workspace, "ORUN_PROJECT": project}
        self.env |= {name: value for name, value in given.items() if value}
        if not secrets:
            for component in self.folder.rglob("component.yaml"):
                component.write_text(_SECRET_BLOCK.sub("", component.read_text()))
        self.git("init", "-qb", "main")
        # A GitHub remote would make the CLI call GitHub.
        self.git("remote", "add", "origin", "http://127.0.0.1/acme/bakery.git")
        self.commit()

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=self.folder, env=self.env, check=True)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "Change the bakery")

    def start(self, *arguments, **env):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(
            [self.binary, *map(str, arguments)], cwd=self.folder, env=self.env | env, text=True, **pipes
        )

    def __call__(self, *arguments, input="", status=0, **env):
        """Run a command to its end, and return all that it printed."""
        return output_of(self.start(*arguments, **env), input=input, status=status)

    def ask_mcp(self, tool, *, fails=False, **arguments):
        """The text that a tool of `orun mcp` answers with."""
        hello = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        calls = {"initialize": hello, "tools/call": {"name": tool, "arguments": {"workspace": "acme", **arguments}}}
        lines = [{"jsonrpc": "2.0", "id": name, "method": name, "params": params} for name, params in calls.items()]
        printed = self("mcp", "serve", input="".join(f"{json.dumps(line)}\n" for line in lines))
        result = [json.loads(line) for line in printed.splitlines() if line.startswith("{")][-1]["result"]
        assert bool(result.get("isError")) == fails, result
        return "".join(part["text"] for part in result["content"])

    def plan(self, *arguments):
        self("plan", "-o", self.plan_file, *arguments)

    def run_arguments(self, exec_id, job=None):
        return ["run", "--remote-state", self.plan_file, "--exec-id", exec_id, *(["--job", job] if job else [])]


def output_of(process, *, input="", status=0):
    try:
        output, _ = process.communicate(input, timeout=240)
    finally:
        process.kill()
    assert process.returncode == status, output
    return output
