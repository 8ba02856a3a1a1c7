"""One thing of ours in a file that is somebody else's: how to find it, put it in and take it out."""

import json
import tomllib
from contextlib import suppress
from typing import Any, Literal

from pydantic import BaseModel

from governance.hosts import json_text, toml_text, yaml_text
from governance.hosts.json_text import Keys

EMPTY_JSON = "{}\n"
# With "file", the value is the whole text of a file that is ours, in a folder that is the host's.
Syntax = Literal["json", "json5", "toml", "yaml", "lines", "file"]


class Entry(BaseModel, frozen=True):
    host: str
    path: str
    syntax: Syntax
    keys: Keys = ()
    value: Any
    listed: bool = False  # an item of the list at `keys`, not the value there
    mark: str = ""  # tells that it is ours, also after it was edited
    optional: bool = False  # gives way to another's value under the same key

    def is_same_slot(self, other: "Entry") -> bool:
        return (self.path, self.keys, self.mark) == (other.path, other.keys, other.mark)

    def place(self, depth: int) -> str:
        """A name for the container `depth` keys down, by which to remember that we made it."""
        if not self.keys:
            return json.dumps([self.path, self.value])
        return json.dumps([self.path, *self.keys[:depth]])

    def is_in(self, text: str) -> bool:
        if self.syntax == "file":
            return bool(text == self.value)
        if self.syntax == "lines":
            return self.value in text.splitlines()
        held = value_at(self.parse(text), self.keys)
        if self.listed:
            return self.value in (held or [])
        return bool(held == self.value)

    def places_missing_from(self, text: str) -> list[str]:
        if self.syntax == "file":
            return []
        if self.syntax == "lines":
            if self.is_in(text):
                return []
            return [self.place(0)]
        document = self.parse(text)
        containers = len(self.keys) - 1
        if self.listed:
            containers += 1
        depths = range(1, containers + 1)
        if self.syntax == "yaml":  # where a key without a value is common
            return [
                self.place(depth)
                for depth in depths
                if not yaml_text.has_key(text, self.keys[:depth])
            ]
        return [
            self.place(depth)
            for depth in depths
            if value_at(document, self.keys[:depth]) is None
        ]

    def put(self, text: str) -> str:
        if self.is_in(text):
            return text
        if self.syntax == "file":
            return str(self.value)
        if self.syntax == "lines":
            if text and not text.endswith("\n"):
                return f"{text}\n{self.value}"
            return f"{text}{self.value}\n"
        held = self._checked(text)
        if self.optional and held is not None and not self._is_ours(held):
            return text
        if self.syntax == "toml":
            text = toml_text.add(
                toml_text.remove(text, self.keys), self.keys, self.value
            )
        elif self.syntax == "yaml":
            text = self._put_in_yaml(text)
        else:
            text = self._put_in_json(text, held)
        if not self.is_in(text):
            raise ValueError(
                f"{'.'.join(self.keys)} is written in a way that cannot be added to"
            )
        return text

    def _put_in_json(self, text: str, held: Any) -> str:
        if self.listed:
            if own := self.indexes(held):
                return json_text.replace(text, self.keys, own[0], self.value)
        elif held is not None:
            return json_text.replace(text, self.keys, None, self.value)
        if not text.strip():
            text = EMPTY_JSON
        return json_text.add(text, self.keys, self.value, listed=self.listed)

    def _put_in_yaml(self, text: str) -> str:
        """Anchors and merge keys can carry an edit to other settings, so the rest is compared."""
        if not self.listed and yaml_text.has_key(text, self.keys):
            text = yaml_text.remove(text, self.keys)
        edited = yaml_text.add(text, self.keys, self.value, listed=self.listed)
        with suppress(ValueError):
            if self._rest_of(self.parse(edited)) == self._rest_of(self.parse(text)):
                return edited
        raise ValueError(
            f"{'.'.join(self.keys)} is written in a way that cannot be added to"
        )

    def _rest_of(self, document: Any, depth: int = 0) -> Any:
        """The document without what is ours."""
        if depth == len(self.keys) and self.listed:
            return [item for item in document or () if item != self.value]
        if depth == len(self.keys) or not isinstance(document, dict):
            return {}
        rest = dict(document)
        key = self.keys[depth]
        rest[key] = self._rest_of(rest.get(key), depth + 1)
        if not rest[key]:
            del rest[key]
        return rest

    def take(self, text: str, made: set[str]) -> str:
        if self.syntax == "file":
            return ""
        if self.syntax == "lines":
            if self.place(0) not in made:
                return text
            lines = text.removesuffix(f"\n{self.value}").splitlines(keepends=True)
            return "".join(line for line in lines if line.rstrip("\r\n") != self.value)
        held = value_at(self.parse(text), self.keys)
        if self.syntax == "yaml":
            text = self._take_from_yaml(text, held, made)
        elif self.syntax != "toml":
            text = self._take_from_json(text, held, made)
        elif held is not None and self._is_ours(held):
            text = toml_text.remove(text, self.keys)
        self.parse(text)  # never hand back a file that the host cannot read
        return text

    def _take_from_json(self, text: str, held: Any, made: set[str]) -> str:
        if self.listed:
            for index in reversed(self.indexes(held)):
                text = json_text.remove(text, self.keys, index)
        elif held is not None and self._is_ours(held):
            text = json_text.remove(text, self.keys)
        for depth in range(len(self.keys), 0, -1):
            if self.place(depth) in made and value_at(
                self.parse(text), self.keys[:depth]
            ) in ({}, []):
                text = json_text.remove(text, self.keys[:depth])
        return text

    def _take_from_yaml(self, text: str, held: Any, made: set[str]) -> str:
        if self.listed:
            for index in reversed(self.indexes(held)):
                text = yaml_text.remove(text, self.keys, index)
        elif held is not None and self._is_ours(held):
            text = yaml_text.remove(text, self.keys)
        for depth in range(len(self.keys), 0, -1):
            keys = self.keys[:depth]
            is_ours = self.place(depth) in made and yaml_text.has_key(text, keys)
            if is_ours and not value_at(self.parse(text), keys):
                text = yaml_text.remove(text, keys)
        return text

    def parse(self, text: str) -> Any:
        if self.syntax == "yaml":
            return yaml_text.parse(text)
        if self.syntax == "toml":
            return tomllib.loads(text.removeprefix("\ufeff"))
        if not text.strip():
            return {}
        return json_text.parse(text, lenient=self.syntax == "json5")

    def indexes(self, held: Any) -> list[int]:
        """The positions of our items in the list."""
        if not isinstance(held, list):
            return []
        return [at for at, item in enumerate(held) if self._is_ours(item)]

    def _is_ours(self, held: Any) -> bool:
        if isinstance(held, str):
            return held == self.mark
        if self.optional:  # as a whole string: one home's path can begin with another's
            return json.dumps(self.mark) in json.dumps(held)
        # A group of hooks to which somebody has added their own is no longer ours to remove.
        parts = [held]
        if self.listed:
            parts = value_at(held, ("hooks",)) or parts
        escaped_mark = json.dumps(self.mark)[1:-1]
        return all(escaped_mark in json.dumps(part) for part in parts)

    def _checked(self, text: str) -> Any:
        held = self.parse(text)
        for depth, key in enumerate(self.keys):
            if not isinstance(held, dict):
                raise ValueError(
                    f"{'.'.join(self.keys[:depth]) or 'the whole file'} should be an object"
                )
            if key not in held:
                return None
            held = held[key]
            if held is None and self.syntax == "yaml":
                return None
        if self.listed and not isinstance(held, list):
            raise ValueError(f"{'.'.join(self.keys)} should be a list")
        return held


def value_at(document: Any, keys: Keys) -> Any:
    for key in keys:
        if not isinstance(document, dict):
            return None
        document = document.get(key)
    return document
