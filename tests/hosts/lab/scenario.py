"""Runs a scenario in a jail of its own. A scenario is a function of (host, model) that returns what it saw."""

import importlib
import json
import sys

from tests.hosts.lab import commands, jail
from tests.hosts.lab.claude_code import ClaudeCode
from tests.hosts.lab.codex import Codex
from tests.hosts.lab.hermes import Hermes
from tests.hosts.lab.model import ScriptedModel
from tests.hosts.lab.openclaw import OpenClaw
from tests.hosts.lab.opencode import OpenCode

HOSTS = {host.name: host for host in (ClaudeCode, Codex, OpenClaw, Hermes, OpenCode)}


def in_jail(scenario, host_name):
    command = [
        sys.executable,
        "-m",
        __name__,
        scenario.__module__,
        scenario.__name__,
        host_name,
    ]
    done = jail.run(
        *command, capture_output=True, text=True, errors="replace", timeout=900
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def _play(module, function, host_name):
    if not jail.is_inside():
        raise SystemExit("A real host runs only in the jail.")
    scenario = getattr(importlib.import_module(module), function)
    commands.run("git", "init", "-q")
    model = ScriptedModel()
    host = HOSTS[host_name](model)
    print(json.dumps(scenario(host, model)))


if __name__ == "__main__":
    _play(*sys.argv[1:])
