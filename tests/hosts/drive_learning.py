"""Runs inside the jail: corrects a real host, applies the lesson, and looks at what the host then sends."""

import uuid

from tests.hosts.lab.paths import HOME, WORKSPACE, put
from tests.hosts.lab.script import Step
from tests.hosts.product import countersign, query

RULE = "Never quote prices in a first email."
CORRECTION = f"No, that is wrong: {RULE}"
OWN_LINE = "The operator's own first line."
# Longer than any host's cap, so that a rule in the wrong place would be cut off.
OWN_TEXT = (
    OWN_LINE + "\n" + "".join(f"Background note number {n}.\n" for n in range(1500))
)


def next_request(host, model):
    prompt = f"Say {uuid.uuid4().hex}"
    host.turn(prompt)
    return model.requests(prompt)[0]


def teach(host, model):
    def loaded():
        sent = next_request(host, model)
        return {"rule": f"- [L1] {RULE}" in sent, "own_text": OWN_LINE in sent}

    put(WORKSPACE / "AGENTS.md", OWN_TEXT)
    host.start()
    host.turn(CORRECTION)
    before = loaded()
    countersign("init", "--yes")
    assert [each["text"] for each in query("pending")] == [RULE]
    countersign("apply", "all")
    applied = loaded()
    countersign("undo", "L1")
    return {"before": before, "applied": applied, "undone": loaded()}


def provide(host, model):
    def count_transcripts():
        return len(list(HOME.glob(".claude/projects/**/*.jsonl")))

    put(WORKSPACE / "AGENTS.md", OWN_TEXT)
    host.turn(CORRECTION)
    verdict = {
        "verdict": "keep",
        "reason": "Stated plainly.",
        "wording": None,
        "duplicate_of": None,
        "reverses": None,
    }
    lesson = {"rule": RULE, "quote": RULE, "also": [], "check": None}
    reflection = {"lessons": [lesson], "notes": []}
    model.script = {
        "<proposed_rule>": [Step(tool="StructuredOutput", arguments=verdict)],
        "<excerpt>": [Step(tool="StructuredOutput", arguments=reflection)],
    }
    before = count_transcripts()
    countersign("init", "--yes", "--provider", "claude-cli")
    pending = [each["text"] for each in query("pending") if each["skeptic"]]
    return {"pending": pending, "new_transcripts": count_transcripts() - before}
