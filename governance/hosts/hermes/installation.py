"""What keeps Hermes from loading our plugin, as far as a profile's own files show it."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from governance.hosts.hermes import layout
from governance.hosts.hermes.plugin.connection import SETTINGS_FILE
from governance.hosts.hermes.plugin.profile import CONFIG_FILE, ENV_FILE, Profile
from governance.hosts.reader import field

PLUGIN_PREFIX = "countersign-"
RULE_FILE = "COUNTERSIGN.md"
MANIFEST_FILE = "plugin.yaml"
LOADER_FILE = "__init__.py"
_ONLY_BY_PLUGIN = "Hermes reads it only through Countersign's plugin"
_NOT_CONNECTED = f"{_ONLY_BY_PLUGIN}. Run `countersign connect` for this agent"


def plugin_folder(home: Path, plugin: str) -> Path:
    return home / "plugins" / plugin


def switched_off(home: Path, plugin: str) -> str | None:
    profile = Profile(home)
    config = home / CONFIG_FILE
    if _lists(profile, "disabled", plugin):
        return f"plugins.disabled in {config} shuts the plugin out"
    if profile.is_on("HERMES_SAFE_MODE"):
        return f"HERMES_SAFE_MODE in {home / ENV_FILE} shuts every plugin out"
    runtime = str(profile.setting("model", "openai_runtime") or "auto")
    if runtime.strip().lower() != "auto":
        return f"model.openai_runtime in {config} hands its turns to another program, which runs no plugin"
    root = layout.root_of(home)
    is_guest = root != home and _shares_gateway(root)
    if is_guest and not _lists(Profile(root), "enabled", plugin):
        return f"multiplex_profiles in {root / CONFIG_FILE} serves it from a profile that is not connected"
    return None


def plugins(home: Path) -> list[tuple[Path, Any]]:
    """The folder and the settings of each Countersign home's plugin that has all its files."""
    found = []
    for folder in sorted(home.glob(f"plugins/{PLUGIN_PREFIX}*")):
        if (folder / LOADER_FILE).exists() and (folder / MANIFEST_FILE).exists():
            with suppress(OSError, ValueError):
                found.append(
                    (folder, json.loads((folder / SETTINGS_FILE).read_bytes()))
                )
    return found


def why_not_loaded(home: Path, rule_file: Path) -> str:
    """Any of our plugins will do, if it reads this file."""
    reason = _NOT_CONNECTED
    for folder, settings in plugins(home):
        reads_it = Path(str(field(settings, "rules"))).resolve() == rule_file.resolve()
        if not reads_it or not _lists(Profile(home), "enabled", folder.name):
            continue
        cause = switched_off(home, folder.name)
        if cause is None:
            return ""
        reason = f"{_ONLY_BY_PLUGIN}, and {cause}. Remove that setting"
    return reason


def _lists(profile: Profile, key: str, plugin: str) -> bool:
    listed = profile.setting("plugins", key)
    return isinstance(listed, list) and plugin in listed


def _shares_gateway(root: Path) -> bool:
    profile = Profile(root)
    return True in (
        profile.setting("multiplex_profiles"),
        profile.setting("gateway", "multiplex_profiles"),
    )
