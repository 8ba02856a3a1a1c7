"""Where each host loads skills from, and the skills that are there."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from governance.config.fleet import Agent
from governance.errors import CountersignError
from governance.history import files
from governance.hosts import registry
from governance.text.decoding import decode_text
from governance.text.normalise import clip, fold
from governance.text.redaction import redact
from governance.text.topic import topic

FILE = "SKILL.md"
_FRONT_MATTER = re.compile(r"(?s)\A\s*---\s*\n(.{0,8000}?)\n---")
_COVERS = 0.6
_ALL_BUT_A_WORD = 0.75
_SEARCHED_CHARS = 50_000


@dataclass(frozen=True, slots=True)
class Installed:
    name: str
    description: str
    text: str = field(default="", repr=False)

    def covers(self, subject: set[str], steps: list[str]) -> bool:
        """Whether it is said to be for what those requests have in common, or is about them and gives their steps."""
        named = topic(self.name)
        described = topic(self.description)
        shared = subject & (named | described)
        if len(shared) >= max(2, _COVERS * len(subject)):
            return True
        if subject and subject == named:
            return True
        for words in (named, described):
            if len(words & subject) >= max(2, _ALL_BUT_A_WORD * len(words)):
                return True
        steps_given = sum(step.lower() in self.text for step in steps)
        return bool(shared) and steps_given >= max(2, _COVERS * len(steps))


def folder_for(agent: Agent) -> Path:
    return registry.host_of(agent).skill_paths(agent)[0]


def of_agent(agent: Agent) -> list[Installed]:
    skills = []
    for folder in registry.host_of(agent).skill_paths(agent):
        for levels in ("*/", "*/*/"):  # some are sorted into groups
            paths = folder.glob(f"{levels}[Ss][Kk][Ii][Ll][Ll].md")
            skills += [_read(path) for path in sorted(paths)]
    return skills


def _read(path: Path) -> Installed:
    """A skill that cannot be parsed still has its name, and its first lines as a description."""
    description = text = ""
    with suppress(OSError, CountersignError):
        text = decode_text(files.read(path)).replace("\r\n", "\n")
        description = _description_in(text)
    name = fold(path.parent.name)
    description = clip(fold(redact(description)), 1024)
    return Installed(name, description, text[:_SEARCHED_CHARS].lower())


def _description_in(text: str) -> str:
    if front_matter := _FRONT_MATTER.match(text):
        with suppress(yaml.YAMLError, AttributeError, TypeError, RecursionError):
            written = yaml.load(front_matter[1], yaml.BaseLoader).get("description")
            if isinstance(written, str):
                return written
    return text[:600]
