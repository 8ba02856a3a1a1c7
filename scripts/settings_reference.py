"""Makes docs/reference/settings.md from the pydantic models of fleet.yaml and of the environment."""

import ast
import inspect
from collections.abc import Iterator
from datetime import time
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, SecretStr
from pydantic.fields import FieldInfo

from governance.config.fleet import Fleet
from governance.config.gates import Command, Gate, Url
from governance.config.memory import Window
from governance.config.registered import ProviderName, ProviderNameOrNone, RuntimeName
from governance.config.settings import PREFIX, Settings
from governance.config.supervision import Percent
from governance.config.values import Seconds, SpanOfDay
from governance.registration import HOSTS, NO_PROVIDER, PROVIDERS
from scripts.markdown import GENERATED_NOTE, table

_TEMPLATE = Path(__file__).with_name("templates") / "settings.md"
_HEADINGS = ("Key", "Type", "Default", "Meaning")
_SPAN = "span"
_HOURS = "two times of day"
# An annotated type is recognised by its first validator.
_ANNOTATED_TYPES: list[tuple[Any, str]] = [
    (Seconds, _SPAN),
    (Window, _SPAN),
    (SpanOfDay, _HOURS),
    (Percent, "percentage"),
    (Command, "command"),
    (Url, "URL"),
    (RuntimeName, " or ".join(f"`{name}`" for name in HOSTS.built_in)),
    (ProviderName, " or ".join(f"`{name}`" for name in PROVIDERS.built_in)),
    (
        ProviderNameOrNone,
        " or ".join(f"`{name}`" for name in (*PROVIDERS.built_in, NO_PROVIDER)),
    ),
]
_PLAIN_TYPES = {
    bool: "true or false",
    int: "whole number",
    float: "number",
    Decimal: "number",
    str: "text",
    SecretStr: "secret",
    Path: "path",
    time: "time of day",
}
_BOUNDS = (("ge", "at least", max), ("gt", "over", max), ("le", "at most", min))
_SPAN_UNITS = {"d": 86_400, "h": 3600, "m": 60}
Row = tuple[str, str, str, str]


def page() -> str:
    sections = []
    for name in Fleet.model_fields:
        sections.append(f"### {name}")
        sections.append(table(_HEADINGS, _rows(name, Fleet, name)))
    variables = [
        _row(PREFIX + name.upper(), Settings, name) for name in Settings.model_fields
    ]
    text = _TEMPLATE.read_text("utf-8")
    text = text.replace("<!-- keys -->", "\n\n".join(sections))
    text = text.replace(
        "<!-- variables -->", table(("Name", *_HEADINGS[1:]), variables)
    )
    return f"{GENERATED_NOTE}\n\n{text}"


def _rows(key: str, model: type[BaseModel], name: str) -> Iterator[Row]:
    """The row of a key, and those of all keys under it."""
    yield _row(key, model, name)
    shape, _ = _unwrapped(model.model_fields[name].annotation)
    if get_origin(shape) is dict:
        shape, _ = _unwrapped(get_args(shape)[1])
        key += ".NAME"
    # these keys are listed once, under the fleet's `gates`
    if shape is Gate and key.startswith("agents."):
        return
    if _is_model(shape):
        required_first = sorted(
            shape.model_fields.items(), key=lambda item: not item[1].is_required()
        )
        for inner, _ in required_first:
            yield from _rows(f"{key}.{inner}", shape, inner)


def _row(key: str, model: type[BaseModel], name: str) -> Row:
    field = model.model_fields[name]
    annotation = field.rebuild_annotation()
    kind = _type_name(annotation)
    kind_with_bounds = ", ".join([kind, *_bounds(annotation, kind)])
    default = "required" if field.is_required() else _default(field.default, kind)
    return f"`{key}`", kind_with_bounds, default, _description(model, name)


def _description(model: type[BaseModel], name: str) -> str:
    """The docstring under a field. pydantic can read these too, but would do so at every start of a command."""
    owner = next(
        each for each in model.__mro__ if name in inspect.get_annotations(each)
    )
    [definition] = ast.parse(inspect.getsource(owner)).body
    for pair in pairwise(ast.iter_child_nodes(definition)):
        match pair:
            case ast.AnnAssign(ast.Name(field)), ast.Expr(ast.Constant(str(text))) if (
                field == name
            ):
                return inspect.cleandoc(text)
    raise ValueError(
        f"{model.__name__}.{name} has no description. Put a docstring under it."
    )


def _unwrapped(annotation: Any) -> tuple[Any, list[Any]]:
    """The type inside `Annotated` and `| None`, and its validators and constraints."""
    metadata: list[Any] = []
    while get_origin(annotation) in (Annotated, Union, UnionType):
        annotation, *rest = get_args(annotation)
        for item in rest:
            if isinstance(item, FieldInfo):
                metadata += item.metadata
            elif item is not NoneType:
                metadata.append(item)
    return annotation, metadata


def _is_model(shape: Any) -> bool:
    return isinstance(shape, type) and issubclass(shape, BaseModel)


def _type_name(annotation: Any) -> str:
    shape, metadata = _unwrapped(annotation)
    for alias, name in _ANNOTATED_TYPES:
        if get_args(alias)[1] in metadata:
            return name
    arguments = get_args(shape)
    if get_origin(shape) is Literal:
        return " or ".join(f"`{choice}`" for choice in arguments)
    if get_origin(shape) is tuple:
        return f"list of {_type_name(arguments[0])}"
    if get_origin(shape) is dict:
        return f"{_type_name(arguments[1])} by name"
    if _is_model(shape):
        return "section"
    return _PLAIN_TYPES[shape]


def _bounds(annotation: Any, kind: str) -> list[str]:
    _, constraints = _unwrapped(annotation)
    bounds = []
    for attribute, words, strictest in _BOUNDS:
        limits = [
            getattr(constraint, attribute)
            for constraint in constraints
            if hasattr(constraint, attribute)
        ]
        if limits:
            bounds.append(f"{words} {_written(strictest(limits), kind)}")
    return bounds


def _default(value: Any, kind: str) -> str:
    if isinstance(value, BaseModel):
        return ""
    if value in (None, (), {}):
        return "unset"
    return f"`{_written(value, kind)}`"


def _written(value: Any, kind: str) -> str:
    """The value as a person would write it in fleet.yaml."""
    if kind == _SPAN:
        for unit, seconds in _SPAN_UNITS.items():
            if value % seconds == 0:
                return f"{value // seconds}{unit}"
        return f"{value}s"
    if kind == _HOURS:
        return f"{value[0]:%H:%M}-{value[1]:%H:%M}"
    if isinstance(value, time):
        return f"{value:%H:%M}"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple):
        return str(list(value))
    return str(value)
