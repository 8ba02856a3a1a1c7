"""Changes to fleet.yaml that keep its comments. Each is checked by loading the result, before anything is written."""

import difflib
from collections.abc import Iterator
from pathlib import Path

import yaml

from governance.config import yaml_text
from governance.config.fleet import Agent, Fleet, Models
from governance.config.fleet_file import parse_fleet
from governance.config.reading import read_config_text
from governance.config.yaml_document import KeyPath, without_tabs
from governance.errors import ConfigError
from governance.text.decoding import decode_text
from governance.text.paths import short_path


class FleetEdit:
    """`fleet` is what the file will say once `content()` is written to it."""

    def __init__(self, path: Path, text: str | None = None) -> None:
        """`text` is what to start from, where there is no file yet."""
        self.path = path
        self.found = b""
        if text is None:
            text = read_config_text(path)
            self.found = path.read_bytes()
        self._as_found = without_tabs(text)
        self._text = self._as_found
        self.fleet = parse_fleet(self._text, path)

    def add(self, name: str, agent: Agent) -> None:
        fields = {
            "runtime": agent.runtime,
            "workspace": short_path(str(agent.workspace)),
        }
        if agent.transcripts:
            fields["transcripts"] = short_path(str(agent.transcripts))
        text = yaml_text.put(self._text, ("agents", name), fields)
        self._accept(text, self.fleet.agents | {name: agent})

    def rename(self, old: str, new: str) -> None:
        text = yaml_text.rename_key(self._text, ("agents", old), new)
        for keys in _mentions(self.fleet, old):
            text = yaml_text.rename_item(text, keys, old, new)
        agents = dict(self.fleet.agents)
        agents[new] = agents.pop(old)
        self._accept(text, agents)

    def set_folders(self, name: str, folders: dict[str, Path]) -> None:
        """By key: `workspace` or `transcripts`."""
        text = self._text
        for key, folder in folders.items():
            text = yaml_text.put(text, ("agents", name, key), short_path(str(folder)))
        moved = self.fleet.agents[name].model_copy(update=folders)
        self._accept(text, self.fleet.agents | {name: moved})

    def remove(self, name: str) -> None:
        text = self._text
        for keys, can_be_dropped in _mentions(self.fleet, name).items():
            if not can_be_dropped:
                raise ConfigError(
                    f"{self.path}: {'.'.join(keys)} depends on {name}. Change that first. Nothing was changed."
                )
            text = yaml_text.remove_item(text, keys, name)
        text = yaml_text.remove_key(text, ("agents", name))
        agents = dict(self.fleet.agents)
        del agents[name]
        self._accept(text, agents)

    def set_models(self, models: Models) -> None:
        text = self._text
        for key in sorted(models.model_fields_set):
            text = yaml_text.put(text, ("models", key), getattr(models, key))
        self._accept(text, self.fleet.agents)

    def content(self) -> bytes:
        """As UTF-8. A line that was not edited keeps its tabs, its spaces and its end."""
        written = decode_text(self.found).splitlines(keepends=True)
        if not written:
            return self._text.encode()
        line_end = "\n"
        if written[0].endswith("\r\n"):
            line_end = "\r\n"
        if not written[-1].endswith(("\n", "\r")):
            written[-1] += line_end
        edited = self._text.splitlines()
        matcher = difflib.SequenceMatcher(None, self._as_found.splitlines(), edited)
        lines = []
        for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            if kind == "equal":
                lines += written[old_start:old_end]
            else:
                lines += [line + line_end for line in edited[new_start:new_end]]
        return "".join(lines).encode()

    def _accept(self, text: str, expected: dict[str, Agent]) -> None:
        by_hand = "Make this change in the file by hand. Nothing was changed."
        shared = ConfigError(
            f"{self.path} shares that entry with others, through an anchor. {by_hand}"
        )
        try:
            fleet = parse_fleet(text, self.path)
        except (ConfigError, yaml.YAMLError) as error:
            if "undefined alias" in str(error):
                raise shared from None
            raise ConfigError(
                f"The change would leave fleet.yaml wrong:\n{error}\n{by_hand}"
            ) from None
        if _settings(fleet.agents) != _settings(expected):
            raise shared
        self._text = text
        self.fleet = fleet


def _settings(agents: dict[str, Agent]) -> dict[str, object]:
    return {name: agent.model_dump() for name, agent in agents.items()}


def _mentions(fleet: Fleet, name: str) -> dict[KeyPath, bool]:
    """The keys outside `agents` that name the agent, each with whether the name can simply be dropped from it."""
    return {
        keys: can_be_dropped
        for keys, names, can_be_dropped in _lists_of_agents(fleet)
        if name in names
    }


def _lists_of_agents(
    fleet: Fleet,
) -> Iterator[tuple[KeyPath, tuple[str | None, ...], bool]]:
    for group, members in fleet.memory.groups.items():
        yield ("memory", "groups", group), members, True
    for name, gateway in fleet.supervision.watchdog.gateways.items():
        keys = ("supervision", "watchdog", "gateways", name, "agents")
        yield keys, gateway.agents, True
    for name, feed in fleet.context.feeds.items():
        # an empty list would open the feed to every agent
        yield ("context", "feeds", name, "agents"), feed.agents, len(feed.agents) > 1
    for name, contestant in fleet.evals.contestants.items():
        yield ("evals", "contestants", name, "agent"), (contestant.agent,), False
    if fleet.topology:
        yield ("topology", "coordinator"), (fleet.topology.coordinator,), False
        yield ("topology", "delegates"), fleet.topology.delegates or (), True
