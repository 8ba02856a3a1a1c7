"""Who writes a session's prompts. Hermes stores them all under the role `user`."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from governance.hosts.hermes.plugin.profile import Profile

# `shared` is a chat in which several people write to one session, or a source in which anybody can claim a name.
Standing = Literal[
    "typed", "headless", "owner", "unconfirmed", "stranger", "shared", "automation"
]
TERMINAL = "cli"
AT_THE_MACHINE = (TERMINAL, "tui", "desktop", "acp")
_AUTOMATIC = ("cron", "subagent", "curator", "kanban", "tool")
_OUTSIDE = ("webhook", "msgraph_webhook", "homeassistant")
_CHATS = frozenset(
    "telegram discord slack whatsapp whatsapp_cloud signal matrix mattermost email sms bluebubbles dingtalk feishu "
    "wecom weixin qqbot yuanbao google_chat irc line ntfy simplex teams".split()
)
_HISTORY_FILE = ".hermes_history"
_HISTORY_BYTES = 4_000_000
_HISTORY_ENTRY = re.compile(r"(?m)(?:^\+.*\n)+")
_PASTE = "[Pasted text #"


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a session's prompts come from."""

    source: str
    sender: str = ""
    chat: str = ""
    chat_type: str = ""
    key: str = ""  # the gateway's name for the conversation

    @property
    def is_direct(self) -> bool:
        if self.chat_type:
            return self.chat_type == "dm"
        return not self.key or ":dm" in self.key

    def standing(self, profile: Profile) -> Standing:
        if self.source in _AUTOMATIC:
            return "automation"
        if self.source in _OUTSIDE:
            return "shared"
        if self.source in AT_THE_MACHINE and self.source != TERMINAL:
            return "typed"
        is_chat = self.source in _CHATS or self.chat_type
        if not is_chat or self.source == "api_server":
            return "headless"
        # In a group, each member has a session of their own, unless Hermes is set otherwise or it is a thread.
        if not self.is_direct and not self.key.endswith(f":{self.sender}"):
            return "shared"
        return self._standing_in_a_chat(profile)

    def _standing_in_a_chat(self, profile: Profile) -> Standing:
        direct_chat = ""
        if self.is_direct:
            direct_chat = self.chat
        if profile.is_owner(self.source, self.sender, direct_chat):
            # Anybody who is admitted can move the home chat, and a mail's sender is only claimed.
            if profile.sole_user(self.source) and self.source != "email":
                return "owner"
            return "unconfirmed"
        allowed = profile.allowed_users(self.source)
        is_somebody_else = (
            not self.is_direct
            or profile.home_chat(self.source)
            or profile.admits_anybody(self.source)
            or self.source == "email"
            or (allowed and self.sender not in allowed)
        )
        if is_somebody_else:
            return "stranger"
        return "unconfirmed"


def was_typed(home: Path, prompt: str) -> bool:
    """A script's prompt and a person's are stored alike, but only a person's is in the terminal's history."""
    path = home / _HISTORY_FILE
    with suppress(OSError):
        status = path.stat()
        whole, before_pastes = _history(path, status.st_size, status.st_mtime_ns)
        return prompt.strip() in whole or prompt.startswith(before_pastes)
    return False


@lru_cache(maxsize=4)
def _history(
    path: Path, size: int, written_at: int
) -> tuple[set[str], tuple[str, ...]]:
    with path.open("rb") as file:
        file.seek(max(0, size - _HISTORY_BYTES))
        text = file.read().decode(errors="replace")
    entries = set()
    for lines in _HISTORY_ENTRY.findall(text):
        entries.add(re.sub(r"(?m)^\+", "", lines).strip())
    beginnings = {entry.partition(_PASTE)[0] for entry in entries if _PASTE in entry}
    return entries, tuple(beginnings - {""})
