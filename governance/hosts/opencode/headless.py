"""One turn of OpenCode as an agent that is denied every tool, with a database that lives only in memory."""

import json

from governance.hosts.headless import (
    Answer,
    Headless,
    Run,
    Tokens,
    TurnFailed,
    json_records,
)
from governance.hosts.opencode import layout
from governance.hosts.opencode.settings import read_config
from governance.hosts.reader import field, token_sum

_AGENT = "countersign-eval"


class OpenCodeHeadless(Headless):
    program = "opencode"
    key_variables = (
        "ANTHROPIC_API_KEY",
        "OPENAI_API_KEY",
        "OPENROUTER_API_KEY",
        "OPENCODE_API_KEY",
        "GEMINI_API_KEY",
        "GOOGLE_GENERATIVE_AI_API_KEY",
    )

    def answer(self, run: Run, environment: dict[str, str]) -> Answer:
        # An agent's own rules come after all others, and the last rule that matches counts.
        config = {
            "agent": {_AGENT: {"mode": "primary", "permission": {"*": "deny"}}},
            "mcp": {name: {"enabled": False} for name in _servers(environment)},
            "snapshot": False,
        }
        # With a title given, OpenCode does not ask a model for one.
        options = ["--pure", "--format", "json", "--agent", _AGENT, "--title", _AGENT]
        done = run(
            [self.program, "run", *options],
            OPENCODE_CONFIG_CONTENT=json.dumps(config),
            OPENCODE_DB=":memory:",
        )
        events = json_records(done.stdout)
        if done.returncode:
            last_event = next(reversed(events), None)
            said = field(last_event, "error", "data", "message")
            raise TurnFailed(said or done.stderr)
        text = ""
        usage = None
        for event in events:
            if event.get("type") == "text":
                text = str(field(event, "part", "text") or "")
            elif event.get("type") == "step_finish":
                usage = field(event, "part", "tokens")
        if not usage:
            return Answer(text, None)
        tokens = Tokens(
            input=token_sum(usage, "input"),
            output=token_sum(usage, "output", "reasoning"),
            cache_write=token_sum(field(usage, "cache"), "write"),
            cache_read=token_sum(field(usage, "cache"), "read"),
        )
        return Answer(text, tokens)


def _servers(environment: dict[str, str]) -> list[str]:
    """The user's MCP servers. Their tools are denied in any case, so they need not be started."""
    names: list[str] = []
    for name in layout.CONFIG_NAMES:
        table = read_config(layout.config_folder(environment) / name).get("mcp")
        if isinstance(table, dict):
            names += table
    return names
