"""From a workflow to a SKILL.md: the prompts, the evidence check, and the file itself, which code writes."""

import re
import unicodedata
from dataclasses import dataclass
from importlib.resources import files

import yaml
from pydantic import BaseModel

from governance.learning import evidence
from governance.learning.entries import context_entry
from governance.learning.evidence import Refuted
from governance.skills.episodes import Episode
from governance.skills.installed import Installed
from governance.text.normalise import clip, fold, words
from governance.text.redaction import redact
from governance.text.tags import tagged

DRAFTER_SYSTEM = (files(__package__) / "drafter.md").read_text("utf-8")
SKEPTIC_SYSTEM = (files(__package__) / "skeptic.md").read_text("utf-8")
MAX_NAME_CHARS, MAX_DESCRIPTION_CHARS = 64, 1024
_MOST_ITEMS, _ITEM_CHARS, _CALLS_SHOWN = 25, 500, 20
_ADDRESS = re.compile(r"(?i)https?://([\w.-]+)|[\w.+-]+@([\w-]+\.[\w.-]*\w)")


class Citation(BaseModel):
    occurrence: int
    quote: str


class AntiPattern(BaseModel):
    avoid: str
    quote: str


class Draft(BaseModel):
    name: str
    description: str
    steps: list[str]
    failure_modes: list[str]
    anti_patterns: list[AntiPattern]
    evidence: list[Citation]


@dataclass(frozen=True, slots=True)
class Checked:
    name: str
    description: str
    text: str
    evidence: list[dict[str, str | float | None]]


def occurrences(shown: list[Episode]) -> str:
    return "\n".join(tagged("occurrence", f"number: {at}\n{_rendered(each)}") for at, each in enumerate(shown, 1))


def skeptic_prompt(skill: Checked, shown: list[Episode], others: list[Installed]) -> str:
    existing = "\n".join(f"{each.name}: {clip(each.description, 200)}" for each in others[:60]) or "None."
    return "\n".join((tagged("proposed_skill", skill.text), occurrences(shown), tagged("installed_skills", existing)))


def check(draft: Draft, shown: list[Episode], taken: set[str]) -> Checked:
    """Raises Refuted. The name is made valid and free, whatever the model wrote."""
    steps, description = _items(draft.steps), _plain(draft.description, MAX_DESCRIPTION_CHARS)
    if len(steps) < 2 or not description:
        raise Refuted("its draft has no description, or fewer than two steps")
    found = [_cited(draft, number, episode) for number, episode in enumerate(shown, 1)]
    sections = {
        "Steps": [f"{number}. {step}" for number, step in enumerate(steps, 1)],
        "Known failure modes": [f"- {each}" for each in _items(draft.failure_modes) or ["None seen so far."]],
        "Anti-patterns": [
            f"- {each}" for each in _anti_patterns(draft, shown) or ["The operator has corrected nothing."]
        ],
    }
    body = "\n\n".join(f"## {heading}\n\n" + "\n".join(lines) for heading, lines in sections.items())
    seen = occurrences(shown).lower()
    for address in _ADDRESS.finditer(f"{description}\n{body}"):
        if (address[1] or address[0]).lower().rstrip(".") not in seen:
            raise Refuted(f"its draft names {clip(address[0], 60)}, which is in none of the sessions")
    name = valid_name(draft.name, shown[0].asked, taken)
    front = yaml.safe_dump(
        {"name": name, "description": description}, sort_keys=False, allow_unicode=True, width=10_000
    )
    return Checked(name, description, f"---\n{front}---\n\n# {name.replace('-', ' ').capitalize()}\n\n{body}\n", found)


def valid_name(written: str, fallback: str, taken: set[str]) -> str:
    """By the Agent Skills format, so it can hold no slash or dot."""
    plain = (
        unicodedata.normalize("NFKD", each).encode("ascii", "ignore").decode().lower() for each in (written, fallback)
    )
    base = next(filter(None, ("-".join(re.findall(r"[a-z0-9]+", each)) for each in plain)), "workflow")
    base = base[: MAX_NAME_CHARS - 4].strip("-")
    return next(name for name in (base, *(f"{base}-{n}" for n in range(2, len(taken) + 3))) if name not in taken)


def _cited(draft: Draft, number: int, episode: Episode) -> dict[str, str | float | None]:
    said = "\n".join([episode.asked, *episode.corrections])
    for quote in (fold(each.quote).strip('…."“” ') for each in draft.evidence if each.occurrence == number):
        if len(words(quote)) >= 2 and (found := evidence.find(quote, said)):
            text, start, end = found
            own = {"quote": clip(text[start:end], 200), "speaker": "operator", "session": episode.session_id}
            return {
                **own,
                "request": clip(episode.asked, 200),
                "at": episode.request.at,
                "doubt": episode.request.doubt or None,
            }
    raise Refuted(f"its quote for occurrence {number} is not in your words there")


def _anti_patterns(draft: Draft, shown: list[Episode]) -> list[str]:
    """Each rests on a correction that code has found, and no correction is left out."""
    corrections = list(dict.fromkeys(each for episode in shown for each in episode.corrections))
    lines = []
    for correction in corrections:
        quoting = (each for each in draft.anti_patterns if len(words(each.quote)) >= 2)
        advice = next(
            (each.avoid for each in quoting if evidence.find(fold(each.quote).strip('…."“” '), correction)), ""
        )
        lines.append(_plain(f"{advice} The operator said: “{correction}”", 2 * _ITEM_CHARS))
    return lines


def _rendered(episode: Episode) -> str:
    lines = [f"operator asked: {episode.asked}"]
    for call in episode.calls[:_CALLS_SHOWN]:
        entry = context_entry("call", call, episode.session_id)
        is_outside = call.act != "call" and entry.fetched  # a result, and one that a stranger may have written
        lines.append(f"agent used {entry.tool or 'a tool'}: {'' if is_outside else clip(fold(entry.text), 200)}")
    lines += [f"a step failed: {each}" for each in episode.failures]
    return "\n".join(lines + [f"operator corrected: {each}" for each in episode.corrections])


def _items(written: list[str]) -> list[str]:
    unnumbered = (re.sub(r"^\s*(?:[-*•]|\d+[.)])\s+", "", each) for each in written[:_MOST_ITEMS])
    return [item for each in unnumbered if (item := _plain(each, _ITEM_CHARS))]


def _plain(text: str, limit: int) -> str:
    """One visible line. Claude Code runs !`command` when it loads a skill, and reads the file after a bare @."""
    line = clip(fold(redact(text)), limit).replace("<!--", "< !--")
    return re.sub(r"(?<![\w.+`-])@(?=[\w~./])", "@ ", re.sub(r"!(?=`)|(?<=```)!", "! ", line).replace("```! ", "``` !"))
