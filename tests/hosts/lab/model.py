"""The model server that the hosts talk to. It follows a script, and keeps what it was sent."""

import json
import time
from dataclasses import dataclass

from tests.fakes.server import FakeServer
from tests.hosts.lab import wire
from tests.hosts.lab.script import DONE, Step, next_step


@dataclass
class Exchange:
    request: str  # the body, as JSON
    step: Step


class ScriptedModel(FakeServer):
    def __init__(self):
        super().__init__()
        self.script = {}  # a keyword of a prompt -> the steps that answer it
        self.unscripted = DONE
        self.exchanges = []

    def requests(self, containing=""):
        return [each.request for each in self.exchanges if containing in each.request]

    def saw(self, text):
        return bool(self.requests(text))

    def answer(self, path, headers, raw):
        endpoint = path.partition("?")[0]
        if endpoint == "/v1/messages/count_tokens":
            return 200, {"input_tokens": DONE.input_tokens}
        if endpoint not in ("/v1/messages", "/v1/responses"):
            return _error(404, "not_found_error", f"There is no {endpoint}.")

        body = json.loads(raw)
        step = (
            next_step(self.script, body.get("messages") or body["input"])
            or self.unscripted
        )
        self.exchanges.append(Exchange(json.dumps(body), step))
        time.sleep(step.delay)

        if step.error:
            return _error(step.status, "invalid_request_error", step.error)
        if endpoint == "/v1/responses":
            return wire.event_stream(wire.openai_events(step))
        message = wire.anthropic_message(step, body["model"])
        if body.get("stream"):
            return wire.event_stream(wire.anthropic_events(message))
        return 200, message


def _error(status, kind, message):
    return status, {"type": "error", "error": {"type": kind, "message": message}}
