"""What keeps Claude Code from loading a file in `.claude/rules`."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import yaml

from governance.hosts.reader import field
from governance.text.paths import short_path

_MANAGED_SETTINGS = (
    Path("/etc/claude-code/managed-settings.json"),
    Path("/Library/Application Support/ClaudeCode/managed-settings.json"),
)
_SWITCH = "CLAUDE_CODE_DISABLE_CLAUDE_MDS"
_ON = ("1", "true", "yes", "on")
_FRONT_MATTER = re.compile(r"(?s)---\s*\n(.*?)\n---")
_ALTERNATIVES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_HEAD_CHARS = 8000


def why_not_loaded(path: Path, project: Path, config_folder: Path) -> str:
    return (
        _link_in_the_way(path, project, config_folder)
        or _setting_in_the_way(path, project, config_folder)
        or _limited_to_paths(path)
    )


def _link_in_the_way(path: Path, project: Path, config_folder: Path) -> str:
    real_project = Path(os.path.realpath(project))
    if Path(os.path.realpath(path)).is_relative_to(real_project):
        return ""
    is_users_own = path.is_relative_to(config_folder)
    if is_users_own or _allows_outside_files(real_project):
        return ""
    link = next(part for part in (path, *path.parents) if os.path.islink(part))
    return (
        f"{link.relative_to(project)} is a symlink that leads out of the workspace, "
        "and Claude Code does not follow it. Replace the link with a copy of what it points to"
    )


def _allows_outside_files(project: Path) -> bool:
    folder = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~").expanduser()
    answers = field(_read_json(folder / ".claude.json"), "projects", str(project))
    return field(answers, "hasClaudeMdExternalIncludesApproved") is True


def _setting_in_the_way(path: Path, project: Path, config_folder: Path) -> str:
    """A later file's variable overrides an earlier one's, but the exclusions of all files add up."""
    switched_off_in = None
    for file in (
        config_folder / "settings.json",
        project / ".claude/settings.json",
        project / ".claude/settings.local.json",
        *_MANAGED_SETTINGS,
    ):
        settings = _read_json(file)
        if pattern := _exclusion(field(settings, "claudeMdExcludes"), path):
            return f"claudeMdExcludes in {short_path(str(file))} has “{pattern}”. Remove or narrow that pattern"
        value = field(settings, "env", _SWITCH)
        if str(value).lower() in _ON:
            switched_off_in = file
        elif value is not None:
            switched_off_in = None
    if switched_off_in:
        return (
            f"{short_path(str(switched_off_in))} sets {_SWITCH}. Remove that variable"
        )
    return ""


def _exclusion(patterns: Any, path: Path) -> str:
    """The pattern that matches the whole of the absolute path, with or without its links resolved."""
    if not isinstance(patterns, list):
        return ""
    spellings = [str(path).split("/"), os.path.realpath(path).split("/")]
    for pattern in map(str, patterns):
        for glob in _expand_braces(pattern):
            if any(_matches(glob.split("/"), names) for names in spellings):
                return pattern
    return ""


def _expand_braces(pattern: str) -> list[str]:
    braces = _ALTERNATIVES.search(pattern)
    if not braces:
        return [pattern]
    globs = []
    for choice in braces[1].split(","):
        globs += _expand_braces(pattern.replace(braces[0], choice, 1))
    return globs


def _matches(globs: Sequence[str], names: Sequence[str]) -> bool:
    if not globs:
        return not names
    first, *rest = globs
    if first == "**":
        return any(_matches(rest, names[start:]) for start in range(len(names) + 1))
    return bool(names) and fnmatchcase(names[0], first) and _matches(rest, names[1:])


def _limited_to_paths(path: Path) -> str:
    paths = None
    with suppress(OSError, ValueError, yaml.YAMLError, RecursionError):
        if path.is_file():
            with path.open(encoding="utf-8-sig") as file:
                front_matter = _FRONT_MATTER.match(file.read(_HEAD_CHARS))
            if front_matter:
                paths = field(yaml.safe_load(front_matter[1]), "paths")
    if not paths or paths in ("**", ["**"]):
        return ""
    return "its front matter has `paths`, so Claude Code loads it only with those files. Remove that key"


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError):
        return None
