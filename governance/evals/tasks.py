"""The scorecard's tasks, and the part of their scoring that code can do."""

import json
import re
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import AfterValidator, Field, ValidationError, model_validator

from governance.config.reading import cause, read_config_text
from governance.config.values import Count, Section, Words
from governance.config.yaml_document import MAX_DEPTH
from governance.errors import ConfigError

MOST_TASKS = 40
_PATTERN_SECONDS = 1


def _patterns(written: tuple[str, ...]) -> tuple[str, ...]:
    import regex

    for pattern in written:
        try:
            regex.compile(pattern)
        except regex.error as error:
            raise ValueError(f"holds a pattern that is not valid ({error})") from None
    return written


class Checks(Section):
    equals: str | None = None
    holds: Words = ()
    lacks: Words = ()
    matches: Annotated[Words, AfterValidator(_patterns)] = ()
    max_words: Count | None = None
    fields: dict[str, str] = Field({}, alias="json")

    def results(self, answer: str) -> list[bool]:
        answer = "\n".join(line.rstrip() for line in answer.strip().splitlines())
        folded = answer.casefold()
        results = []
        if self.equals is not None:
            results.append(folded.rstrip(".") == self.equals.casefold().rstrip("."))
        results += [text.casefold() in folded for text in self.holds]
        results += [text.casefold() not in folded for text in self.lacks]
        results += [_matches(pattern, answer) for pattern in self.matches]
        if self.max_words is not None:
            results.append(len(answer.split()) <= self.max_words)
        if self.fields:
            given = _json_in(answer)
            for key, wanted in self.fields.items():
                results.append(key in given and _is_same(given[key], wanted))
        return results


class Task(Section):
    name: str = Field(min_length=1, max_length=40)
    prompt: str = Field(min_length=1, max_length=20_000)
    checks: Checks = Checks()
    rubric: str | None = Field(None, max_length=2000)

    @model_validator(mode="after")
    def _can_be_scored(self) -> "Task":
        if not self.rubric and not self.checks.results(""):
            raise ValueError("needs checks, a rubric, or both")
        return self


class _File(Section):
    tasks: list[Task] = Field(min_length=1, max_length=MOST_TASKS)


def load(path: Path | None) -> list[Task]:
    """The operator's file, or the tasks that ship."""
    if path:
        text = read_config_text(path)
    else:
        text = (files(__package__) / "tasks.yaml").read_text("utf-8")
    try:
        _refuse_aliases_and_depth(text, path)
        # Every value stays text, so that `no` is no boolean and 2026-04-30 no date.
        data = _with_plain_keys(yaml.load(text, yaml.BaseLoader))
        if isinstance(data, list):
            data = {"tasks": data}
        tasks = _File.model_validate(data).tasks
    except yaml.YAMLError as error:
        where = str(path)
        if mark := getattr(error, "problem_mark", None):
            where += f", line {mark.line + 1}"
        problem = getattr(error, "problem", error)
        raise ConfigError(f"{where}: not valid YAML: {problem}.") from None
    except ValidationError as invalid:
        lines = []
        for detail in invalid.errors()[:10]:
            lines.append(f"{path}: {_place(detail['loc'])}: {cause(detail)}")
        raise ConfigError("\n".join(lines)) from None

    names = set()
    for task in tasks:
        if task.name in names:
            raise ConfigError(f"{path}: two tasks are named {task.name}.")
        names.add(task.name)
    return tasks


def _place(location: tuple[int | str, ...]) -> str:
    """A location such as tasks.3.prompt, counting from 1."""
    parts = []
    for part in location:
        if isinstance(part, int):
            part += 1
        parts.append(str(part))
    return ".".join(parts) or "the file"


def _refuse_aliases_and_depth(text: str, path: Path | None) -> None:
    depth = 0
    for event in yaml.parse(text):
        if isinstance(event, yaml.AliasEvent):
            raise ConfigError(f"{path}: aliases (*name) are not supported here.")
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > MAX_DEPTH:
            raise ConfigError(
                f"{path}: nested deeper than the limit of {MAX_DEPTH} levels."
            )


def _with_plain_keys(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_with_plain_keys, value))
    if not isinstance(value, dict):
        return value
    plain = {}
    for written, item in value.items():
        if item == "":
            continue
        key = re.sub(r"[\s-]+", "_", written.strip().lower())
        if key == "json":
            plain[key] = item
        else:
            plain[key] = _with_plain_keys(item)
    return plain


def _matches(pattern: str, answer: str) -> bool:
    import regex

    try:
        return bool(regex.search(pattern, answer, timeout=_PATTERN_SECONDS))
    except TimeoutError:
        return False


def _json_in(answer: str) -> dict[str, Any]:
    try:
        found = json.loads(re.sub(r"^```(?:json)?|```$", "", answer))
    except (ValueError, RecursionError):
        return {}
    if isinstance(found, dict):
        return found
    return {}


def _is_same(given: Any, wanted: str) -> bool:
    if given == wanted:
        return True
    if isinstance(given, str):
        return False
    try:
        return bool(given == json.loads(wanted))
    except (ValueError, RecursionError):
        return False
