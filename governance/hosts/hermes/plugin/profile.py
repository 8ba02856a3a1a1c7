"""The settings of one Hermes profile, and who they say its owner is. Countersign's reader uses them too."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
from dotenv import dotenv_values

CONFIG_FILE = "config.yaml"
ENV_FILE = ".env"
# The same file holds credentials, which are not kept.
_WANTED_ENDINGS = ("_ALLOWED_USERS", "_ALLOW_ALL_USERS", "_HOME_CHANNEL", "_SAFE_MODE")


class Profile:
    def __init__(self, home: Path) -> None:
        self._config = _config(home / CONFIG_FILE, _stamp(home / CONFIG_FILE))
        self._variables = _variables(home / ENV_FILE, _stamp(home / ENV_FILE))

    def setting(self, *keys: str) -> Any:
        value = self._config
        for key in keys:
            if not isinstance(value, dict):
                return None
            value = value.get(key)
        return value

    def variable(self, name: str) -> str:
        """Hermes also takes a variable from the top of config.yaml."""
        return str(self._variables.get(name) or self.setting(name) or "").strip()

    def is_on(self, name: str) -> bool:
        return self.variable(name).lower() in ("1", "true", "yes", "on")

    def allowed_users(self, platform: str) -> list[str]:
        own = self.variable(f"{platform.upper()}_ALLOWED_USERS")
        own = own or self._allowed_in_config(platform)
        written = f"{own},{self.variable('GATEWAY_ALLOWED_USERS')}"
        return sorted({user.strip() for user in written.split(",")} - {""})

    def _allowed_in_config(self, platform: str) -> str:
        listed = (
            self.setting(platform, "allow_from")
            or self.setting(platform, "allowed_users")
            or self.setting("platforms", platform, "allow_from")
            or self.setting("platforms", platform, "extra", "allow_from")
        )
        if isinstance(listed, list):
            return ",".join(map(str, listed))
        return str(listed or "")

    def admits_anybody(self, platform: str) -> bool:
        return (
            self.is_on(f"{platform.upper()}_ALLOW_ALL_USERS")
            or self.is_on("GATEWAY_ALLOW_ALL_USERS")
            or "*" in self.allowed_users(platform)
        )

    def home_chat(self, platform: str) -> str:
        """Where Hermes sends its own reports."""
        configured = self.setting("platforms", platform, "home_channel", "chat_id")
        return self.variable(f"{platform.upper()}_HOME_CHANNEL") or str(
            configured or ""
        )

    def sole_user(self, platform: str) -> str:
        """Hermes has no notion of an owner. An allowlist of one person is the surest sign."""
        allowed = self.allowed_users(platform)
        if len(allowed) == 1 and allowed != ["*"]:
            return allowed[0]
        return ""

    def is_owner(self, platform: str, sender: str, direct_chat: str) -> bool:
        """`direct_chat` is empty in a group."""
        if sole_user := self.sole_user(platform):
            return sender == sole_user
        home_chat = self.home_chat(platform)
        return bool(home_chat) and home_chat in (sender, direct_chat)


def _stamp(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_mtime_ns, status.st_size
    return None


@lru_cache(maxsize=64)
def _config(path: Path, stamp: tuple[int, int] | None) -> Any:
    with suppress(OSError, ValueError, RecursionError, yaml.YAMLError):
        return yaml.safe_load(path.read_bytes())
    return None


@lru_cache(maxsize=64)
def _variables(path: Path, stamp: tuple[int, int] | None) -> dict[str, str | None]:
    with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        values = dotenv_values(stream=file)
        return {name: values[name] for name in values if name.endswith(_WANTED_ENDINGS)}
    return {}
