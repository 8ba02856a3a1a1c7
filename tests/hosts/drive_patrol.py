"""Runs inside the jail: a real host hangs, and patrol notices and rotates it."""

import json
import os
import pty
import select
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack

import drive
import psutil
from drive import HOME, PORT, WORKSPACE, countersign, put, run, serve
from drive_gates import script, start_api, start_host, wait

TASK = "Reconcile invoice 2291 over 1,240.50 EUR. HANG"
HANGS = [{"sleep": 600, "text": "Too late."}]


def configure(host, **options):
    agent = {"runtime": host, "workspace": str(WORKSPACE), **options}
    supervision = {"stall_after": "15s", "subagent_idle_after": "15s"}
    put(HOME / ".countersign/fleet.yaml", json.dumps({"agents": {"scout": agent}, "supervision": supervision}))


def symptoms():
    countersign("run", "watch")
    return [each["symptom"] for each in json.loads(countersign("incidents", "--json"))]


def requests():
    return [json.dumps(json.loads(path.read_text())["body"]) for path in sorted(HOME.glob("req/*.json"))]


def ledger(query):
    return [row[0] for row in sqlite3.connect(HOME / ".countersign/ledger.sqlite3").execute(query)]


def begin(stack, *command):
    process = subprocess.Popen(command, cwd=WORKSPACE, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    stack.callback(process.kill)
    return process


def openclaw(stack):
    configure("openclaw")
    turn = drive.openclaw(stack)
    script(HANG=HANGS, **{"</countersign-handoff>": [{"text": "Ok."}]})
    turn("Hello. " + "Filler. " * 100 + "OLD-CONTEXT")
    begin(stack, "openclaw", "agent", "--agent", "main", "--message", TASK)
    wait(symptoms)
    seen, before = {"symptoms": symptoms()}, len(requests())
    countersign("rotate", "scout")
    wait(lambda: not symptoms())
    following = requests()[before]
    database = sqlite3.connect(f"file:{HOME}/.openclaw/agents/main/agent/openclaw-agent.sqlite?mode=ro", uri=True)
    events = database.execute("SELECT event_json FROM transcript_events").fetchall()
    return seen | {
        "handoff": "countersign-handoff" in following and "1,240.50 EUR" in following,
        "old_context": "OLD-CONTEXT" in following,
        "confirmed": ledger("SELECT state FROM recovery") == ["done"],
        "transcript_kept": TASK in str(events),
    }


def subagent(stack):
    configure("openclaw")
    turn = drive.openclaw(stack)
    spawn = {"tool": "tool_call", "input": {"id": "sessions_spawn", "args": {"task": "Count the leads. CHILD"}}}
    script(SPAWN=[spawn, {"text": "Started."}], CHILD=HANGS)
    turn("SPAWN")
    seen = {"reported": wait(lambda: symptoms() == ["idle_subagent"])}
    configure("openclaw", stop_idle_subagents=True)
    wait(lambda: not symptoms())
    return seen | {"stopped": ledger("SELECT action || ' ' || state FROM recovery") == ["stop done"]}


def killed(stack, host):
    turn = start_host(stack, host)
    configure(host)
    start_api(stack)
    script(HANG=HANGS, AFTER=[{"text": "Carrying on."}], **{"</countersign-handoff>": [{"text": "Carrying on."}]})
    program = ("claude", "-p", "--model", "claude-sonnet-4-5") if host == "claude-code" else ("codex", "exec")

    def hang_until(condition):
        process = psutil.Process(begin(stack, *program, TASK).pid)
        wait(condition)
        found = symptoms()
        for each in [*process.children(recursive=True), process]:
            each.kill()
        time.sleep(1)
        return found

    seen = {"hung": hang_until(symptoms)}
    countersign("rotate", "scout")
    before = len(requests())
    turn("AFTER")
    seen["handoff"] = any("countersign-handoff" in each and "1,240.50 EUR" in each for each in requests()[before:])
    seen["afterwards"], before = symptoms(), len(requests())
    configure(host, stall_after="10m")
    hang_until(lambda: requests()[before:])
    return seen | {"killed": symptoms() == ["dead_process"]}


def prompting(stack):
    configure("claude-code")
    drive.claude_code(stack)
    trusted = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": ["dummy"]}}
    put(HOME / ".claude.json", json.dumps(trusted | {"projects": {str(WORKSPACE): {"hasTrustDialogAccepted": True}}}))
    script(ASK=[{"tool": "Bash", "input": {"command": "touch made.txt"}}])
    screen, terminal = pty.openpty()
    command = ["claude", "--model", "claude-sonnet-4-5", "--permission-mode", "default", "ASK"]
    stack.callback(subprocess.Popen(command, cwd=WORKSPACE, stdin=terminal, stdout=terminal, stderr=terminal).kill)
    until = time.monotonic() + 35
    while time.monotonic() < until:
        if select.select([screen], [], [], 1)[0]:
            sys.stderr.buffer.write(os.read(screen, 65536))
    found = symptoms()
    return {"state": json.loads(countersign("status", "--json"))["agents"][0]["state"], "symptoms": found}


if __name__ == "__main__":
    put(HOME / "script.json", "[]")
    WORKSPACE.mkdir(parents=True)
    run("git", "init", "-q")
    with ExitStack() as servers:
        mock = os.path.join(os.environ["LAB"], "mock.py")
        serve(servers, PORT, sys.executable, mock, str(PORT), HOME / "script.json", HOME / "req")
        scenario = {"openclaw": openclaw, "subagent": subagent, "killed": killed, "prompting": prompting}[sys.argv[1]]
        print(json.dumps(scenario(servers, *sys.argv[2:])))
