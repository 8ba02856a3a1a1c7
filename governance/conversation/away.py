"""While the operator is away, digests and reminders wait. One summary ends the absence."""

from functools import partial

from governance.app import App
from governance.config.local_time import short_date
from governance.errors import CountersignError
from governance.extension.feature import Features, Kinds
from governance.extension.phrases import END, Phrase
from governance.ledger import audit, incidents, mutes
from governance.ledger.database import Tx
from governance.ledger.outbox import Message
from governance.review import proposals
from governance.review.requests import Operator, Request
from governance.text.normalise import clip, plural
from governance.text.spans import parse_span, span_text

NAMES_AND_SPAN = r"(?:[ :,]+(?P<text>\w[\w .:-]{0,150}?))??"
_DEFAULT_SECONDS = 14 * 86_400
_INCIDENTS_LISTED = 5


def phrases(features: Features) -> list[Phrase]:
    return [
        Phrase(
            "away",
            rf"away{NAMES_AND_SPAN}{END}",
            go_away,
            help="away 3d, back: hold the digests",
        ),
        Phrase("back", rf"(?:i'm |i am )?back{END}", partial(come_back, features)),
    ]


def go_away(app: App, request: Request) -> None:
    tx = request.tx
    names, seconds = names_and_span(request.intent.text, _DEFAULT_SECONDS)
    if names:
        raise CountersignError(f"Say how long, as in {request.phrase('away 3d')}.")
    mutes.go_away(tx, seconds)
    until = f"{short_date(app.fleet.schedule, tx.now + seconds, tx.now)}, or {request.phrase('back')}"
    request.reply(
        f"Digests and reminders wait until {until}. Drafts, payments and urgent alerts still come."
    )


def come_back(features: Features, app: App, request: Request) -> None:
    if mutes.away_since(request.tx):
        request.send(end(request.tx, features.kinds(app), request.operator))
    else:
        request.reply("You were not away.")


def end(tx: Tx, kinds: Kinds, operator: Operator) -> Message:
    since = mutes.away_since(tx) or tx.now
    mutes.come_back(tx)
    lines = [f"Countersign · welcome back after {span_text(tx.now - since)}"]

    if waiting := waiting_counts(tx, kinds):
        lines.append(f"Waiting: {waiting}. {operator.phrase('pending')} shows them.")
    else:
        lines.append("Nothing waits for you.")

    opened = incidents.open_incidents(tx)
    cleared = audit.subjects(tx, "incident.resolved", since)
    lines.append(
        f"{plural(len(cleared), 'incident')} cleared meanwhile; {len(opened)} open."
    )
    for incident in opened[:_INCIDENTS_LISTED]:
        lines.append(
            f"⚠️ {clip(incidents.headline(incident.agent, incident.detail), 200)}"
        )
    return Message("\n".join(lines))


def waiting_counts(tx: Tx, kinds: Kinds) -> str:
    """Such as "2 drafts, 1 lesson". Empty if nothing waits."""
    waiting = []
    for kind in sorted(kinds, key=lambda kind: not kind.is_urgent):
        if count := proposals.count(tx, "pending", kind=kind.name):
            waiting.append(kind.counted(count))
    return ", ".join(waiting)


def names_and_span(text: str, default_seconds: float) -> tuple[list[str], float]:
    """Splits "scout stall for 2h" into the words before the span of time, and its seconds."""
    words = [word for word in text.split() if word.lower() != "for"]
    for position in range(len(words)):
        seconds = parse_span(" ".join(words[position:]))
        if seconds is None:
            continue
        if not 0 < seconds <= mutes.LONGEST_SECONDS:
            raise CountersignError(
                f"That can last up to {span_text(mutes.LONGEST_SECONDS)}."
            )
        return words[:position], seconds
    return words, default_seconds
