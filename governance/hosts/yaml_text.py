"""Adds to a host's YAML file, and takes the addition out again so that every byte is as it was.

For the lasting edits of fleet.yaml, see `config/yaml_text.py`.
"""

import json
import re
from typing import Any

import yaml

Keys = tuple[str, ...]
# A `null` that has to make way for a block is kept in a comment, from which `remove` restores it.
_FORMER_NULL = "# was: "
_NULL_IN_A_COMMENT = re.compile(rf"(: +){_FORMER_NULL}(null|Null|NULL|~)")
_UNWRAPPED = 100_000


def parse(text: str) -> Any:
    """The error names only a line, since the text may hold a key."""
    try:
        document = yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        place = ""
        if mark:
            place = f" at line {mark.line + 1}"
        raise ValueError(f"it is not valid YAML{place}") from None
    except yaml.YAMLError:
        raise ValueError("it is not valid YAML") from None
    if document is None:
        return {}
    return document


def has_key(text: str, keys: Keys) -> bool:
    """Also true for a key without a value."""
    return len(_pairs_on_the_way(text, keys)) == len(keys)


def add(text: str, keys: Keys, value: Any, *, listed: bool) -> str:
    """Sets a key that is missing, or adds to the list at `keys`. What is missing on the way is made."""
    pairs = _pairs_on_the_way(text, keys)
    if listed:
        value = [value]
    for key in reversed(keys[len(pairs) :]):
        value = {key: value}

    if not pairs:
        root = _root(text)
        if _is_flow(root):
            return _add_in_brackets(text, root, value)
        return _add_lines(text, len(text), _block(value, _column_of(root, 0)))

    key_node, container = pairs[-1]
    if _is_flow(container):
        return _add_in_brackets(text, container, value)
    column = _column_of(container, key_node.start_mark.column + 2)
    if isinstance(container, yaml.ScalarNode) and container.value:
        at = container.start_mark.index
        text = text[:at] + _FORMER_NULL + text[at:]
    after_key = _end_of_line(text, key_node.end_mark.index)
    return _add_lines(text, after_key, _block(value, column))


def remove(text: str, keys: Keys, index: int | None = None) -> str:
    """The exact reverse of `add`. It also takes out what a host has since written anew."""
    pairs = _pairs_on_the_way(text, keys)
    if len(pairs) < len(keys):
        raise ValueError(f"{'.'.join(keys)} is inherited from another key")
    if index is None:
        pairs.pop()
    container = _root(text)
    if pairs:
        container = pairs[-1][1]
    if isinstance(container, yaml.MappingNode):
        spans = [(key.start_mark.index, _end_of(item)) for key, item in container.value]
        names = [key.value for key, _ in container.value]
        index = max(at for at, name in enumerate(names) if name == keys[-1])
    else:
        spans = [(item.start_mark.index, _end_of(item)) for item in container.value]
    assert index is not None

    if _is_flow(container):
        return _remove_in_brackets(text, spans, index)
    text = _remove_lines(text, *spans[index])
    if pairs and len(spans) == 1:
        return _restore_null(text, pairs[-1][0].end_mark.index)
    return text


def _root(text: str) -> Any:
    return yaml.compose(text, Loader=yaml.SafeLoader)


def _pairs_on_the_way(text: str, keys: Keys) -> list[tuple[Any, Any]]:
    """The nodes of each key and its value, as far as the text has them."""
    pairs = []
    node = _root(text)
    for key in keys:
        if not isinstance(node, yaml.MappingNode):
            break
        matching = [pair for pair in node.value if pair[0].value == key]
        if not matching:
            break
        pairs.append(matching[-1])
        node = matching[-1][1]
    return pairs


def _is_flow(node: Any) -> bool:
    return isinstance(node, yaml.CollectionNode) and bool(node.flow_style)


def _column_of(container: Any, if_empty: int) -> int:
    if isinstance(container, yaml.MappingNode):
        return int(container.value[0][0].start_mark.column)
    if isinstance(container, yaml.SequenceNode):
        return int(container.start_mark.column)
    return if_empty


def _end_of(node: Any) -> int:
    """Where its last value ends. A block's own end lies after the comments that follow it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        if isinstance(node, yaml.MappingNode):
            last = last[1]
        node = last
    return int(node.end_mark.index)


def _block(value: Any, column: int) -> list[str]:
    written = yaml.safe_dump(value, sort_keys=False, width=_UNWRAPPED)
    return [" " * column + line for line in written.splitlines()]


def _end_of_line(text: str, at: int) -> int:
    """The start of the next line."""
    line_break = text.find("\n", at)
    if line_break < 0:
        return len(text)
    return line_break + 1


def _add_lines(text: str, at: int, lines: list[str]) -> str:
    newline = "\n"
    if "\r\n" in text:
        newline = "\r\n"
    block = newline.join(lines)
    if at and text[at - 1] != "\n":  # the last line has no end, and so ours has none
        return text + newline + block
    return text[:at] + block + newline + text[at:]


def _remove_lines(text: str, start: int, end: int) -> str:
    before = text[: text.rfind("\n", 0, start) + 1]
    if not before and text.startswith("\ufeff"):
        before = "\ufeff"
    end = _end_of_line(text, end - 1)
    if text[end - 1] != "\n":
        before = before.removesuffix("\n").removesuffix("\r")
    return before + text[end:]


def _restore_null(text: str, key_end: int) -> str:
    if kept := _NULL_IN_A_COMMENT.match(text, key_end):
        return text[:key_end] + kept[1] + kept[2] + text[kept.end() :]
    return text


def _add_in_brackets(text: str, container: Any, value: Any) -> str:
    item = json.dumps(value, ensure_ascii=False)[1:-1]
    if container.value:
        item += ", "
    at = container.start_mark.index + 1
    return text[:at] + item + text[at:]


def _remove_in_brackets(text: str, spans: list[tuple[int, int]], index: int) -> str:
    start, end = spans[index]
    if text.startswith(", ", end):
        end += 2
    elif text.startswith(",", end):
        end += 1
    elif index > 0:
        start = spans[index - 1][1]
    return text[:start] + text[end:]
