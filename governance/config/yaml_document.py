"""Reads hand-written YAML as plain data, and remembers the line of each key for error messages.

`yaml.safe_load`, which pydantic-settings' YAML source calls, does not serve here. It reads 22:00 as the number 1320
and `no` as a boolean, lets a repeated key silently replace the first, and keeps no line numbers.
"""

import re
from pathlib import Path
from typing import Any, get_args, get_origin

import yaml
from pydantic import BaseModel

from governance.config.reading import did_you_mean
from governance.errors import ConfigError

MAX_DEPTH = 20
MAX_NODES = 50_000
KeyPath = tuple[str, ...]


class YamlDocument:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.problems: list[str] = []
        self._lines: dict[KeyPath, int] = {}
        self._nodes_left = MAX_NODES

    def parse(self, text: str, model: type[BaseModel]) -> Any:
        """The data for that model to validate. Every scalar stays text."""
        root = self._compose(without_tabs(text))
        if root is None:
            return {}
        return self._build(root, model, ()) or {}

    def has_key(self, *keys: str) -> bool:
        return keys in self._lines

    def complain(self, keys: KeyPath, problem: str) -> None:
        """Records a problem at the line of the key, or of the nearest key above it that the file has."""
        written = keys
        while written and written not in self._lines:
            written = written[:-1]
        place = str(self.path)
        if written:
            place += f", line {self._lines[written]}"
        subject = ".".join(keys) or "the file"
        self.problems.append(f"{place}: {subject}: {problem}")

    def _compose(self, text: str) -> yaml.Node | None:
        try:
            root: yaml.Node | None = yaml.compose(text, Loader=yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            place = str(self.path)
            if mark := error.problem_mark or error.context_mark:
                place += f", line {mark.line + 1}"
            raise ConfigError(f"{place}: not valid YAML: {error.problem}.") from None
        except yaml.YAMLError as error:
            raise ConfigError(
                f"{self.path}: not valid YAML: {str(error).splitlines()[0]}."
            ) from None
        except RecursionError:
            raise ConfigError(
                f"{self.path}: nested deeper than the limit of {MAX_DEPTH} levels."
            ) from None
        return root

    def _build(self, node: yaml.Node, shape: Any, keys: KeyPath) -> Any:
        self._nodes_left -= 1
        if len(keys) > MAX_DEPTH or self._nodes_left < 0:
            raise ConfigError(
                f"{self.path}: past the limit of {MAX_DEPTH} levels or {MAX_NODES:,} values."
            )
        if isinstance(node, yaml.MappingNode):
            return self._build_mapping(node, _unwrapped(shape), keys)
        if isinstance(node, yaml.SequenceNode):
            return [
                self._build(item, Any, (*keys, str(index)))
                for index, item in enumerate(node.value)
            ]
        if node.tag.endswith(":null"):
            return None
        return re.sub(r"^[“‘](.*)[”’]$", r"\1", node.value.strip())

    def _build_mapping(
        self, node: yaml.MappingNode, shape: Any, keys: KeyPath
    ) -> dict[str, Any]:
        is_model = isinstance(shape, type) and issubclass(shape, BaseModel)
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value_node in node.value:
            if key_node.tag.endswith(":merge"):
                for base in _merged_mappings(value_node, into=node):
                    inherited = self._build(base, shape, (*keys, "<<")) | inherited
                continue
            key = _key_text(key_node, is_field=is_model)
            key_path = (*keys, key)
            self._lines[key_path] = key_node.start_mark.line + 1
            if key in own:
                self.complain(key_path, "is written twice.")
            elif not is_model:
                own[key] = self._build(value_node, _value_shape(shape), key_path)
            elif key not in shape.model_fields:
                self.complain(
                    key_path,
                    "is not a known key." + did_you_mean(key, shape.model_fields),
                )
            else:
                value = self._build(
                    value_node, shape.model_fields[key].annotation, key_path
                )
                if value is not None:  # a key without a value keeps its default
                    own[key] = value
        return inherited | own


def without_tabs(text: str) -> str:
    text = re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(2), text)
    return re.sub(r"(?<=[:,])\t+|\t+(?=#)", " ", text)


def _key_text(node: yaml.Node, *, is_field: bool) -> str:
    """The name of a field may be written in any case, and with spaces or hyphens."""
    if not isinstance(node, yaml.ScalarNode):
        return "?"
    key: str = node.value.strip()
    if is_field:
        return field_name(key)
    return key


def field_name(written: str) -> str:
    return re.sub(r"[\s-]+", "_", written.strip().lower())


def _merged_mappings(
    value: yaml.Node, into: yaml.MappingNode
) -> list[yaml.MappingNode]:
    """The mappings that a `<<` key names, except the one that holds it."""
    bases = [value]
    if isinstance(value, yaml.SequenceNode):
        bases = value.value
    return [
        base
        for base in bases
        if isinstance(base, yaml.MappingNode) and base is not into
    ]


def _unwrapped(shape: Any) -> Any:
    """The type inside an optional or annotated type."""
    while get_args(shape) and get_origin(shape) is not dict:
        shape = get_args(shape)[0]
    return shape


def _value_shape(shape: Any) -> Any:
    if get_origin(shape) is dict:
        return get_args(shape)[1]
    return Any
