"""Which tool calls bring in outside content: mail, the web, other people's words. No `re`, for the hook's sake."""

from __future__ import annotations

import os

from governance.hook.matching import OWN_TOOLS

_FETCHING = (
    "web",
    "fetch",
    "brows",
    "search",
    "http",
    "mail",
    "inbox",
    "slack",
    "crawl",
    "scrape",
    "rss",
    "__",
)
_LOCAL_SEARCHES = (
    "toolsearch",
    "tool_search",
    "memory_search",
    "file_search",
    "search_files",
    "code_search",
    "codebase_search",
)
# Codex's sub-agent tools have a namespace, as an MCP server's do
_INTERNAL = (*OWN_TOOLS, "multi_agent_")
_ONLY_WRITING = ("send", "create", "update", "delete", "post", "write")
_COMMANDS = (
    "curl ",
    "wget ",
    "gh issue",
    "gh pr ",
    "gh api",
    "himalaya ",
    "gog gmail",
    "lynx ",
    "w3m ",
    "notmuch ",
)


def is_outside_tool(tool: str) -> bool:
    name = tool.lower()
    if (
        name.startswith(_INTERNAL)
        or name in _LOCAL_SEARCHES
        or name.rpartition("__")[2].startswith(_ONLY_WRITING)
    ):
        return False
    return any(word in name for word in _FETCHING)


def outside_command(line: str) -> str:
    """The program in a shell line that fetches, if one does."""
    for command in _COMMANDS:
        at = line.find(command)
        if at >= 0 and not line[at - 1 : at].isalnum():
            return command.strip()
    return ""


def note(cache_folder: str, session: str, what: str) -> None:
    """Only the first counts. The transcript shows the same, but a host may write that later."""
    try:
        os.makedirs(f"{cache_folder}/outside", 0o700, exist_ok=True)
        with open(
            os.open(
                _path(cache_folder, session),
                os.O_WRONLY | os.O_CREAT | os.O_EXCL,
                0o600,
            ),
            "wb",
        ) as file:
            file.write(what[:80].encode(errors="replace"))
    except OSError:
        pass


def noted(cache_folder: str, session: str) -> tuple[float, str] | None:
    try:
        with open(_path(cache_folder, session), "rb") as file:
            return os.fstat(file.fileno()).st_mtime, file.read().decode(
                errors="replace"
            ) or "a tool"
    except OSError:
        return None


def _path(cache_folder: str, session: str) -> str:
    return f"{cache_folder}/outside/{session.encode(errors='replace')[:100].hex() or 'unnamed'}"
