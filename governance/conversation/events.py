"""Puts decisions from the audit trail into words, for `history` and the digest."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from governance.app import App
from governance.extension.feature import Kinds
from governance.extension.reports import DigestItem
from governance.ledger.database import Row, Tx
from governance.ledger.decision_search import EVERY_AGENT, Search
from governance.ledger.incidents import FLEET
from governance.review import operators, proposals
from governance.review.requests import PHONE
from governance.text import screen
from governance.text.normalise import clip, fold, plural
from governance.text.redaction import redact

_ID = re.compile(r"[A-Z]\d+")
_WORDS_FOR_STATES = {
    "pending": "reopened",
    "superseded": "replaced",
    "done": "settled as gone out",
    "failed": "settled as not gone out",
}
# the keys of an entry's detail that hold words for people
_TELLING_DETAILS = ("text", "note", "reason", "name", "symptom", "change")
_ABOUT_CHARS = 200
_DECIDERS_LISTED = 3
_DECISIONS_NAMED = 3


@dataclass(frozen=True, slots=True)
class Event:
    number: int  # of its entry in the audit trail
    at: float
    agent: str
    id: str  # such as D4, or empty
    action: str  # as the audit trail has it
    what: str  # such as "sent" or "rejected"
    about: str
    by: str

    @property
    def headline(self) -> str:
        return f"{self.id} {self.what}".strip()


def from_entries(kinds: Kinds, tx: Tx, entries: Sequence[Row]) -> list[Event]:
    return [_event(kinds, tx, entry) for entry in entries]


def digest_items(app: App, kinds: Kinds, tx: Tx, since: float) -> Iterator[DigestItem]:
    """With several operators, each learns here what the others decided. No decision gets a message of its own."""
    if len(operators.ids(tx, app.settings)) < 2:
        return
    by_actor: dict[str, list[Row]] = {}
    for entry in Search(app.fleet.agents, since=since).find(tx):
        by_actor.setdefault(entry["actor"], []).append(entry)
    if not by_actor:
        return
    counts = Counter({actor: len(entries) for actor, entries in by_actor.items()})
    lines = []
    for actor, count in counts.most_common(_DECIDERS_LISTED):
        entries = sorted(by_actor[actor], key=_payments_and_drafts_first)
        events = from_entries(kinds, tx, entries[:_DECISIONS_NAMED])
        named = [_named(event) for event in events]
        if count > len(named):
            named.append(f"{count - len(named):,} more")
        lines.append(screen.shortened(f"By {actor}: {', '.join(named)}.", 2))
    if len(counts) > _DECIDERS_LISTED:
        others = plural(len(counts) - _DECIDERS_LISTED, "other")
        lines.append(f"And by {others}: {PHONE.phrase('history')}.")
    yield DigestItem("\n".join(lines), order=10, buttons=((("History", "history"),),))


def _named(event: Event) -> str:
    if event.action.startswith("agent."):
        return event.what.replace("agent", event.agent, 1)
    return event.headline


def _payments_and_drafts_first(entry: Row) -> tuple[bool, bool]:
    subject = entry["subject"]
    return not subject.startswith("P"), not subject.startswith("D")


def _event(kinds: Kinds, tx: Tx, entry: Row) -> Event:
    name = str(entry["subject"]).replace("incident:", "I")
    if not _ID.fullmatch(name):
        name = ""
    noun, _, verb = entry["action"].replace("_", " ").partition(".")
    what = verb if name else f"{noun} {verb}"
    details = [entry["detail"].get(key) for key in _TELLING_DETAILS]
    about = [str(detail) for detail in details if detail]

    if proposal := proposals.get(tx, name):
        kind = kinds.of(proposal)
        about.insert(0, kind.summary(proposal))
        if noun == "proposal":
            what = _WORDS_FOR_STATES.get(verb, verb)
        # An approval that a later decision has overtaken had no outcome.
        if what == "approved" and entry["at"] == proposal.decided_at:
            what = kind.outcome(tx, proposal)

    agent = entry["agent"]
    if agent is None or agent in EVERY_AGENT:
        agent = FLEET
    words = " · ".join(part for part in about if part)
    return Event(
        number=entry["id"],
        at=entry["at"],
        agent=agent,
        id=name,
        action=entry["action"],
        what=what,
        about=clip(fold(redact(words)), _ABOUT_CHARS),
        by=entry["actor"],
    )
