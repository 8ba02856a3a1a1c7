"""OpenCode, pointed at the mock model."""

import json
import os

from tests.hosts.lab.commands import run
from tests.hosts.lab.paths import HOME, put
from tests.hosts.lab.script import Step

CONFIG_FILE = HOME / ".config/opencode/opencode.json"
DATABASE = HOME / ".local/share/opencode/opencode.db"
WINDOW = 200_000


class OpenCode:
    name = "opencode"
    headless = ("opencode", "run")

    def __init__(self, model):
        os.environ["OPENCODE_DISABLE_MODELS_FETCH"] = "1"
        os.environ["OPENCODE_DISABLE_AUTOUPDATE"] = "1"
        # Before it loads any plugin, OpenCode waits for an npm install, which would retry for a minute here.
        os.environ["npm_config_offline"] = "true"
        provider = {
            "npm": "@ai-sdk/anthropic",
            "options": {"baseURL": f"{model.url}/v1", "apiKey": "no-key"},
            "models": {"scripted": {"limit": {"context": WINDOW, "output": 8000}}},
        }
        config = {
            "$schema": "https://opencode.ai/config.json",
            "model": "mock/scripted",
            "provider": {"mock": provider},
            # A request for a session's title repeats the prompt, and would use up a step of the script.
            "agent": {"title": {"disable": True}},
        }
        put(CONFIG_FILE, json.dumps(config, indent=2))

    def configure(self, **sections):
        config = json.loads(CONFIG_FILE.read_text())
        put(CONFIG_FILE, json.dumps(config | sections, indent=2))

    def add_mcp_server(self, name, command, *arguments):
        self.configure(mcp={name: {"type": "local", "command": [command, *arguments]}})

    def start(self):
        """Nothing runs between turns."""

    def turn(self, prompt, *options, check=True):
        return run(*self.headless, "--format", "json", *options, prompt, check=check)

    def follow_up(self, prompt):
        return self.turn(prompt, "--continue")

    def reset(self):
        """Each turn begins a new session."""

    def write_file(self, path, text):
        return Step(tool="write", arguments={"filePath": str(path), "content": text})

    def shell(self, line):
        return Step(tool="bash", arguments={"command": line})

    def mcp_call(self, server, tool, **arguments):
        return Step(tool=f"{server}_{tool}", arguments=arguments)

    def spawn(self, prompt):
        arguments = {
            "description": "Help",
            "prompt": prompt,
            "subagent_type": "general",
        }
        return Step(tool="task", arguments=arguments)
