"""Asks OpenCode whether it accepts the user's configuration, and finds our plugin in it."""

import json
import shutil
import tempfile
from pathlib import Path

from governance.hosts.connector import Fault, RunProgram
from governance.hosts.opencode.layout import CONFIG_NAMES
from governance.hosts.reader import field

# What OpenCode makes in its configuration's folder when it starts.
_GENERATED = (
    "node_modules",
    "package.json",
    "package-lock.json",
    "bun.lock",
    ".gitignore",
)


def ignored_plugin(folder: Path, address: str, run: RunProgram) -> Fault | None:
    """OpenCode edits the files that it loads, so it is given a private copy."""
    with tempfile.TemporaryDirectory() as scratch:
        try:
            _copy(folder, Path(scratch, "opencode"))
        except OSError:
            return None
        variables = {
            "XDG_CONFIG_HOME": scratch,
            "OPENCODE_DB": ":memory:",
            "OPENCODE_PURE": "1",
            "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "npm_config_offline": "true",
        }
        output = run(["debug", "config"], Path(scratch), variables)
    try:
        config = json.loads(output)
    except ValueError:  # OpenCode gave no answer
        return None
    if address in (field(config, "plugin") or ()):
        return None
    return Fault(
        f"OpenCode does not take Countersign's plugin from its configuration in {folder}",
        "`opencode debug config` shows what it takes. Correct the file, and restart OpenCode.",
    )


def _copy(folder: Path, copy: Path) -> None:
    """Other files are linked, because a setting may refer to them."""
    copy.mkdir()
    for path in folder.iterdir():
        if path.name in CONFIG_NAMES:
            shutil.copyfile(path, copy / path.name)
        elif path.name not in _GENERATED:
            (copy / path.name).symlink_to(path)
