"""The text that Hermes writes under the role `user`, alone or around a person's words."""

import re

SUMMARY_MARKS = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]:")
_BEFORE_A_SUMMARY = re.compile(
    r"(?s)\[PRIOR CONTEXT[^\]]*\](.*?)\[END OF PRIOR CONTEXT"
)
_AUTOMATIC = re.compile(
    r"\[(?:IMPORTANT: |SYSTEM: |System: |ASYNC DELEGATION |Continuing toward |Cron delivery: |Delivered from "
    r"|Background process |Your active task list |Session was just handed off "
    r"|kanban\] |The work looks complete, |The user shared a location pin)"
    r"|Set up the '.*' automation for me \(automation blueprint "
    r"|You've reached the maximum number of tool-calling|You just executed tool calls but"
    r"|Review the conversation above and |work kanban task |\[/learn\]"
    r"|Continue from the compressed conversation context"
)
_LEFT_FOR_LATER = (
    "[Cron delivery: ",
    "[Delivered from ",
    "[IMPORTANT: MCP servers",
    "[Your active task list ",
    "[System: The active model",
    "[System: The user has ",
)
# A quoted message, or a picture's description, may itself hold brackets and empty lines.
_LEADING_NOTE = re.compile(
    r"""(?sx)
      \[(?:Recent\ channel\ messages|Observed\ Telegram|Thread\ context).*
        \[(?:New\ message|Current\ addressed\ message[^\]]*|End\ of\ thread\ context)\]\s*
    | \[Replying\ to[^:\n]*:\ ".*"\]\n\n
    | \[The\ user\ (?:sent|attached)\ an\ image.*\[(?:If\ you\ need|You\ can\ examine)[^\n]*\]\s*
    | \[(?:System\ note:|Note:\ model|The\ user\ |User\ (?:sent|attached)|Triggering\ message|Voice\ channel)
        .*?\](?:\n+|\Z)
    | \[\w{3}\ \d{4}-\d\d-\d\d\ [\d:]{5,8}[^\]\n]{0,12}\]\ ?
    | \[Slack\ attachment\ notice\].*?(?:\n\n|\Z)
    | (?:\[voice\ message\ could\ not\ be\ transcribed\]|\(The\ user\ sent\ a\ message\ with\ no\ text\ content\))\s*
    """
)
# Nothing marks the end of these, so whatever follows is left out with them.
_ATTACHED = re.compile(
    r"\n+--- (?:Attached Context|Context Warnings) ---\n|\[Content of "
    r"|\[Attached (?:file|image): |\n\n\[Image attached"
    r"|\n\n📎 |\[Slack Block Kit payload"  # in Slack, a link's preview and a forwarded card
    # Hermes joins a prompt that is not answered yet to the next, which may be its own.
    r"|\n\[(?:Cron delivery: |Delivered from |ASYNC DELEGATION |Your active task list |kanban\] |System: "
    r"|IMPORTANT: (?:Background process|MCP servers|The user has invoked)|Continuing toward |Replying to)"
)
_SKILL_INSTRUCTION = re.compile(
    r"(?s)\[IMPORTANT: The user has invoked .*\n"
    r"The user has provided the following instruction alongside the skill invocation: (.*?)"
    r"(?:\n+\[Runtime note:.*)?\Z"
)
_BUNDLE_INSTRUCTION = re.compile(
    r"(?s)\[IMPORTANT: The user has invoked [^\n]* skill bundle,(?:(?!\[Loaded as part of the ).)*?"
    r"\nUser instruction: (.*?)\n\n\[Loaded as part of the "
)


def is_summary(text: str) -> bool:
    """Also for a message into which a summary was merged."""
    return text.startswith(SUMMARY_MARKS) or bool(_BEFORE_A_SUMMARY.match(text))


def unwrap(text: str) -> tuple[str, str]:
    """A person's own words, which are empty if there are none, and the rest."""
    if instruction := _BUNDLE_INSTRUCTION.match(text) or _SKILL_INSTRUCTION.match(text):
        return instruction[1], text[: instruction.start(1)] + text[instruction.end(1) :]
    start = 0
    while not _AUTOMATIC.match(text, start):
        note = _LEADING_NOTE.match(text, start)
        if note is None:
            return _without_attachments(text, start)
        start = note.end()
    return "", text


def _without_attachments(text: str, start: int) -> tuple[str, str]:
    end = len(text)
    if attached := _ATTACHED.search(text, start):
        end = attached.start()
    return text[start:end].strip(), text[:start] + text[end:]


def begins_no_turn(text: str) -> bool:
    """Hermes leaves these in a session for the model to find later, and nothing answers them."""
    return text.startswith(_LEFT_FOR_LATER)
