"""Matches a tool call with the rules of a policy, and reads its names and values."""

from __future__ import annotations

from governance.hook.shell import WRAPPERS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# stands for a plain reply in a chat, which is no tool call: {channel, to, content}
REPLY_TOOL = "chat_reply"
OWN_TOOLS = ("mcp__countersign__", "countersign__")
_SHELL_TOOLS = (
    "bash",
    "exec",
    "exec_command",
    "shell",
    "shell_command",
    "local_shell",
    "powershell",
    "monitor",
    "terminal",
)
# the actions of a `process` tool that type into a shell which runs in the background
_TYPING_ACTIONS = ("write", "submit")
_PATCH_HEADINGS = ("addfile", "updatefile", "deletefile", "movefile", "moveto")
_RECIPIENT_WORDS = ("to", "cc", "bcc", "recipient", "recipients", "target", "targets")
_RECIPIENT_KEYS = frozenset(
    "chatid channelid conversationid phone phonenumber extrarecipients".split()
)
_CONTENT_WORDS = frozenset(
    "subject title body text message content html attachments format mode type".split()
)
# OpenClaw's, where `channel` is the transport and not a room
_ONE_TARGET_TOOLS = ("message", REPLY_TOOL)
READING_VERBS = frozenset(
    "get list search read fetch find query lookup retrieve view check count describe show download export preview "
    "validate verify estimate calculate simulate inspect browse poll wait".split()
)
_ACTING_VERBS = frozenset(
    "send post reply forward publish create add make submit place pay buy sell execute call invoke run update".split()
)
_LOCAL_PROGRAMS = WRAPPERS | frozenset(
    "[ [[ awk basename cargo cat cd chmod cmake cp cut date df diff dirname done du echo esac eslint export false fd "
    "fi file find for gcc git go grep gzip head jq kill less ln ls make man mkdir mv mypy npm pip pnpm printf ps pwd "
    "pytest rg rm rmdir rsync ruff sed set sleep sort stat tail tar tee test tmux touch tr tree true tsc uniq unzip uv "
    "wc which yarn".split()
)


def is_reading(words: list[str]) -> bool:
    """Whether a tool's name says that it only reads: `get_post_status` and `mail_search`, but not `find_and_reply`."""
    if "and" in words or "then" in words:
        return False
    reading = [position for position, word in enumerate(words) if word in READING_VERBS]
    if not reading:
        return False
    if reading[0] == len(words) - 1 and words[-1] in (
        "get",
        "list",
        "search",
        "read",
        "retrieve",
    ):
        return words[0] not in _ACTING_VERBS or len(words) == 2
    before = words[: reading[0]]
    return (
        _ACTING_VERBS.isdisjoint(before) and _ACTING_VERBS.isdisjoint(words[-1:])
        if before
        else True
    )


def is_local_command(words: list[str]) -> bool:
    return words[0] in _LOCAL_PROGRAMS and "send-email" not in words


def classes_by_rule(
    policy: dict[str, Any], tool: str, arguments: Any, commands: list[list[str]]
) -> list[dict[str, Any]]:
    lines = [" ".join(words).lower() for words in commands]
    return [
        gate
        for gate in policy["classes"]
        if any(_applies(rule, tool, arguments, lines) for rule in gate["rules"])
    ]


def is_to_operator(
    policy: dict[str, Any], gate: dict[str, Any], tool: str, arguments: Any
) -> bool:
    """Only where that is certain: a thread, a room or a key that we do not know may add readers."""
    if shell_line(tool, arguments) is not None:
        return False
    named = recipients(gate, arguments)
    if not named or not all(
        address(recipient) in policy["operator"] for recipient in named
    ):
        return False
    if tool in _ONE_TARGET_TOOLS:
        return True
    known = {
        path.partition(".")[0] for paths in gate["fields"].values() for path in paths
    }
    for key, value in arguments.items():
        if (
            not value
            or isinstance(value, bool)
            or key in known
            or _is_recipient_key(key)
        ):
            continue
        if not isinstance(value, str | list) or not _is_content_key(key):
            return False
    return "reply" not in name_words(tool)


def recipients(gate: dict[str, Any], arguments: Any) -> list[str]:
    found = []
    for path in gate["fields"].get("recipient", ()):
        found += values_at(arguments, path)
    pending = [arguments]
    while pending:  # a copy to anybody else counts too, wherever it sits
        item = pending.pop()
        if not isinstance(item, dict):
            continue
        for key, value in item.items():
            if _is_recipient_key(key):
                found += plain_values(value, skip="name")
            else:
                pending += _as_list(value)
    names = []
    for value in found:
        names += [part.strip() for part in str(value).replace(";", ",").split(",")]
    return list(dict.fromkeys(name for name in names if name))


