"""Runs inside the jail: a real, connected host calls gated tools, and the operator approves at the terminal."""

import json
import os
import shutil
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import drive
from drive import HOME, MOCK, PORT, WORKSPACE, countersign, put, run, serve

API_PORT, OWNER, STRANGER = 8399, 1001, 2002
SENT = HOME / "sent.txt"
MAILER = {"command": sys.executable, "args": [str(Path(__file__).with_name("mailer.py")), str(SENT)]}


def script(**turns):
    """Each keyword is a word of a prompt, with the model's steps after it."""
    rules = [{"match": word.replace("_", "-"), "steps": steps} for word, steps in turns.items()]
    put(HOME / "script.json", json.dumps(rules))


def tool(host, server, name, **arguments):
    return {
        "claude-code": {"tool": f"mcp__{server}__{name}", "input": arguments},
        "codex": {"tool": name, "namespace": f"mcp__{server}", "input": arguments},
        "openclaw": {"tool": "tool_call", "input": {"id": f"{server}__{name}", "args": arguments}},
    }[host]


def shell(host, line):
    name, key = {"claude-code": ("Bash", "command"), "codex": ("exec_command", "cmd")}.get(host, ("exec", "command"))
    return {"tool": name, "input": {key: line}}


def wait(condition, seconds=150):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(1)
    return bool(condition())


def model_saw(text):
    return any(text in json.dumps(json.loads(path.read_text())["body"]) for path in HOME.glob("req/*.json"))


def sent():
    return SENT.read_text().splitlines() if SENT.exists() else []


def start_api(stack):
    serve(stack, API_PORT, sys.executable, "-m", "governance.api")


def approve(proposal):
    countersign("send", proposal)  # the first shows it
    countersign("send", proposal)


def state(proposal):
    return json.loads(countersign("why", proposal, "--json"))[0]["state"]


def connect():
    countersign("connect", "scout", "--yes")


def hook_check():
    countersign("sessions")
    done = subprocess.run([sys.executable, "-m", "governance.cli", "doctor", "--json"], capture_output=True)
    return next(each["status"] for each in json.loads(done.stdout) if each["name"] == "hook of scout")


def start_host(stack, host, **options):
    agent = {"runtime": host, "workspace": str(WORKSPACE), **options}
    put(HOME / ".countersign/fleet.yaml", json.dumps({"agents": {"scout": agent}}))
    put(HOME / ".countersign/.env", f"COUNTERSIGN_API_PORT={API_PORT}\n")
    if host == "openclaw":
        return drive.openclaw(stack, before_start=set_up_openclaw)
    turn = {"claude-code": drive.claude_code, "codex": drive.codex}[host](stack)
    if host == "codex":
        with (HOME / ".codex/config.toml").open("a") as file:
            file.write("\n[mcp_servers.crm]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in MAILER.items()))
    else:
        run("claude", "mcp", "add", "crm", "--", MAILER["command"], *MAILER["args"])
    connect()
    return turn


def set_up_openclaw(path):
    telegram = {"botToken": "111:dummy", "apiRoot": MOCK, "dmPolicy": "open", "allowFrom": ["*"]}
    config = json.loads(path.read_text()) | {
        "mcp": {"servers": {"crm": MAILER}},
        "commands": {"ownerAllowFrom": [f"telegram:{OWNER}"]},
        "channels": {"telegram": {"enabled": True, **telegram}},
        "plugins": {"allow": ["memory-core", "telegram"]},
    }
    put(path, json.dumps(config, indent=2))
    connect()


def tools(stack, host):
    turn, seen = start_host(stack, host), {}
    email = tool(host, "crm", "send_email", to="dana@harbor.example", body="Hello, Dana.")
    draft = tool(host, "countersign", "propose_draft", channel="email", to="lee@pine.example", body="Hello, Lee.")
    pause = {"sleep": 8, **shell(host, "true")}  # Codex begins a turn before its MCP servers are up
    script(FIRST=[pause, email, draft, shell(host, "countersign send D1")], countersign_release=[email, email])
    with ExitStack() as api:
        start_api(api)
        turn("FIRST")
        seen["held"] = {"sent": sent(), "states": [state("D1"), state("D2")], "told": model_saw("D1")}
        seen["may_decide"] = not model_saw("Only the operator may run")
        approve("D1")
        wait(lambda: state("D1") == "done")
        wait(lambda: last_step() == {"text": "Done."})
        seen["approved"] = {"sent": sent(), "state": state("D1")}
    time.sleep(2)
    script(STOPPED=[pause, email, shell(host, "echo ordinary-4''2")])
    turn("STOPPED")
    seen["stopped"] = {"sent": sent(), "told": model_saw("is not running"), "works": model_saw("ordinary-42")}
    seen["doctor"] = hook_check()
    put(HOME / ".countersign/hooks/scout/kit.json", "{")
    script(BROKEN=[shell(host, "echo broken-4''2")])
    turn("BROKEN")
    seen["broken"] = {"told": model_saw("hook is broken"), "works": model_saw("broken-42")}
    return seen


def last_step():
    return json.loads(max(HOME.glob("req/*.json")).read_text())["step"]


def chat(sender, text):
    person = {"id": sender, "first_name": "Someone"}
    message = {"from": {**person, "is_bot": False}, "chat": {**person, "type": "private"}, "text": text}
    urllib.request.urlopen(f"{MOCK}/inject", json.dumps(message).encode()).close()


def delivered(to):
    calls = map(json.loads, (HOME / "req/telegram.jsonl").read_text().splitlines())
    bodies = (each["body"] for each in calls if each["method"].startswith(("sendMessage", "sendRich", "editMessage")))
    return [each.get("text", str(each)) for each in bodies if str(each.get("chat_id")) == str(to)]


def is_proposed(proposal):
    try:
        return state(proposal) == "pending"
    except AssertionError:
        return False


def replies(stack):
    start_host(stack, "openclaw", gate_replies=True)
    start_api(stack)
    arguments = {"action": "send", "channel": "telegram", "target": "3003", "message": "By the tool."}
    message = {"tool": "tool_call", "input": {"id": "message", "args": arguments}}
    script(
        OWNER=[message, {"text": "To the owner."}],
        STRANGER=[{"text": "To a stranger."}],
        countersign_release=[message],
    )
    chat(OWNER, "OWNER")
    wait(lambda: "To the owner." in delivered(OWNER))
    chat(STRANGER, "STRANGER")
    wait(lambda: is_proposed("D2"))
    time.sleep(5)
    seen = {"held": [delivered(each) for each in (OWNER, 3003, STRANGER)]}
    for proposal in ("D2", "D1"):
        approve(proposal)
        wait(lambda proposal=proposal: state(proposal) == "done", 90)
    seen["approved"] = [delivered(each) for each in (3003, STRANGER)]
    return seen | {"states": [state("D1"), state("D2")], "more": is_proposed("D3")}


def main():
    put(HOME / "script.json", "[]")
    WORKSPACE.mkdir(parents=True)
    run("git", "init", "-q")
    with ExitStack() as servers:
        if keep := os.environ.get("KEEP_HOME"):  # the jail's is gone afterwards
            servers.callback(shutil.copytree, HOME, keep, symlinks=True, ignore=shutil.ignore_patterns("tmp"))
        mock = Path(os.environ["LAB"], "mock.py")
        serve(servers, PORT, sys.executable, mock, str(PORT), HOME / "script.json", HOME / "req")
        print(json.dumps({"tools": tools, "replies": replies}[sys.argv[1]](servers, *sys.argv[2:])))


if __name__ == "__main__":
    main()
