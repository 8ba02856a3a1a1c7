"""OpenClaw, pointed at the mock model."""

import json
import os
import urllib.request

from tests.fakes.telegram import OPERATOR, TOKEN
from tests.hosts.lab.chat import Chat
from tests.hosts.lab.commands import run, serve, wait
from tests.hosts.lab.paths import HOME, WORKSPACE, put
from tests.hosts.lab.script import Step

PORT = 18789
CONFIG_FILE = HOME / ".openclaw" / "openclaw.json"
DATABASE = HOME / ".openclaw" / "agents" / "main" / "agent" / "openclaw-agent.sqlite"


class OpenClaw:
    name = "openclaw"
    headless = ("openclaw", "agent", "--agent", "main", "--json", "--message")

    def __init__(self, model):
        os.environ.update(
            OPENCLAW_NO_AUTO_UPDATE="1",
            OPENCLAW_DISABLE_BONJOUR="1",
            OPENCLAW_NO_RESPAWN="1",
        )
        provider = {
            "baseUrl": model.url,
            "apiKey": "no-key",
            "api": "anthropic-messages",
            "request": {"allowPrivateNetwork": True},
            "models": [
                {"id": "m", "name": "m", "contextWindow": 200000, "maxTokens": 8192}
            ],
        }
        defaults = {
            "workspace": str(WORKSPACE),
            "skipBootstrap": True,
            "model": {"primary": "mock/m"},
        }
        self.config = {}
        self.configure(
            gateway={
                "mode": "local",
                "bind": "loopback",
                "port": PORT,
                "auth": {"mode": "token", "token": "no-key"},
            },
            update={"checkOnStart": False},
            models={
                "catalogRefresh": {"enabled": False},
                "providers": {"mock": provider},
            },
            agents={"defaults": defaults},
            plugins={"allow": ["memory-core"]},
        )

    def configure(self, **sections):
        """Writes the whole file anew, so it comes before `countersign connect`."""
        self.config.update(sections)
        put(CONFIG_FILE, json.dumps(self.config, indent=2))

    def add_mcp_server(self, name, command, *arguments):
        self.configure(mcp={"servers": {name: {"command": command, "args": arguments}}})

    def add_chat(self):
        """A Telegram channel that anybody may write to, with the operator as its owner."""
        chat = Chat()
        telegram = {
            "enabled": True,
            "botToken": TOKEN,
            "apiRoot": chat.url,
            "dmPolicy": "open",
            "allowFrom": ["*"],
        }
        self.configure(
            channels={"telegram": telegram},
            commands={"ownerAllowFrom": [f"telegram:{OPERATOR}"]},
            plugins={"allow": ["memory-core", "telegram"]},
        )
        return chat

    def start(self):
        self._gateway = serve(PORT, "openclaw", "gateway", "run")
        assert wait(_is_ready), "the gateway never became ready"

    def stop(self):
        self._gateway.terminate()
        self._gateway.wait()

    def turn(self, prompt):
        return run(*self.headless, prompt)

    def reset(self):
        run(
            "openclaw",
            "gateway",
            "call",
            "sessions.reset",
            "--params",
            json.dumps({"key": "agent:main:main"}),
        )

    def call(self, tool, **arguments):
        """Most tools are reached through one wrapper."""
        return Step(tool="tool_call", arguments={"id": tool, "args": arguments})

    def follow_up(self, prompt):
        return self.turn(prompt)

    def write_file(self, path, text):
        return Step(tool="write", arguments={"path": str(path), "content": text})

    def shell(self, line):
        return Step(tool="exec", arguments={"command": line})

    def shell_in_background(self, line):
        return Step(tool="exec", arguments={"command": line, "background": True})

    def mcp_call(self, server, tool, **arguments):
        return self.call(f"{server}__{tool}", **arguments)

    def spawn(self, prompt):
        return self.call("sessions_spawn", task=prompt)


def _is_ready():
    try:
        urllib.request.urlopen(f"http://127.0.0.1:{PORT}/readyz", timeout=10).close()
    except OSError:
        return False
    return True
