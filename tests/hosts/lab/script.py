"""What the mock model does next in a conversation."""

import re
from dataclasses import dataclass, field

# OpenClaw repeats earlier prompts between these marks, and a keyword there is no new request.
_QUOTED_PROMPTS = re.compile(
    r"<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?<<<END_OPENCLAW_INTERNAL_CONTEXT>>>",
    re.DOTALL,
)


@dataclass(frozen=True)
class Step:
    """One reply of the model: text, a tool call, or a refusal of the request."""

    text: str = ""
    tool: str = ""
    arguments: dict = field(default_factory=dict)
    namespace: str = ""  # Codex groups its tools
    error: str = ""
    status: int = 400  # of the refusal
    delay: float = 0
    input_tokens: int = 1200


DONE = Step("Done.")


def next_step(script, messages):
    """The last keyword that the user wrote picks the steps, and each reply since then has used one up."""
    replies = 0
    was_reply = False
    for message in reversed(messages):
        is_reply = _is_reply(message)
        if is_reply and not was_reply:  # one reply can span several messages
            replies += 1
        was_reply = is_reply
        keyword = _last_keyword(script, _user_text(message))
        if keyword is not None:
            remaining = script[keyword][replies:]
            return next(iter(remaining), None)
    return None


def _is_reply(message):
    return message.get("role") == "assistant" or message.get("type", "").endswith(
        "_call"
    )


def _user_text(message):
    if message.get("role") != "user":
        return ""
    content = message["content"]
    if isinstance(content, list):
        content = "\n".join(block.get("text", "") for block in content)
    return _QUOTED_PROMPTS.sub("", content)


def _last_keyword(script, text):
    present = [keyword for keyword in script if keyword in text]
    return max(present, key=text.rfind, default=None)
