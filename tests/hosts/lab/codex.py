"""Codex, pointed at the mock model."""

import json
import os
import subprocess

from tests.hosts.lab.commands import run
from tests.hosts.lab.paths import HOME, WORKSPACE, put
from tests.hosts.lab.script import Step

CONFIG_FILE = HOME / ".codex" / "config.toml"
CONFIG = """\
model = "gpt-5.5"
model_provider = "mock"
model_providers.mock = {{name = "mock", base_url = "{url}/v1", env_key = "MOCK_KEY", wire_api = "responses"}}
features = {{plugins = false, apps = false}}
"""


class Codex:
    name = "codex"
    headless = ("codex", "exec")

    def __init__(self, model):
        os.environ["MOCK_KEY"] = "no-key"
        put(CONFIG_FILE, CONFIG.format(url=model.url))

    def add_mcp_server(self, name, command, *arguments):
        run("codex", "mcp", "add", name, "--", command, *arguments)

    def start(self):
        """Nothing runs between turns."""

    def turn(self, prompt):
        return run(*self.headless, "--json", prompt)

    def follow_up(self, prompt):
        return run(*self.headless, "resume", "--last", prompt)

    def serve(self):
        return AppServer()

    def reset(self):
        """Each turn begins a new session."""

    def write_file(self, path, text):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch"
        return self.shell(f"apply_patch <<'END'\n{patch}\nEND")

    def shell(self, line):
        return Step(tool="exec_command", arguments={"cmd": line})

    def mcp_call(self, server, tool, **arguments):
        return Step(tool=tool, namespace=f"mcp__{server}", arguments=arguments)

    def shell_in_background(self, line):
        """Codex hands the model a session's id for a command that outlasts the wait."""
        return Step(tool="exec_command", arguments={"cmd": line, "yield_time_ms": 250})

    def spawn(self, prompt):
        return Step(
            tool="spawn_agent",
            namespace="multi_agent_v1",
            arguments={"message": prompt},
        )

    def spawn_task(self, prompt):
        """A sub-agent by Codex's second protocol. Call it before Codex starts."""
        config = CONFIG_FILE.read_text()
        put(
            CONFIG_FILE,
            config.replace("features = {", "features = {multi_agent_v2 = true, "),
        )
        arguments = {"message": prompt, "task_name": "task", "fork_turns": "none"}
        return Step(tool="spawn_agent", namespace="collaboration", arguments=arguments)


class AppServer:
    """The server behind Codex's own interfaces. Its threads stay open between turns."""

    def __init__(self):
        self._process = subprocess.Popen(
            ["codex", "app-server"],
            cwd=WORKSPACE,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._ask("initialize", clientInfo={"name": "lab", "version": "1"})

    def new_thread(self):
        started = self._ask(
            "thread/start",
            cwd=str(WORKSPACE),
            approvalPolicy="never",
            sandbox="danger-full-access",
        )
        return started["thread"]["id"]

    def turn(self, thread, prompt):
        self._ask(
            "turn/start", threadId=thread, input=[{"type": "text", "text": prompt}]
        )
        for message in map(json.loads, self._process.stdout):
            is_end = message.get("method") == "turn/completed"
            if is_end and message["params"]["threadId"] == thread:
                return

    def close(self):
        self._process.communicate(timeout=60)

    def _ask(self, method, **params):
        request = {"id": method, "method": method, "params": params}
        print(json.dumps(request), file=self._process.stdin, flush=True)
        for message in map(json.loads, self._process.stdout):
            if message.get("id") == method:
                assert "result" in message, message
                return message["result"]
        raise AssertionError("Codex's server has ended.")
