"""Which class of the policy a tool call falls into. The hook and the server share this one answer.

A policy is plain data, as gates/policy.py compiles it:
{"classes": [{"name", "mode", "rules", "fields"}], "operator": [address]}
and a rule is {"tools", "commands", "arguments", "unless"?}.
"""

from __future__ import annotations

from governance.hook.shell import simple_commands

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

REPLY_TOOL = "chat_reply"  # stands for a plain reply in a chat, which is no tool call: {channel, to, content}
OWN_TOOLS = ("mcp__countersign__", "countersign__")
_SUBAGENT_TOOLS = ("SendMessage", "send_input", "sessions_send")  # hosts' own, which reach no person
_STRICTNESS = {"auto": 0, "draft": 1, "explicit_confirm": 2}
_SHELL_TOOLS = ("bash", "exec", "exec_command", "shell", "shell_command", "local_shell", "powershell", "monitor")
_RECIPIENT_WORDS = ("to", "cc", "bcc", "recipient", "recipients", "target", "targets")
_RECIPIENT_KEYS = frozenset("chatid channelid conversationid phone phonenumber extrarecipients".split())
_CONTENT_WORDS = frozenset("subject title body text message content html attachments format mode type".split())
_ONE_TARGET_TOOLS = ("message", REPLY_TOOL)  # OpenClaw's, where `channel` is the transport and not a room
_OUTWARD_WORDS = frozenset(
    "send message post publish reply tweet toot mail email sms dm notify invite share forward broadcast comment dial "
    "pay stripe paypal payment payout transfer charge refund purchase buy order checkout book submit upload".split()
)
_READING_WORDS = frozenset("get list search read fetch find query lookup retrieve view check count draft".split())
_WRITING_OPTIONS = ("-d", "--data", "--json", "-F", "--form", "-T", "--upload-file", "--post-", "-XPOST", "-XPUT")
_LOCAL_PROGRAMS = frozenset("cat cd echo find git grep head ls make man mkdir printf rg sed tail touch which".split())


def classify(policy: dict[str, Any], tool: str, arguments: Any) -> dict[str, Any] | None:
    """The strictest class that holds this call, or None if the call may simply run."""
    holding = [each for each in matching_classes(policy, tool, arguments) if each["mode"] != "auto"]
    strictest = max(holding, key=lambda each: _STRICTNESS[each["mode"]], default=None)
    if strictest and strictest["mode"] == "draft" and is_to_operator(policy, strictest, tool, arguments):
        return None
    return strictest


def matching_classes(policy: dict[str, Any], tool: str, arguments: Any) -> list[dict[str, Any]]:
    if _is_internal(tool):
        return []
    line = shell_line(tool, arguments)
    commands = [" ".join(words).lower() for words in simple_commands(line)] if line else []
    return [
        each for each in policy["classes"] if any(_applies(rule, tool, arguments, commands) for rule in each["rules"])
    ]


def is_to_operator(policy: dict[str, Any], gate: dict[str, Any], tool: str, arguments: Any) -> bool:
    """Only where that is certain: a thread, a room or a key that we do not know may add readers."""
    named = recipients(gate, arguments) if shell_line(tool, arguments) is None else []
    if not named or not all(address(each) in policy["operator"] for each in named):
        return False
    if tool in _ONE_TARGET_TOOLS:
        return True
    known = {path.partition(".")[0] for paths in gate["fields"].values() for path in paths}
    texts = (key for key, value in arguments.items() if value and not isinstance(value, bool) and key not in known)
    others = (key for key in texts if not _is_recipient_key(key))
    holds_only_content = all(isinstance(arguments[key], str | list) and _is_content_key(key) for key in others)
    return holds_only_content and "reply" not in _words(tool)


def recipients(gate: dict[str, Any], arguments: Any) -> list[str]:
    found = [value for path in gate["fields"].get("recipient", ()) for value in values_at(arguments, path)]
    pending = [arguments]
    while pending:  # a copy to anybody else counts too, wherever it sits
        item = pending.pop()
        for key, value in item.items() if isinstance(item, dict) else ():
            if _is_recipient_key(key):
                found += _leaves(value, skip="name")
            else:
                pending += value if isinstance(value, list) else [value]
    parts = (part.strip() for each in found for part in str(each).replace(";", ",").split(","))
    return list(dict.fromkeys(part for part in parts if part))


def address(written: str) -> str:
    """`Sam <SAM@example.com>` and `telegram:1001` as `sam@example.com` and `1001`."""
    if written.count("<") == 1 and written.endswith(">") and "@" not in written.partition("<")[0]:
        written = written.partition("<")[2][:-1]
    channel, _, rest = written.strip().lower().partition(":")
    return rest if rest and channel.isalpha() else written.strip().lower()


