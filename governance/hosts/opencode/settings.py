"""What OpenCode's configuration says for one project, as far as its transcripts leave that out."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from governance.hosts import json_text
from governance.hosts.opencode import layout
from governance.hosts.reader import field, token_sum

_BUILT_IN_COMMANDS = (
    "Create or update `AGENTS.md` for this repository.",
    "You are a code reviewer. Your job is to review code changes",
)
_FRONT_MATTER = re.compile(r"(?s)\A---\r?\n.*?\n---\s*")
_PLACEHOLDER = re.compile(r"\$ARGUMENTS|\$\d|!`")
# A person could well type a shorter opening of a command's template.
_SHORTEST_OPENING = 24


class Settings:
    def __init__(self, directory: Path) -> None:
        self._directory = directory

    @cached_property
    def servers(self) -> list[str]:
        """The names of the MCP servers."""
        return [name for table in self._tables("mcp") for name in table]

    def is_command(self, prompt: str) -> bool:
        """Whether the prompt is a slash command's template, which OpenCode stores as if it had been typed."""
        return prompt.startswith(self._command_openings)

    def window(self, provider: str, model: str) -> int:
        """The size of a model's context window, or 0 if it is unknown."""
        for table in reversed(self._tables("provider")):
            if size := _window_in(field(table, provider, "models", model)):
                return size
        path = layout.models_file()
        return _listed_windows(path, _stamp(path)).get((provider, model), 0)

    def asks_before(self, tool: str, agent: str) -> bool:
        """Whether OpenCode asks its user before a call of this tool. The last rule that matches counts."""
        tables = [document.get("permission") for document in self._documents]
        tables += [field(table, agent, "permission") for table in self._tables("agent")]
        action = None
        for rules in tables:
            if not isinstance(rules, dict):
                action = rules or action
                continue
            for pattern, rule in rules.items():
                if fnmatchcase(tool, pattern):
                    action = field(rule, "*") or rule
        return action == "ask"

    def extra_instructions(self) -> list[Path]:
        """The local files that the `instructions` setting adds."""
        found = []
        for document in self._documents:
            listed = document.get("instructions")
            if isinstance(listed, list):
                for pattern in listed:
                    found += self._matching(os.path.expanduser(str(pattern)))
        return found

    def _matching(self, pattern: str) -> list[Path]:
        folder = self._directory
        if os.path.isabs(pattern):
            folder = Path(pattern).parent
            pattern = Path(pattern).name
        with suppress(ValueError, OSError):
            return sorted(path for path in folder.glob(pattern) if path.is_file())
        return []

    @cached_property
    def _config_folders(self) -> list[Path]:
        """The folders, other than the user's, that hold a configuration with its commands."""
        parents = [*layout.project_folders(self._directory), Path.home()]
        folders = [parent / layout.PROJECT_FOLDER for parent in parents]
        if chosen := os.environ.get("OPENCODE_CONFIG_DIR"):
            folders.append(Path(chosen))
        return folders

    @cached_property
    def _documents(self) -> list[dict[str, Any]]:
        """Every configuration file that applies, the weakest first."""
        paths = [layout.config_folder() / name for name in layout.CONFIG_NAMES]
        if chosen := os.environ.get("OPENCODE_CONFIG"):
            paths.append(Path(chosen))
        parents = reversed(layout.project_folders(self._directory))
        for folder in (*parents, *self._config_folders):
            paths += [folder / "opencode.json", folder / "opencode.jsonc"]
        return [read_config(path) for path in paths]

    def _tables(self, key: str) -> list[dict[str, Any]]:
        values = [document.get(key) for document in self._documents]
        return [value for value in values if isinstance(value, dict)]

    @cached_property
    def _command_openings(self) -> tuple[str, ...]:
        openings = list(_BUILT_IN_COMMANDS)
        for template in self._templates():
            opening = _PLACEHOLDER.split(template, maxsplit=1)[0].strip()
            if len(opening) >= _SHORTEST_OPENING:
                openings.append(opening)
        return tuple(openings)

    def _templates(self) -> Iterator[str]:
        for table in self._tables("command"):
            for command in table.values():
                yield str(field(command, "template") or "")
        for folder in (layout.config_folder(), *self._config_folders):
            with suppress(OSError):
                for path in folder.glob("command*/**/*.md"):
                    yield _FRONT_MATTER.sub("", path.read_text("utf-8", "replace"))


def read_config(path: Path) -> dict[str, Any]:
    """Empty for a file that is missing or cannot be parsed. The caller must not change the result."""
    return _parsed(path, _stamp(path))


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        info = path.stat()
    except (OSError, ValueError):
        return None
    return info.st_mtime_ns, info.st_size


@lru_cache(maxsize=512)
def _parsed(path: Path, stamp: tuple[int, int] | None) -> dict[str, Any]:
    """The stamp is only part of the cache's key. A file with comments is slow to parse."""
    with suppress(OSError, ValueError, RecursionError):
        document = json_text.parse(path.read_text("utf-8"))
        if isinstance(document, dict):
            return document
    return {}


@lru_cache(maxsize=1)
def _listed_windows(
    path: Path, stamp: tuple[int, int] | None
) -> dict[tuple[str, str], int]:
    windows = {}
    with suppress(OSError, ValueError, AttributeError, KeyError, TypeError):
        for provider, listing in json.loads(path.read_bytes()).items():
            for name, model in listing["models"].items():
                windows[provider, name] = _window_in(model)
    return windows


def _window_in(model: Any) -> int:
    limit = field(model, "limit")
    return token_sum(limit, "input") or token_sum(limit, "context")
