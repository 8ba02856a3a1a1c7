"""The way from the plugin to the hook of the agent whose turn this is."""

import json
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SETTINGS_FILE = "settings.json"


class HookFailed(Exception):
    """The hook gave no verdict."""


@dataclass(frozen=True)
class Connection:
    home: Path  # the profile's
    settings: dict[str, Any]

    def ask(self, event: str, **details: Any) -> dict[str, Any]:
        """The event has the shape that Hermes gives its own shell hooks."""
        text = json.dumps({"hook_event_name": event, **details}, default=str)
        try:
            done = subprocess.run(
                self.settings["command"],
                input=text.encode(),
                capture_output=True,
                timeout=self.settings["timeout_seconds"],
            )
        except subprocess.TimeoutExpired:
            raise HookFailed("it does not answer") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()[-500:]
            raise HookFailed(said or f"it ended with code {done.returncode}")
        answer = json.loads(done.stdout)
        if not isinstance(answer, dict):
            raise HookFailed("its answer made no sense")
        return answer

    def rules(self) -> str:
        with suppress(FileNotFoundError):
            path = Path(self.settings["rules"])
            return path.read_text("utf-8-sig", "replace").strip()
        return ""

    def policy_cache(self) -> dict[str, Any]:
        return dict(json.loads(Path(self.settings["policy_cache"]).read_bytes()))


class Connections:
    """One gateway can serve several profiles, with the plugins of the one that started it."""

    def __init__(self, plugin_folder: Path) -> None:
        self._name = plugin_folder.name
        own_home = plugin_folder.parents[1].resolve()
        self._known = {own_home: self._read(own_home)}

    def of(self, home: Path) -> Connection | None:
        """None for a profile that is not connected.

        The settings are read each time, so a renamed agent needs no restart. Deleting them opens no gate.
        """
        home = home.resolve()
        with suppress(FileNotFoundError):
            self._known[home] = self._read(home)
        return self._known.get(home)

    def _read(self, home: Path) -> Connection:
        path = home / "plugins" / self._name / SETTINGS_FILE
        return Connection(home, json.loads(path.read_bytes()))