def shell_line(tool: str, arguments: Any) -> str | None:
    """The command line, if this is a call of a shell tool."""
    if tool.lower().rpartition("__")[2] not in _SHELL_TOOLS or not isinstance(arguments, dict):
        return None
    line = arguments.get("command", arguments.get("cmd"))
    if isinstance(line, list):
        return " ".join("'" + str(word).replace("'", "'\\''") + "'" for word in line)
    return line if isinstance(line, str) else None


def outward_name(tool: str, arguments: Any) -> str | None:
    """A name to gate this call by, if it looks as if it reaches people or money. `$ ` begins a command's."""
    if (line := shell_line(tool, arguments)) is None:
        words = set(_words(tool.rpartition("__")[2]))
        is_outward = words & _OUTWARD_WORDS and not words & _READING_WORDS and not _is_internal(tool)
        return tool if is_outward and tool != REPLY_TOOL else None
    for program, *rest in simple_commands(line):
        hosts = [each.split("/")[2].rpartition("@")[2] for each in rest if each.startswith(("http://", "https://"))]
        hosts += [each for each in rest if each.startswith("$") and "URL" in each.upper() and " " not in each]
        writes = any(each.startswith(_WRITING_OPTIONS) or each in ("POST", "PUT") for each in rest)
        if hosts and writes and not hosts[0].startswith(("localhost", "127.", "[::1]")):
            return f"$ {program} *{hosts[0]}*"
        lead = [program]
        for word in [program, *rest[:3]] if program not in _LOCAL_PROGRAMS else ():
            if not word.replace("-", "").replace("_", "").replace(".", "").isalpha() or word.startswith("-"):
                break
            lead += [word] * (word is not program)
            if set(_words(word)) & _OUTWARD_WORDS:
                return "$ " + " ".join(lead)
    return None


def values_at(value: Any, path: str) -> list[Any]:
    """The plain values at a dotted path. A list on the way stands for each of its items."""
    found = [value]
    for key in path.split("."):
        items = [item for each in found for item in (each if isinstance(each, list) else [each])]
        found = [item[key] for item in items if isinstance(item, dict) and key in item]
    return _leaves(found)


def fits(pattern: str, text: str) -> bool:
    """A match of the whole text in which * stands for anything. fnmatch would cost the import of re."""
    first, *middle = pattern.split("*")
    if not middle:
        return text == pattern
    *middle, last = middle
    at = len(first)
    for part in middle:
        if (at := text.find(part, at)) < 0:
            return False
        at += len(part)
    return text.startswith(first) and text.endswith(last) and at <= len(text) - len(last)


def _is_internal(tool: str) -> bool:
    return tool.startswith(OWN_TOOLS) or tool in _SUBAGENT_TOOLS


def _applies(rule: dict[str, Any], tool: str, arguments: Any, commands: list[str]) -> bool:
    unless = rule.get("unless", ())
    commands = [command for command in commands if not any(fits(each, command) for each in unless)]
    if any(fits(each, command) or fits(each + " *", command) for each in rule["commands"] for command in commands):
        return True
    # One pattern serves every host: mcp__crm__send_email, crm__send_email, and sendEmail as send_email.
    bare = tool.removeprefix("mcp__")
    names = {
        tool.lower(),
        bare.lower(),
        f"mcp__{bare.lower()}",
        bare.lower().rpartition("__")[2],
        "_".join(_words(bare)),
    }
    if any(fits(each, "_".join(_words(tool.rpartition("__")[2]))) for each in unless):
        return False
    if not any(fits(each, name) for each in rule["tools"] for name in names):
        return False
    return all(
        any(fits(each, str(value).lower()) for each in patterns for value in values_at(arguments, path) or [""])
        for path, patterns in rule["arguments"].items()
    )


def _is_recipient_key(key: str) -> bool:
    words = _words(key)
    return bool(words) and words[-1] != "name" and (words[0] in _RECIPIENT_WORDS or "".join(words) in _RECIPIENT_KEYS)


def _is_content_key(key: str) -> bool:
    return not _CONTENT_WORDS.isdisjoint(_words(key)[-1:])


def _leaves(value: Any, skip: str = "") -> list[Any]:
    if isinstance(value, dict | list):
        items = [item for key, item in value.items() if key != skip or not skip] if isinstance(value, dict) else value
        return [leaf for each in items for leaf in _leaves(each, skip)]
    return [] if value is None else [value]


def _words(name: str) -> list[str]:
    spaced = "".join(
        " " + char if char.isupper() and name[at - 1 : at].islower() else char if char.isalnum() else " "
        for at, char in enumerate(name)
    )
    return spaced.lower().split()
