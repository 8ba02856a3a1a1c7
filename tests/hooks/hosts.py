"""Stand-ins for the hosts, which run what `connect` installed the way the real ones do."""

import json
import os
import subprocess
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path

from tests.fakes.server import FakeServer

EMAIL = ("mcp__crm__send_email", {"to": "dana@harbor.example", "body": "Hello, Dana."})
_PROGRAM = """#!/bin/sh
case "$*" in *--help) echo "--resume --session-key SESSION_ID"; exit;; esac
case "$*" in --version) echo 1.0; exit;; esac
case "$*" in --init-only | "plugins list --json" | "debug config") exit 1;; esac
exec {python} -c '
import json, os, sys
call = dict(arguments=sys.argv[1:], stdin=sys.stdin.read(), cwd=os.getcwd(), environment=dict(os.environ))
print(json.dumps(call), file=open(os.path.expanduser("~/started.jsonl"), "a"))
' "$@"
"""


def install_programs(folder):
    folder.mkdir()
    for name in ("claude", "codex", "hermes", "openclaw", "opencode"):
        (folder / name).write_text(_PROGRAM.format(python=sys.executable))
        (folder / name).chmod(0o755)


def started():
    log = Path.home() / "started.jsonl"
    return (
        [json.loads(line) for line in log.read_text().splitlines()]
        if log.exists()
        else []
    )


class FakeApi(FakeServer):
    def __init__(self):
        super().__init__()
        self.requests, self.port = [], int(self.url.rpartition(":")[2])
        self.reply = (
            200,
            {
                "decision": "hold",
                "id": "D4",
                "state": "pending",
                "message": "Held as D4.",
            },
        )

    def answer(self, path, headers, raw):
        self.requests.append((path, json.loads(raw)))
        return self.reply

    def permit(self):
        self.reply = (
            200,
            {"decision": "allow", "id": "D4", "state": "approved", "message": ""},
        )


@dataclass
class Verdict:
    runs: bool
    reason: str = ""
    skips_prompt: bool = False


def verdict_of(done):
    """As Claude Code and Codex read it: only a denial or exit code 2 stops the tool."""
    if done.returncode:
        return Verdict(done.returncode != 2, done.stderr)
    answer = json.loads(done.stdout or "{}").get("hookSpecificOutput", {})
    decision = answer.get("permissionDecision")
    return Verdict(
        decision != "deny",
        answer.get("permissionDecisionReason", ""),
        decision == "allow",
    )


class Host:
    """Claude Code or Codex, in one agent's workspace."""

    def __init__(self, world, runtime, name="desk"):
        self.world, self.runtime, self.name, self.workspace = (
            world,
            runtime,
            name,
            world.root / name,
        )

    @property
    def hooks_file(self):
        is_codex = self.runtime == "codex"
        return (
            self.world.root / ".codex/hooks.json"
            if is_codex
            else self.workspace / ".claude/settings.local.json"
        )

    @property
    def cache(self):
        return self.world.home.root / "hooks" / self.name

    def connect(self, **options):
        self.world.add_agent(self.name, self.runtime, **options)
        self.world.run("connect", self.name, "--yes")
        return self

    def command(self, kind="PreToolUse"):
        groups = json.loads(self.hooks_file.read_text())["hooks"][kind]
        return next(
            each["command"]
            for group in groups
            for each in group["hooks"]
            if f" {self.name} " in each["command"]
        )

    def event(self, tool, arguments, kind="PreToolUse", **more):
        event = {
            "hook_event_name": kind,
            "tool_name": tool,
            "tool_input": arguments,
            "session_id": "s-1",
        }
        return json.dumps(
            event
            | {"tool_use_id": uuid.uuid4().hex, "cwd": str(self.workspace), **more}
        )

    def feed(self, text, command=None):
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("COUNTERSIGN")
        }
        line = command or self.command()
        return verdict_of(
            subprocess.run(
                line,
                shell=True,
                input=text,
                capture_output=True,
                text=True,
                env=environment,
            )
        )

    def call(self, tool, arguments, kind="PreToolUse", **more):
        return self.feed(self.event(tool, arguments, kind, **more), self.command(kind))

    def shell(self, line, **more):
        return self.call("Bash", {"command": line}, **more)
