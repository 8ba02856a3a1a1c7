"""Anthropic's Messages API and OpenAI's chat completions, with scripted answers."""

import json
import re
import time
from dataclasses import dataclass

from tests.fakes.server import FakeServer

KEY = "sk-ant-api03-" + "t3st" * 10
KEEP = {
    "verdict": "keep",
    "reason": "A lasting preference.",
    "duplicate_of": None,
    "reverses": None,
}
_ROLES = {
    "lessons": "reflector",
    "verdict": "skeptic",
    "next_steps": "summariser",
    "steps": "drafter",
}
_ROLES |= {
    "situations": "case_writer",
    "follows": "rule_judge",
    "grade": "judge",
    "wording": "reworder",
}
_ROLES |= {"points": "rollup_writer", "findings": "dreamer"}
_ROLES |= {"check": "check_proposer", "broken": "comparer"}
_PARAMETERS = {"model", "max_tokens", "system", "messages", "output_config"}


@dataclass
class Raw:
    """A reply as the model wrote it, well-formed or not."""

    text: str
    stop_reason: str = "end_turn"


@dataclass
class Failure:
    status: int
    message: str = "Try again"
    retry_after: str = ""
    delay: float = 0


@dataclass
class Call:
    role: str
    model: str
    prompt: str
    system: str = ""
    max_tokens: int = 0
    effort: str | None = None


class FakeModel(FakeServer):
    def __init__(self, address="127.0.0.1"):
        super().__init__(address)
        self.calls = []
        self.lessons = []
        self.reflector = lambda prompt: {"lessons": self.lessons}
        self.skeptic = lambda prompt: KEEP
        self.summariser = lambda prompt: Failure(500)
        self.rollup_writer = lambda prompt: {"points": []}
        self.dreamer = lambda prompt: {"findings": []}
        self.check_proposer = lambda prompt: {"check": None}
        self.comparer = lambda prompt: {"broken": []}
        self.contestant = lambda call: "Done."
        self.usage = {"input_tokens": 1000, "output_tokens": 100}

    def proposes(self, *pairs):
        self.lessons = [{"rule": rule, "quote": quote} for rule, quote in pairs]

    def prompts(self, role):
        return [call.prompt for call in self.calls if call.role == role]

    def answer(self, path, headers, raw):
        body = json.loads(raw)
        is_anthropic = path == "/v1/messages"
        if is_anthropic and headers.get("authorization") != f"Bearer {KEY}":
            return _error(Failure(401, "invalid key"))
        try:
            schema = (
                _anthropic_schema(body, headers)
                if is_anthropic
                else _openai_schema(path, body)
            )
        except (AssertionError, KeyError) as error:
            self.violations.append(repr(error))
            return _error(Failure(400, repr(error)))
        role = (
            next(role for key, role in _ROLES.items() if key in schema["properties"])
            if schema
            else "contestant"
        )
        system = body["system"] if is_anthropic else body["messages"][0]["content"]
        prompt = body["messages"][-1]["content"]
        limits = (body["max_tokens"], body.get("reasoning_effort"))
        self.calls.append(call := Call(role, body["model"], prompt, system, *limits))
        reply = getattr(self, role)(call.prompt) if schema else self.contestant(call)
        reply = Raw(reply) if isinstance(reply, str) else reply
        if isinstance(reply, Failure):
            time.sleep(reply.delay)
            return _error(reply)
        reply = reply if isinstance(reply, Raw) else Raw(json.dumps(reply))
        if is_anthropic:
            message = {
                "id": "msg_1",
                "type": "message",
                "role": "assistant",
                "model": body["model"],
            }
            content = [{"type": "text", "text": reply.text}]
            return 200, {
                **message,
                "content": content,
                "stop_reason": reply.stop_reason,
                "usage": self.usage,
            }
        finish = "length" if reply.stop_reason == "max_tokens" else "stop"
        usage = {
            "prompt_tokens": self.usage["input_tokens"],
            "completion_tokens": self.usage["output_tokens"],
        }
        return 200, {
            "choices": [{"message": {"content": reply.text}, "finish_reason": finish}],
            "usage": usage,
        }


def proposed_rule(prompt):
    return re.search(r"<proposed_rule>\n(.*)", prompt)[1]


def _anthropic_schema(body, headers):
    assert headers["anthropic-version"] and set(body) <= _PARAMETERS, set(body)
    assert body["max_tokens"] > 0 and [each["role"] for each in body["messages"]] == [
        "user"
    ]
    if "format" not in body.get("output_config", {}):
        return None
    assert body["output_config"]["format"]["type"] == "json_schema"
    return _strict(body["output_config"]["format"]["schema"])


def _openai_schema(path, body):
    assert path == "/v1/chat/completions" and body["max_tokens"] > 0
    return (
        _strict(body["response_format"]["json_schema"]["schema"])
        if "response_format" in body
        else None
    )


def _strict(schema):
    for each in (schema, *schema.get("$defs", {}).values()):
        assert each["additionalProperties"] is False and set(each["required"]) == set(
            each["properties"]
        )
    assert not re.search(
        r'"(nullable|default|m(in|ax)(Length|Items|imum))"', json.dumps(schema)
    )
    return schema


def _error(failure):
    headers = {"retry-after": failure.retry_after} if failure.retry_after else {}
    return (
        failure.status,
        {"type": "error", "error": {"type": "api_error", "message": failure.message}},
        headers,
    )
