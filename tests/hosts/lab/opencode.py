"""OpenCode, pointed at the mock model."""

import json
import os

import httpx

from tests.hosts.lab.commands import run, serve, wait
from tests.hosts.lab.paths import HOME, WORKSPACE, put
from tests.hosts.lab.script import Step
from tests.hosts.lab.terminal import Terminal

CONFIG_FILE = HOME / ".config/opencode/opencode.json"
DATABASE = HOME / ".local/share/opencode/opencode.db"
WINDOW = 200_000
SERVER_PORT = 4196


class OpenCode:
    name = "opencode"
    headless = ("opencode", "run")

    def __init__(self, model):
        os.environ["OPENCODE_DISABLE_MODELS_FETCH"] = "1"
        os.environ["OPENCODE_DISABLE_AUTOUPDATE"] = "1"
        # Before it loads any plugin, OpenCode waits for an npm install, which would retry for a minute here.
        os.environ["NPM_CONFIG_OFFLINE"] = "true"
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

    def open_terminal(self, prompt):
        return Terminal("opencode", "--prompt", prompt)

    def serve(self):
        """Starts the server behind OpenCode's own interfaces, which can ask its user, and returns a client."""
        serve(SERVER_PORT, "opencode", "serve", "--port", str(SERVER_PORT))
        client = Client()
        wait(client.is_ready)
        return client

    def write_file(self, path, text):
        return Step(tool="write", arguments={"filePath": str(path), "content": text})

    def shell(self, line):
        return Step(tool="bash", arguments={"command": line})

    def mcp_call(self, server, tool, **arguments):
        return Step(tool=f"{server}_{tool}", arguments=arguments)

    def spawn_in_background(self, prompt):
        """Call it before OpenCode starts. A plain `task` returns only when its sub-agent has ended."""
        os.environ["OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS"] = "1"
        step = self.spawn(prompt)
        step.arguments["background"] = True
        return step

    def spawn(self, prompt):
        arguments = {
            "description": "Help",
            "prompt": prompt,
            "subagent_type": "general",
        }
        return Step(tool="task", arguments=arguments)


class Client:
    """What the terminal and the web interface ask of the server."""

    def __init__(self):
        self._http = httpx.Client(
            base_url=f"http://127.0.0.1:{SERVER_PORT}",
            params={"directory": str(WORKSPACE)},
            timeout=60,
        )

    def is_ready(self):
        """A request that comes just after the server begins to listen is never answered."""
        try:
            return self._http.get("/global/health", timeout=2).is_success
        except httpx.TransportError:
            return False

    def get(self, path):
        return self._http.get(path).raise_for_status().json()

    def post(self, path, **body):
        response = self._http.post(path, json=body).raise_for_status()
        if not response.content:
            return None
        return response.json()

    def new_session(self):
        """Its path."""
        return f"/session/{self.post('/session')['id']}"

    def say(self, session, text):
        """Waits for the turn's end, and returns the prompt's id."""
        reply = self.post(f"{session}/message", parts=[{"type": "text", "text": text}])
        return reply["info"].get("parentID")

    def begin(self, session, text):
        self.post(f"{session}/prompt_async", parts=[{"type": "text", "text": text}])
