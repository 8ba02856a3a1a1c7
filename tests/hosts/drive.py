"""Runs inside the jail: corrects a real host, applies the lesson, and looks at what the host then sends."""

import json
import os
import socket
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack
from pathlib import Path

HOME, WORKSPACE, PORT = Path.home(), Path("/srv/fleet/agent"), 8901
MOCK = f"http://127.0.0.1:{PORT}"
RULE = "Never quote prices in a first email."
# Longer than any host's cap, so that a rule in the wrong place would be cut off.
OWN_TEXT = "The operator's own first line.\n" + "".join(f"Background note number {n}.\n" for n in range(1500))


def run(*command):
    done = subprocess.run(command, cwd=WORKSPACE, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def countersign(*arguments):
    return run(sys.executable, "-m", "governance.cli", *arguments)


def serve(stack, port, *command):
    server = subprocess.Popen(command, cwd=WORKSPACE, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    stack.callback(server.terminate)
    while server.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.2)
    raise SystemExit(f"{command} ended")


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def claude_code(stack):
    os.environ.update(ANTHROPIC_BASE_URL=MOCK, ANTHROPIC_API_KEY="dummy", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1")
    return lambda prompt: run("claude", "-p", "--model", "claude-sonnet-4-5", prompt)


def codex(stack):
    os.environ["MOCK_KEY"] = "dummy"
    provider = f'{{name = "mock", base_url = "{MOCK}/v1", env_key = "MOCK_KEY", wire_api = "responses"}}'
    settings = ['model = "gpt-5.5"', 'model_provider = "mock"', f"model_providers.mock = {provider}"]
    put(HOME / ".codex/config.toml", "\n".join([*settings, "features = {plugins = false, apps = false}"]))
    return lambda prompt: run("codex", "exec", "--json", prompt)


def openclaw(stack, before_start=lambda config: None):
    os.environ.update(OPENCLAW_NO_AUTO_UPDATE="1", OPENCLAW_DISABLE_BONJOUR="1", OPENCLAW_NO_RESPAWN="1")
    provider = {
        "baseUrl": MOCK,
        "apiKey": "dummy",
        "api": "anthropic-messages",
        "request": {"allowPrivateNetwork": True},
    }
    provider["models"] = [{"id": "m", "name": "m", "contextWindow": 200000, "maxTokens": 8192}]
    config = {
        "gateway": {"mode": "local", "bind": "loopback", "port": 18789, "auth": {"mode": "token", "token": "dummy"}},
        "update": {"checkOnStart": False},
        "models": {"catalogRefresh": {"enabled": False}, "providers": {"mock": provider}},
        "agents": {"defaults": {"workspace": str(WORKSPACE), "skipBootstrap": True, "model": {"primary": "mock/m"}}},
        "plugins": {"allow": ["memory-core"]},
    }
    put(HOME / ".openclaw/openclaw.json", json.dumps(config))
    before_start(HOME / ".openclaw/openclaw.json")
    serve(stack, 18789, "openclaw", "gateway", "run")
    run("curl", "-sf", "--retry", "120", "--retry-delay", "1", "--retry-all-errors", "http://127.0.0.1:18789/readyz")
    return lambda prompt: run("openclaw", "agent", "--agent", "main", "--json", "--message", prompt)


def next_request(turn):
    turn(marker := f"Say {uuid.uuid4().hex}")
    sent = next(text for path in sorted(HOME.glob("req/*.json")) if marker in (text := path.read_text()))
    return {"rule": f"- [L1] {RULE}" in sent, "own_text": OWN_TEXT.splitlines()[0] in sent}


def teach(stack, host):
    turn = {"claude-code": claude_code, "codex": codex, "openclaw": openclaw}[host](stack)
    turn(f"No, that is wrong: {RULE}")
    seen = {"before": next_request(turn)}
    countersign("init", "--yes")
    assert [each["text"] for each in json.loads(countersign("pending", "--json"))] == [RULE]
    countersign("apply", "all")
    seen["applied"] = next_request(turn)
    countersign("undo", "L1")
    return seen | {"undone": next_request(turn)}


def provide(stack):
    claude_code(stack)(f"No, that is wrong: {RULE}")
    verdict = {"verdict": "keep", "reason": "Stated plainly.", "duplicate_of": None, "reverses": None}
    reflection = {"lessons": [{"rule": RULE, "quote": RULE}], "notes": []}
    replies = {"<proposed_rule>": verdict, "<excerpt>": reflection}
    script = [{"match": tag, "steps": [{"tool": "StructuredOutput", "input": reply}]} for tag, reply in replies.items()]
    put(HOME / "script.json", json.dumps(script))
    before = len(list(HOME.glob(".claude/projects/**/*.jsonl")))
    countersign("init", "--yes", "--provider", "claude-cli")
    pending = [each["text"] for each in json.loads(countersign("pending", "--json")) if each["skeptic"]]
    return {"pending": pending, "new_transcripts": len(list(HOME.glob(".claude/projects/**/*.jsonl"))) - before}


if __name__ == "__main__":
    put(WORKSPACE / "AGENTS.md", OWN_TEXT)
    put(HOME / "script.json", "[]")
    run("git", "init", "-q")
    with ExitStack() as servers:
        mock = Path(os.environ["LAB"], "mock.py")
        serve(servers, PORT, sys.executable, mock, str(PORT), HOME / "script.json", HOME / "req")
        result = {"teach": teach, "provide": provide}[sys.argv[1]](servers, *sys.argv[2:])
    print(json.dumps(result))
