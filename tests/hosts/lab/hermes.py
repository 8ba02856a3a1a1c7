"""Hermes Agent, pointed at the mock model."""

import os
import sqlite3
import time
from contextlib import closing

import yaml

from tests.fakes.telegram import OPERATOR, TOKEN
from tests.hosts.lab import commands
from tests.hosts.lab.chat import Chat
from tests.hosts.lab.commands import run, wait
from tests.hosts.lab.paths import HOME, WORKSPACE, put
from tests.hosts.lab.script import Step
from tests.hosts.lab.terminal import Terminal

HERMES_HOME = HOME / ".hermes"
CONFIG_FILE = HERMES_HOME / "config.yaml"
DATABASE = HERMES_HOME / "state.db"
# Outside its gateway, Hermes ignores `base_url`. This plugin points those sends at the mock too.
TO_THE_MOCK = """\
def register(context):
    import telegram

    original = telegram.Bot.__init__

    def to_the_mock(self, *arguments, **options):
        original(self, *arguments, **options | {{"base_url": "{url}/bot"}})

    telegram.Bot.__init__ = to_the_mock
"""


class Hermes:
    name = "hermes"
    headless = ("hermes", "chat", "--quiet", "--query")

    def __init__(self, model):
        os.environ.update(HERMES_DISABLE_LAZY_INSTALLS="1", HF_HUB_OFFLINE="1")
        self.config = {}
        self.configure(
            model={
                "provider": "custom",
                "default": "m",
                "base_url": model.url,
                "api_key": "no-key",
                "api_mode": "anthropic_messages",
                "context_length": 200000,
            },
            terminal={"cwd": str(WORKSPACE)},
            security={"tirith_enabled": False, "allow_lazy_installs": False},
            auxiliary={"title_generation": {"enabled": False}},
            mcp_discovery_timeout=30,
        )

    def configure(self, **sections):
        """Writes the whole file anew, so it comes before `countersign connect`."""
        self.config.update(sections)
        put(CONFIG_FILE, yaml.safe_dump(self.config))

    def add_mcp_server(self, name, command, *arguments):
        server = {"command": command, "args": list(arguments)}
        self.configure(mcp_servers={name: server})

    def add_chat(self):
        """A Telegram channel that anybody may write to, with the operator's chat as its home."""
        chat = Chat()
        extra = {"base_url": f"{chat.url}/bot"}
        self.configure(
            platforms={"telegram": {"enabled": True, "extra": extra}},
            display={"interim_assistant_messages": False, "tool_progress": "off"},
        )
        settings = (
            f"TELEGRAM_BOT_TOKEN={TOKEN}\n"
            f"TELEGRAM_HOME_CHANNEL={OPERATOR}\n"
            "TELEGRAM_ALLOW_ALL_USERS=true\n"
            "HERMES_TELEGRAM_DISABLE_FALLBACK_IPS=1\n"
        )
        put(HERMES_HOME / ".env", settings)
        plugin = HERMES_HOME / "plugins" / "mock-telegram"
        put(plugin / "plugin.yaml", "name: mock-telegram\n")
        put(plugin / "__init__.py", TO_THE_MOCK.format(url=chat.url))
        self.configure(plugins={"enabled": [plugin.name]})
        return chat

    def start(self):
        """Nothing runs between turns, unless a scenario starts the gateway."""

    def start_gateway(self):
        state = HERMES_HOME / "gateway_state.json"
        state.unlink(missing_ok=True)
        gateway = commands.start("hermes", "gateway", "run")
        assert wait(lambda: state.exists() and '"connected"' in state.read_text())
        return gateway

    def turn(self, prompt):
        return run(*self.headless, prompt)

    def follow_up(self, prompt):
        return run(*self.headless, prompt, "--continue")

    def reset(self):
        """Each turn begins a new session."""

    def open_terminal(self):
        terminal = Terminal("hermes", "chat", "--cli")
        log = HERMES_HOME / "logs" / "agent.log"
        assert wait(log.exists)
        time.sleep(15)  # it shows no sign of being ready but on its screen
        return terminal

    def rows(self, statement):
        with closing(sqlite3.connect(f"file:{DATABASE}?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(statement)]

    def call(self, tool, **arguments):
        return Step(tool=tool, arguments=arguments)

    def write_file(self, path, text):
        return self.call("write_file", path=str(path), content=text)

    def shell(self, line):
        return self.call("terminal", command=line)

    def mcp_call(self, server, tool, **arguments):
        return self.call(f"mcp__{server}__{tool}", **arguments)

    def spawn(self, prompt):
        return self.call("delegate_task", goal=prompt)
