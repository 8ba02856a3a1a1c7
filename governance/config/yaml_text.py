"""Edits hand-written YAML in place, so that every other line stays as it was, comments included.

Each function takes the text and returns the new text. A path is the keys that lead to a value.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

import yaml

from governance.config.yaml_document import KeyPath, field_name

Value = str | Mapping[str, str]
_TEXT_TAG = "tag:yaml.org,2002:str"
_USUAL_INDENT = 2
_PLAIN = re.compile(r"(?:\w|~/|/)[\w./-]*")


@dataclass(frozen=True, slots=True)
class _Entry:
    parent: yaml.MappingNode
    key: yaml.Node
    value: yaml.Node


class _AsWritten(yaml.SafeLoader):
    """Gives an alias its own place in the text. The usual loader gives it that of its anchor."""

    def compose_node(
        self, parent: yaml.Node | None, index: yaml.Node | int | None
    ) -> yaml.Node:
        if not self.check_event(yaml.AliasEvent):
            return super().compose_node(parent, index)
        alias = self.get_event()  # type: ignore[no-untyped-call]
        return yaml.ScalarNode("alias", "", alias.start_mark, alias.end_mark)


def scalar(text: str) -> str:
    """The text as a YAML value, quoted if any reader would take it for something else, as with `no` or `007`."""
    tag = yaml.resolver.Resolver().resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
    if _PLAIN.fullmatch(text) and tag == _TEXT_TAG and text.lower() != "null":
        return text
    return json.dumps(text, ensure_ascii=False)


def put(text: str, path: KeyPath, value: Value) -> str:
    """Sets one value. Only the last key may be new, unless the value is a scalar."""
    if entry := _find(text, path):
        assert isinstance(value, str)
        return _replace(text, entry.value, scalar(value))
    *above, key = path
    if not above:
        return _append(text, _root(text), key, value)
    holder = _find(text, tuple(above))
    if holder is None:
        assert isinstance(value, str)
        return put(text, tuple(above), {key: value})
    if isinstance(holder.value, yaml.MappingNode) and holder.value.value:
        return _append(text, holder.value, key, value)
    if holder.parent.flow_style:
        return _replace(text, holder.value, "{" + _flow_entry(key, value) + "}")
    # It holds nothing yet: no value, `null` or `{}`.
    text = _cut(text, holder.value.start_mark.index, holder.value.end_mark.index)
    lines = _block_entry(key, value, holder.key.start_mark.column + _USUAL_INDENT)
    at = _end_of_line(text, holder.key.end_mark.index)
    return text[:at] + lines + text[at:]


def rename_key(text: str, path: KeyPath, name: str) -> str:
    if entry := _find(text, path):
        return _replace(text, entry.key, scalar(name))
    return text


def remove_key(text: str, path: KeyPath) -> str:
    """The comments among the lines of its value go with it."""
    entry = _find(text, path)
    if entry is None:
        return text
    start = entry.key.start_mark.index
    if entry.parent.flow_style:
        return _cut_with_comma(text, start, entry.value.end_mark.index)
    return text[: start - entry.key.start_mark.column] + text[_end_of(text, entry) :]


def rename_item(text: str, path: KeyPath, old: str, new: str) -> str:
    """In a list, or where a single value stands for one."""
    for item in reversed(_items(text, path, old)):
        text = _replace(text, item, scalar(new))
    return text


def remove_item(text: str, path: KeyPath, name: str) -> str:
    while items := _items(text, path, name):
        entry = _find(text, path)
        assert entry is not None
        start = items[0].start_mark.index
        end = items[0].end_mark.index
        if not isinstance(entry.value, yaml.SequenceNode):
            text = _replace(text, entry.value, "[]")
        elif entry.value.flow_style:
            text = _cut_with_comma(text, start, end)
        else:
            line_start = start - items[0].start_mark.column
            text = text[:line_start] + text[_end_of_line(text, end) :]
            if len(entry.value.value) == 1:  # no value would mean the default
                colon = text.index(":", entry.key.end_mark.index) + 1
                text = f"{text[:colon]} []{text[colon:]}"
    return text


def _root(text: str) -> yaml.MappingNode:
    root = yaml.compose(text, Loader=_AsWritten)
    assert isinstance(root, yaml.MappingNode)  # the caller has loaded it
    return root


def _find(text: str, path: KeyPath) -> _Entry | None:
    node: yaml.Node = _root(text)
    entry = None
    for name in path:
        if not isinstance(node, yaml.MappingNode):
            return None
        entry = _entry_named(node, name)
        if entry is None:
            return None
        node = entry.value
    return entry


def _entry_named(mapping: yaml.MappingNode, name: str) -> _Entry | None:
    entries = [_Entry(mapping, key, value) for key, value in mapping.value]
    for spelling in (str.strip, field_name):
        for entry in entries:
            if spelling(str(entry.key.value)) == name:
                return entry
    return None


def _items(text: str, path: KeyPath, name: str) -> list[yaml.Node]:
    entry = _find(text, path)
    if entry is None:
        return []
    nodes = [entry.value]
    if isinstance(entry.value, yaml.SequenceNode):
        nodes = entry.value.value
    return [node for node in nodes if node.value == name]


def _append(text: str, mapping: yaml.MappingNode, key: str, value: Value) -> str:
    last = _Entry(mapping, *mapping.value[-1])
    if mapping.flow_style:
        at = last.value.end_mark.index
        return f"{text[:at]}, {_flow_entry(key, value)}{text[at:]}"
    at = _end_of(text, last)
    lines = _block_entry(key, value, last.key.start_mark.column, _indent_of(last))
    return text[:at] + lines + text[at:]


def _indent_of(entry: _Entry) -> int:
    """How much deeper than its key the lines of its value are."""
    value = entry.value
    if not isinstance(value, yaml.MappingNode) or value.flow_style:
        return _USUAL_INDENT
    first_key: yaml.Node = value.value[0][0]
    return first_key.start_mark.column - entry.key.start_mark.column


def _block_entry(
    key: str, value: Value, column: int, indent: int = _USUAL_INDENT
) -> str:
    start = f"{' ' * column}{scalar(key)}:"
    if isinstance(value, str):
        return f"{start} {scalar(value)}\n"
    inner = [_block_entry(name, item, column + indent) for name, item in value.items()]
    return f"{start}\n{''.join(inner)}"


def _flow_entry(key: str, value: Value) -> str:
    """As JSON, because the file may be that."""
    return json.dumps({key: value}, ensure_ascii=False)[1:-1]


def _end_of(text: str, entry: _Entry) -> int:
    """After the last line of an entry of a block. The marks of a block would take in all the comments that follow it.

    Comments that are indented under the entry are its own, since one may be a setting that is switched off.
    """
    written_until = entry.key.end_mark.index
    if getattr(entry.value, "flow_style", False):
        written_until = max(written_until, entry.value.end_mark.index)
    end = _end_of_line(text, written_until)
    position = end
    is_past_own_comments = False
    for line in text[end:].splitlines(keepends=True):
        position += len(line)
        content = line.strip()
        if not content:
            continue
        is_deeper = len(line) - len(line.lstrip()) > entry.key.start_mark.column
        if content.startswith("#"):
            if not is_deeper:
                is_past_own_comments = True
            if not is_past_own_comments:
                end = position
        elif is_deeper or content.startswith("- "):
            is_past_own_comments = False
            end = position
        else:
            break
    return end


def _end_of_line(text: str, index: int) -> int:
    return text.index("\n", index) + 1


def _replace(text: str, node: yaml.Node, written: str) -> str:
    start = node.start_mark.index
    # A value of several lines, as after `>` or `|`, takes in its last line ends.
    end = start + len(text[start : node.end_mark.index].rstrip())
    if start == end:  # a key without a value
        written = " " + written
    elif getattr(node, "style", None) == '"' and _PLAIN.fullmatch(written):
        written = f'"{written}"'
    return text[:start] + written + text[end:]


def _cut(text: str, start: int, end: int) -> str:
    return text[:start].rstrip(" ") + text[end:]


def _cut_with_comma(text: str, start: int, end: int) -> str:
    if following := re.match(r"\s*, *", text[end:]):
        return text[:start] + text[end + following.end() :]
    return re.sub(r",\s*\Z", "", text[:start]) + text[end:]
