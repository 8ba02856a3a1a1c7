"""What each host needs in its files, and how it is woken."""

from governance.connect.hosts.claude_code import ClaudeCode
from governance.connect.hosts.codex import Codex
from governance.connect.hosts.openclaw import OpenClaw
from governance.connect.hosts.protocol import Host

HOSTS: dict[str, Host] = {"claude-code": ClaudeCode(), "codex": Codex(), "openclaw": OpenClaw()}
