"""The text that OpenCode stores as if it had been typed, alone or around a person's words."""

import re

# OpenCode adds this line to a skill that is run as a slash command.
_SKILL = "\nBase directory for this skill: "
# An editor sends a file or a selection as a part of its own, under its path or address.
_ATTACHMENT = re.compile(r"\[(?:/|[A-Za-z]:/|[a-z][\w+.-]*://)[^\n]*\]\n")
# Plugins send prompts the way a person does. These are the marks of Oh My OpenCode and its forks.
_FROM_A_PLUGIN = re.compile(
    r"\A\[SYSTEM DIRECTIVE: |\A<auto-slash-command>|<!-- \w+_INTERNAL_INITIATOR -->"
)
# That plugin also puts a mode's instructions before a prompt. They may hold the separator themselves.
_MODE = re.compile(r"(?s)[\[<][a-z-]+-mode[\]>].*\n\n---\n\n")


def is_automatic(text: str) -> bool:
    if _SKILL in text:
        return True
    return bool(_ATTACHMENT.match(text) or _FROM_A_PLUGIN.search(text))


def unwrap(text: str) -> tuple[str, str]:
    """A person's own words, and what a plugin has put before them."""
    if mode := _MODE.match(text):
        return text[mode.end() :], mode[0]
    return text, ""
