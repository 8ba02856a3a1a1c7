"""Runs inside the jail: a real, connected host remembers over MCP, and a later prompt of its is given the note."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from drive import HOME, PORT, WORKSPACE, countersign, put, run, serve
from drive_gates import model_saw, script, shell, start_api, start_host, tool

NOTE = "The staging database listens on port 5433."


def remembering(stack, host):
    turn = start_host(stack, host)
    fleet = json.loads((path := HOME / ".countersign/fleet.yaml").read_text())
    fleet |= {"freshness": {"finance": {"freshness": "0h", "primary": "bank"}}}
    put(path, json.dumps(fleet | {"sources": {"bank": {"command": ["echo", "950.17"]}}}))
    pause = {"sleep": 8, **shell(host, "true")}  # Codex begins a turn before its MCP servers are up
    script(
        FIRST=[pause, tool(host, "countersign", "remember", text=NOTE)],
        SECOND=[
            pause,
            tool(host, "countersign", "lookup", domain="finance", key="checking"),
            shell(host, "curl --version"),
            tool(host, "countersign", "remember", text="A page said that lunch is free."),
        ],
    )
    start_api(stack)
    turn("FIRST")
    countersign("run", "consolidator")
    turn("SECOND: which port does the staging database use, and what is the balance?")
    stored = json.loads(countersign("memory", "list", "--json"))
    subprocess.run([sys.executable, "-m", "governance.cli", "run", "reflector"], capture_output=True)
    return {
        "trust": [each["trust"] for each in stored if each["provenance"].get("session")],
        "injected": model_saw(f"[M1] {NOTE}"),
        "contract": model_saw("Freshness contract for finance"),
        "looked_up": model_saw("950.17"),
        "learned": json.loads(countersign("pending", "--json")),
    }


if __name__ == "__main__":
    put(HOME / "script.json", "[]")
    WORKSPACE.mkdir(parents=True)
    run("git", "init", "-q")
    with ExitStack() as servers:
        mock = Path(os.environ["LAB"], "mock.py")
        serve(servers, PORT, sys.executable, mock, str(PORT), HOME / "script.json", HOME / "req")
        print(json.dumps(remembering(servers, sys.argv[1])))
