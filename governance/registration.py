"""The hosts, the model providers and the features. Adding one is one line in a table below.

Another distribution adds a host or a provider by an entry point in `countersign.hosts` or `countersign.providers`.
"""

from collections.abc import Iterator, MutableMapping
from pkgutil import resolve_name
from typing import Any, TypeVar

from governance.errors import ConfigError

T = TypeVar("T")
GENERIC_HOST = "generic"
NO_PROVIDER = "none"


class Registry(MutableMapping[str, T]):
    """Classes by name. A class is imported when it is first used, so the settings can list names cheaply."""

    def __init__(self, entry_point_group: str, built_in: dict[str, str]) -> None:
        self.built_in = tuple(built_in)
        self._group = entry_point_group
        # a class, or "module:Class" until it is imported
        self._entries: dict[str, T | str] = dict(built_in)
        self._has_entry_points = False

    def __contains__(self, name: object) -> bool:
        if name not in self._entries:
            self._add_entry_points()
        return name in self._entries

    def __getitem__(self, name: str) -> T:
        if name not in self:
            raise KeyError(name)
        entry = self._entries[name]
        if not isinstance(entry, str):
            return entry
        try:
            loaded: T = resolve_name(entry)
        except (ImportError, AttributeError, ValueError) as error:
            raise ConfigError(
                f"{name} is registered in {self._group}, but {entry} does not load: {error}"
            ) from error
        self._entries[name] = loaded
        return loaded

    def __setitem__(self, name: str, value: T) -> None:
        self._entries[name] = value

    def __delitem__(self, name: str) -> None:
        del self._entries[name]

    def __iter__(self) -> Iterator[str]:
        self._add_entry_points()
        return iter(list(self._entries))

    def __len__(self) -> int:
        self._add_entry_points()
        return len(self._entries)

    def _add_entry_points(self) -> None:
        """Searches the installed distributions, once. None of them can replace a built-in entry."""
        if self._has_entry_points:
            return
        from importlib.metadata import entry_points

        for entry_point in entry_points(group=self._group):
            self._entries.setdefault(entry_point.name, entry_point.value)
        self._has_entry_points = True


HOSTS: Registry[Any] = Registry(
    "countersign.hosts",
    {
        "claude-code": "governance.hosts.claude_code.host:ClaudeCode",
        "openclaw": "governance.hosts.openclaw.host:OpenClaw",
        "codex": "governance.hosts.codex.host:Codex",
        "hermes": "governance.hosts.hermes.host:Hermes",
        "opencode": "governance.hosts.opencode.host:OpenCode",
        GENERIC_HOST: "governance.hosts.generic.host:Generic",
    },
)

PROVIDERS: Registry[Any] = Registry(
    "countersign.providers",
    {
        "anthropic": "governance.models.anthropic_api:AnthropicApi",
        "claude-cli": "governance.models.claude_cli:ClaudeCli",
        "openai": "governance.models.openai_api:OpenAiApi",
    },
)

# Each names a package whose module `feature` has a `FEATURE`. To switch a feature off, leave it out.
# `pending`, `doctor` and `help all` follow this order.
FEATURES = [
    "governance.learning",
    "governance.connect",
    "governance.gates",
    "governance.patrol",
    "governance.memory",
    "governance.skills",
    "governance.evals",
    "governance.context",
    "governance.control",
    "governance.backups",
    "governance.roster",
]


def is_on(name: str) -> bool:
    """Whether the feature with this short name, such as "memory", is in the list."""
    return any(package.rpartition(".")[2] == name for package in FEATURES)
