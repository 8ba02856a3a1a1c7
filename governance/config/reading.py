"""Reads a configuration file, and explains what is wrong with it by file, key and cause."""

import codecs
import difflib
from collections.abc import Iterable
from pathlib import Path

from pydantic_core import ErrorDetails

from governance.errors import ConfigError

MAX_FILE_BYTES = 1_000_000


def read_config_text(path: Path) -> str:
    """The file as clean text, however an editor saved it."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{path}: cannot be read: {error.strerror}") from error
    if len(raw) > MAX_FILE_BYTES:
        raise ConfigError(f"{path}: larger than the limit of 1 MB")
    is_utf16 = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = raw.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path}, line {line}: not UTF-8 text. Save the file as UTF-8.") from error
    return "".join(line.rstrip() + "\n" for line in text.replace("\u00a0", " ").splitlines())


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to an error: the nearest known word, or all of them."""
    choices = list(known)
    by_lower = {choice.lower(): choice for choice in choices}
    if near := difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=0.6):
        return f" Did you mean {by_lower[near[0]]}?"
    return f" Choose from: {', '.join(choices)}." if choices else ""


def cause(error: ErrorDetails) -> str:
    """A validation error in plain words. It never repeats the value, which may be a secret."""
    if error["type"] == "missing":
        return "is required."
    if error["type"] in ("dict_type", "model_type"):
        return "should hold keys and values (`name: value`)."
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "should", 1)
    return message if message.endswith((".", "?")) else message + "."