def address(written: str) -> str:
    """`Sam <SAM@example.com>` and `telegram:1001` as `sam@example.com` and `1001`."""
    if (
        written.count("<") == 1
        and written.endswith(">")
        and "@" not in written.partition("<")[0]
    ):
        written = written.partition("<")[2][:-1]
    written = written.strip().lower()
    channel, _, rest = written.partition(":")
    if rest and channel.isalpha():
        return rest
    return written


def shell_line(tool: str, arguments: Any) -> str | None:
    """The command line, if this is a call of a shell tool."""
    if not isinstance(arguments, dict):
        return None
    if tool == "process" and arguments.get("action") in _TYPING_ACTIONS:
        line = arguments.get("data")
    elif tool.lower().rpartition("__")[2] in _SHELL_TOOLS:
        line = arguments.get("command", arguments.get("cmd"))
    else:
        return None
    if isinstance(line, list):
        return " ".join("'" + str(word).replace("'", "'\\''") + "'" for word in line)
    if isinstance(line, str):
        return line
    return None


def patched_files(line: str) -> list[str]:
    """The files that this line of a patch names, if it is a heading such as `*** Move File: old -> new`."""
    if not line.startswith("***"):
        return []
    heading, _, paths = line.removeprefix("***").partition(":")
    heading = "".join(heading.lower().split())
    if heading not in _PATCH_HEADINGS:
        return []
    if heading == "movefile":
        return [path.strip() for path in paths.split("->")]
    return [paths.strip()]


def values_at(value: Any, path: str) -> list[Any]:
    """The plain values at a dotted path. A list on the way stands for each of its items."""
    found = [value]
    for key in path.split("."):
        items = [item for parent in found for item in _as_list(parent)]
        found = [item[key] for item in items if isinstance(item, dict) and key in item]
    return plain_values(found)


def fits(pattern: str, text: str) -> bool:
    """A match of the whole text in which * stands for anything. fnmatch would cost the import of re."""
    first, *middle = pattern.split("*")
    if not middle:
        return text == pattern
    *middle, last = middle
    at = len(first)
    for part in middle:
        at = text.find(part, at)
        if at < 0:
            return False
        at += len(part)
    return (
        text.startswith(first) and text.endswith(last) and at <= len(text) - len(last)
    )


def _applies(
    rule: dict[str, Any], tool: str, arguments: Any, commands: list[str]
) -> bool:
    unless = rule.get("unless", ())
    for command in commands:
        if _fits_any(unless, command):
            continue
        if any(
            fits(pattern, command) or fits(pattern + " *", command)
            for pattern in rule["commands"]
        ):
            return True
    if _fits_any(unless, "_".join(name_words(tool.rpartition("__")[2]))):
        return False
    if not tool or not any(_fits_any(rule["tools"], name) for name in _spellings(tool)):
        return False
    if rule.get("unless_dry_run") and values_at(arguments, "dryRun") == [True]:
        return False
    for path, patterns in rule["arguments"].items():
        values = values_at(arguments, path) or [""]
        if not any(_fits_any(patterns, str(value).lower()) for value in values):
            return False
    return True


def _fits_any(patterns: list[str], text: str) -> bool:
    return any(fits(pattern, text) for pattern in patterns)


def _spellings(tool: str) -> set[str]:
    """One pattern serves every host: mcp__crm__send_email, crm__send_email, and sendEmail as send_email."""
    bare = tool.removeprefix("mcp__")
    return {
        tool.lower(),
        bare.lower(),
        f"mcp__{bare.lower()}",
        bare.lower().rpartition("__")[2],
        "_".join(name_words(bare)),
    }


def _is_recipient_key(key: str) -> bool:
    words = name_words(key)
    if not words or words[-1] == "name":
        return False
    return words[0] in _RECIPIENT_WORDS or "".join(words) in _RECIPIENT_KEYS


def _is_content_key(key: str) -> bool:
    words = name_words(key)
    return bool(words) and words[-1] in _CONTENT_WORDS


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def plain_values(value: Any, skip: str | None = None) -> list[Any]:
    """The plain values inside nested lists and objects, except those under the key `skip`."""
    if value is None:
        return []
    if isinstance(value, dict):
        items = [item for key, item in value.items() if key != skip]
    elif isinstance(value, list):
        items = value
    else:
        return [value]
    return [leaf for item in items for leaf in plain_values(item, skip)]


def name_words(name: str) -> list[str]:
    """`sendEmail` and `send_email` as `["send", "email"]`."""
    spaced = []
    previous = ""
    for char in name:
        if char.isupper() and previous.islower():
            spaced.append(" " + char)
        elif char.isalnum():
            spaced.append(char)
        else:
            spaced.append(" ")
        previous = char
    return "".join(spaced).lower().split()
