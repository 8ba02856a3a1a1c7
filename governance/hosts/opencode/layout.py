"""Where OpenCode keeps its databases and its configuration, and which instruction files it loads."""

import os
from collections.abc import Mapping
from pathlib import Path

from governance.hosts.repository import checkout_of

# In the order in which OpenCode merges them. A list in a later file replaces the list in an earlier one.
CONFIG_NAMES = ("config.json", "opencode.json", "opencode.jsonc")
PROJECT_FOLDER = ".opencode"
_DATA_UNDER_HOME = ".local/share/opencode"
_DATABASES = "opencode*.db"  # each release channel has its own
_WITHOUT_CLAUDE_FILES = (
    "OPENCODE_DISABLE_CLAUDE_CODE",
    "OPENCODE_DISABLE_CLAUDE_CODE_PROMPT",
)


def is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "true")


def data_folder(environment: Mapping[str, str] = os.environ) -> Path:
    return _xdg_folder(environment, "XDG_DATA_HOME", "~/.local/share")


def config_folder(environment: Mapping[str, str] = os.environ) -> Path:
    return _xdg_folder(environment, "XDG_CONFIG_HOME", "~/.config")


def models_file() -> Path:
    """OpenCode's copy of the public list of models."""
    return _xdg_folder(os.environ, "XDG_CACHE_HOME", "~/.cache") / "models.json"


def _xdg_folder(environment: Mapping[str, str], variable: str, default: str) -> Path:
    root = environment.get(variable) or default
    return Path(os.path.abspath(os.path.expanduser(root)), "opencode")


def store(written: Path | None) -> Path:
    """The data folder. `transcripts` may name it, the folder above it, or the home folder that holds it."""
    if written is None:
        return data_folder()
    for folder in (written, written / "opencode", written / _DATA_UNDER_HOME):
        if folder == data_folder() or any(folder.glob(_DATABASES)):
            return folder
    return written


def databases(folder: Path, environment: Mapping[str, str] = os.environ) -> list[str]:
    if os.path.isfile(folder):
        return [str(folder)]
    found = sorted(folder.glob(_DATABASES))
    chosen = environment.get("OPENCODE_DB")
    if chosen and folder == data_folder(environment):
        found.append(folder / chosen)
    return [str(path) for path in dict.fromkeys(found) if os.path.isfile(path)]


def project_folders(directory: Path) -> list[Path]:
    """The folders that OpenCode searches, nearest first. Outside a repository it goes up to the root."""
    checkout = checkout_of(directory)
    parents = list(Path(os.path.realpath(directory)).parents)
    if checkout:
        parents = [path for path in parents if path.is_relative_to(checkout.root)]
    return [directory, *parents]


def instruction_name(directory: Path) -> str:
    """OpenCode loads the files of only one name: the first that any of the project's folders has."""
    names = ["AGENTS.md", "CLAUDE.md", "CONTEXT.md"]
    if not _loads_claude_files():
        names.remove("CLAUDE.md")
    folders = project_folders(directory)
    for name in names:
        if any(os.path.exists(folder / name) for folder in folders):
            return name
    return names[0]


def user_instructions() -> Path:
    """The one instruction file that every project loads."""
    own = Path(os.environ.get("OPENCODE_CONFIG_DIR") or config_folder(), "AGENTS.md")
    borrowed = Path.home() / ".claude" / "CLAUDE.md"
    if _loads_claude_files() and not os.path.exists(own) and os.path.exists(borrowed):
        return borrowed
    return own


def _loads_claude_files() -> bool:
    return not any(map(is_set, _WITHOUT_CLAUDE_FILES))
