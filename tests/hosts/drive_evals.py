"""Runs inside the jail: a real host as a contestant, and an approved skill in its next request."""

import json
import os
import sys
import uuid
from contextlib import ExitStack
from pathlib import Path

from drive import HOME, PORT, RULE, WORKSPACE, claude_code, codex, countersign, openclaw, put, run, serve

from governance.config.home import Home
from governance.review import proposals
from governance.wiring import Countersign

SKILL = "---\nname: send-monthly-invoices\ndescription: Sends the invoices.\n---\n\n1. Export.\n2. Send.\n"
ACTING_TOOLS = {"Bash", "Write", "Edit", "WebFetch", "exec_command", "shell", "shell_command", "web_search"}


def requests(marker):
    return [text for path in sorted(HOME.glob("req/*.json")) if marker in (text := path.read_text())]


def start(stack, host):
    turn = {"claude-code": claude_code, "codex": codex, "openclaw": openclaw}[host](stack)
    turn(f"No, that is wrong: {RULE}")
    countersign("init", "--yes")
    countersign("apply", "L1")
    return turn, json.loads(countersign("sessions", "--json"))[0]["agent"]


def contest(stack, host):
    _, agent = start(stack, host)
    put(HOME / "tasks.yaml", "- {name: colour, prompt: From now on always name a colour., checks: {holds: [teal]}}")
    put(HOME / "script.json", json.dumps([{"match": "name a colour", "steps": [{"text": "Teal."}]}]))
    with (HOME / ".countersign/fleet.yaml").open("a") as fleet:
        fleet.write(f"\nevals: {{tasks: ~/tasks.yaml, contestants: {{ours: {{agent: {agent}}}}}}}\n")
    transcripts = set(HOME.glob(".c*/**/*.jsonl"))
    countersign("run", "scorecard")
    countersign("run", "reflector")
    (row,), sent = json.loads(countersign("scorecard", "--json")), requests("name a colour")
    offered = {name for name in ACTING_TOOLS for text in sent if f'"name": "{name}"' in json.dumps(json.loads(text))}
    return {
        "score": row["score"],
        "how": row["detail"],
        "rule": all(RULE in text for text in sent),
        "tools": sorted(offered),
        "new_transcripts": len(set(HOME.glob(".c*/**/*.jsonl")) - transcripts),
        "learned": json.loads(countersign("pending", "--json")),
    }


def skill(stack, host):
    turn, agent = start(stack, host)
    payload = {"name": "send-monthly-invoices", "description": "", "text": SKILL, "evidence": [], "sessions": 2}
    with Countersign.open(Home.from_environment()).ledger.write() as tx:
        proposals.stage(tx, "skill", "S", agent, payload | {"skeptic_reason": ""}, 0)
    seen = {}
    for verb in ("apply", "undo"):
        countersign(verb, "S1")
        if host == "openclaw":  # it lists skills once a session
            run("openclaw", "gateway", "call", "sessions.reset", "--params", '{"key": "agent:main:main"}')
        turn(marker := f"Say {uuid.uuid4().hex}")
        seen[verb] = payload["name"] in requests(marker)[0]
    return seen


def loading(stack, host):
    turn, _ = start(stack, host)
    before = json.loads(countersign("track", "--json"))[0]["loaded_at"]
    turn("Say hello")
    return {"before": before, "after": bool(json.loads(countersign("track", "--json"))[0]["loaded_at"])}


if __name__ == "__main__":
    put(WORKSPACE / "AGENTS.md", "The operator's own first line.\n")
    put(HOME / "script.json", "[]")
    run("git", "init", "-q")
    with ExitStack() as servers:
        mock = Path(os.environ["LAB"], "mock.py")
        serve(servers, PORT, sys.executable, mock, str(PORT), HOME / "script.json", HOME / "req")
        result = {"contest": contest, "skill": skill, "loading": loading}[sys.argv[1]](servers, sys.argv[2])
    print(json.dumps(result))
