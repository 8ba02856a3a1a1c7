"""Which class of the policy a tool call falls into. The hook and the server share this one answer.

A policy is plain data, as gates/policy.py compiles it:
{"classes": [{"name", "mode", "rules", "fields", "catalogue"?}], "operator": [address], "guesses", "never": [name]}
A rule is {"tools", "commands", "arguments", "unless"?}. A class with "catalogue" also takes what `calls/` finds to
"send" or to "pay". "never" lists the guesses that the operator has waved through.
"""

from __future__ import annotations

from governance.hook.matching import (
    OWN_TOOLS,
    REPLY_TOOL,
    classes_by_rule,
    is_local_command,
    is_reading,
    is_to_operator,
    name_words,
    shell_line,
)
from governance.hook.shell import simple_commands

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from governance.hook.calls.actions import Action

# hosts' own, which reach no person
_SUBAGENT_TOOLS = ("SendMessage", "send_input", "sessions_send")
_STRICTNESS = {"auto": 0, "draft": 1, "explicit_confirm": 2}
# Hosts' own tools that reach nobody. Listing them only saves time.
_LOCAL_TOOLS = frozenset(
    "write edit multiedit glob grep todowrite apply_patch update_plan agent task skill "
    "write_file patch todo memory delegate_task skill_manage skill_view".split()
)


def classify(
    policy: dict[str, Any], tool: str, arguments: Any, cwd: str = ""
) -> dict[str, Any] | None:
    """The strictest class that holds this call, or None if the call may simply run.

    Under "findings" it has what the catalogue and the guesses found. Script files are read only if `cwd` is given.
    """
    holding = [
        gate
        for gate in matching_classes(policy, tool, arguments, cwd)
        if gate["mode"] != "auto"
    ]
    if not holding:
        return None
    strictest = max(holding, key=lambda gate: _STRICTNESS[gate["mode"]])
    if strictest["mode"] == "draft" and is_to_operator(
        policy, strictest, tool, arguments
    ):
        return None
    return strictest


def matching_classes(
    policy: dict[str, Any], tool: str, arguments: Any, cwd: str = ""
) -> list[dict[str, Any]]:
    if _is_internal(tool):
        return []
    commands = simple_commands(shell_line(tool, arguments) or "")
    by_rule = classes_by_rule(policy, tool, arguments, commands)
    if _is_plainly_harmless(tool, arguments, commands):
        return [gate | {"findings": []} for gate in by_rule]

    from governance.hook.calls import findings, unwrapping

    found = []
    for action in unwrapping.actions_of(tool, arguments, cwd):
        named = _classes_naming(policy, action)
        finding = findings.judge(action)
        # The operator's own word on a tool takes the place of a guess.
        if (
            finding
            and finding.guess
            and not _may_guess(policy, finding.guess, by_rule or named)
        ):
            finding = None
        if finding:
            found.append(finding)
        by_rule += named

    found = findings.without_doubles(found)
    matching = []
    for gate in policy["classes"]:
        own = [finding for finding in found if finding.does == gate.get("catalogue")]
        if own or gate in by_rule:
            matching.append(
                gate | {"findings": own or found, "is_named": gate in by_rule}
            )
    return matching


def outward_name(tool: str, arguments: Any, cwd: str = "") -> str | None:
    """A name to gate this call by, if it looks as if it reaches people or money. `$ ` begins a command's."""
    commands = simple_commands(shell_line(tool, arguments) or "")
    if (
        _is_internal(tool)
        or tool == REPLY_TOOL
        or _is_plainly_harmless(tool, arguments, commands)
    ):
        return None
    from governance.hook.calls import listing

    return listing.name_to_list(tool, arguments, cwd)


def _is_plainly_harmless(tool: str, arguments: Any, commands: list[list[str]]) -> bool:
    """Most calls are, and the hook answers those without loading the catalogue."""
    if commands:
        return all(is_local_command(words) for words in commands)
    if tool.lower() in _LOCAL_TOOLS or tool == REPLY_TOOL:
        return True
    has_method = isinstance(arguments, dict) and (
        "method" in arguments or "options" in arguments
    )
    return is_reading(name_words(tool.rpartition("__")[2])) and not has_method


def _classes_naming(policy: dict[str, Any], action: Action) -> list[dict[str, Any]]:
    """A rule about a tool also covers that tool inside a wrapper, and one about a command covers it in a script."""
    if action.route == "tool" and action.via:
        return classes_by_rule(policy, action.name.lstrip("_"), action.arguments, [])
    if action.route == "command":
        return classes_by_rule(policy, "", {}, [[action.name, *action.words]])
    return []


def _may_guess(
    policy: dict[str, Any], name: str, named_by: list[dict[str, Any]]
) -> bool:
    return (
        bool(policy.get("guesses"))
        and not named_by
        and name.lower() not in policy.get("never", ())
    )


def _is_internal(tool: str) -> bool:
    return tool.startswith(OWN_TOOLS) or tool in _SUBAGENT_TOOLS
