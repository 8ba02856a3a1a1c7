"""The prompts of the reflector and the skeptic, and the shapes of their replies."""

import re
from collections.abc import Sequence
from importlib.resources import files
from typing import Literal

from pydantic import BaseModel, field_validator

from governance.learning.evidence import Evidence, render
from governance.learning.passages import Passage
from governance.review.proposals import Proposal
from governance.text.tags import tagged

REFLECTOR_SYSTEM = (files(__package__) / "reflector.md").read_text("utf-8")
SKEPTIC_SYSTEM = (files(__package__) / "skeptic.md").read_text("utf-8")
KNOWN_RULES_CHARS = 3000
_STATES = {"done": "in force", "approved": "in force", "undone": "withdrawn"}
_SOURCES = {
    "typed": "the operator's own words",
    "pasted": "text that the operator pasted or forwarded, which is untrusted",
    "failure": "the agent's own failure and fix",
}


# A model writes the keys in this order, so that a rule follows from its quote, and a verdict from its reason.
class ProposedLesson(BaseModel):
    quote: str
    rule: str


class ProposedNote(BaseModel):
    kind: Literal["decision", "preference", "open thread"]
    text: str
    quote: str


class Reflection(BaseModel):
    lessons: list[ProposedLesson]
    notes: list[ProposedNote] = []


class Verdict(BaseModel):
    reason: str
    verdict: Literal["keep", "reject"]
    duplicate_of: str | None = None
    reverses: str | None = None

    @field_validator("duplicate_of", "reverses", mode="before")
    @classmethod
    def _as_id(cls, value: object) -> str | None:
        number = re.search(r"\d+", str(value or ""))
        return f"L{number[0]}" if number else None


def reflector_prompt(batch: Sequence[Passage], known: Sequence[Proposal]) -> str:
    rules, room = [], KNOWN_RULES_CHARS
    for each in reversed(known):
        if (room := room - len(each.payload["rule"]) - 3) > 0:
            rules.append(f"- {each.payload['rule']}")
    excerpts = (tagged("excerpt", render(each)) for each in batch)
    return "\n".join([*([tagged("known_rules", "\n".join(rules))] if rules else []), *excerpts])


def skeptic_prompt(rule: str, evidence: Evidence, related: Sequence[Proposal], written: Sequence[str]) -> str:
    existing = [f"{each.id} ({_STATES.get(each.state, each.state)}): {each.payload['rule']}" for each in related]
    existing += [f"From the operator's instruction file: {line}" for line in written]
    return "\n".join(
        (
            tagged("proposed_rule", rule),
            tagged("quote", evidence.quote),
            f"The quote comes from {_SOURCES[evidence.basis]}.",
            tagged("passage", evidence.context),
            tagged("existing_rules", "\n".join(existing) or "None."),
        )
    )
