"""One agent's folder under <home>/hooks: the local copy of its policy, and the notes that the hook leaves."""

from __future__ import annotations

import os
import sys
import time

from governance.hook import codec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FILE_NAME = "kit.json"  # installed plugins read the policy cache under this name
CHECKS_FILE = "checks.json"
MAX_SEEN_BYTES = 64 * 1024
MAX_DRAFT_BYTES = 200_000
_REBUILD_SECONDS = 15
_RETRY_SECONDS = 60
_TELLING_ARGUMENTS = (
    "to",
    "body",
    "payee",
    "amount",
    "id",
    "text",
    "query",
    "domain",
    "title",
    "objective",
)


class Broken(Exception):
    """The hook cannot tell what to do, so nothing may run."""


def stamp(home: str) -> list[int]:
    """Changes when the configuration does."""
    found = []
    for name in ("fleet.yaml", ".env"):
        path = f"{home}/{name}"
        if os.path.exists(path):
            info = os.stat(path)
            found += [info.st_mtime_ns, info.st_size]
    return found


class PolicyCache:
    def __init__(self, home: str, agent: str) -> None:
        if not agent or "/" in agent or agent.startswith("."):
            raise Broken(f"{agent!r} is not an agent's name")
        folder = f"{home}/hooks/{agent}"
        # A session that began before a rename still uses the old name.
        if os.path.islink(folder):
            agent = os.readlink(folder)
        self.home = home
        self.agent = agent
        self.folder = f"{home}/hooks/{agent}"
        self.file = f"{self.folder}/{FILE_NAME}"

    def read(self) -> dict[str, Any]:
        try:
            content = dict(codec.loads(_content(self.file)))
            if content["policy"]["classes"] and content["token"] and "stamp" in content:
                return content
        except (OSError, ValueError, LookupError, TypeError):
            pass
        raise Broken(f"{self.file} is missing or damaged")

    def current(self) -> dict[str, Any]:
        """Rebuilt first if the configuration has changed. If that fails, the last good copy serves."""
        if not os.path.exists(self.file):
            if problem := self._rebuild():
                raise Broken(problem)
            return self.read()
        content = self.read()
        now = stamp(self.home)
        if content["stamp"] == now:
            return content
        # A wrong fleet.yaml must not cost every call a rebuild.
        attempt = codec.dumps([now, time.time() // _RETRY_SECONDS])
        if self._recall("failed") != attempt and self._rebuild():
            self._write("failed", attempt)
        return self.read()

    def checks(self) -> bytes | None:
        """The agent's checks, unparsed. None if it has none, and empty if they cannot be read."""
        try:
            return _content(f"{self.folder}/{CHECKS_FILE}")
        except FileNotFoundError:
            return None
        except OSError:
            return b""

    def note_session(self, session: str, folder: str) -> None:
        """Shows `doctor` that the host fires the hook, and the wake route where the session was started."""
        name = _session_note(session)
        try:
            os.utime(f"{self.folder}/{name}")
        except OSError:
            self._write(name, folder)

    def folder_of(self, session: str) -> str | None:
        return self._recall(_session_note(session))

    def last_call_at(self, session: str) -> float:
        """When that session, or the sub-agent of that name, last called a tool."""
        try:
            return os.stat(f"{self.folder}/{_session_note(session)}").st_mtime
        except OSError:
            return 0

    def note_window(self, session: str, tokens: int) -> None:
        """Some hosts tell the size of the context window to hooks, and to nobody else."""
        if self.window_of(session) != tokens:
            self._write(_session_note(session) + ".window", str(tokens))

    def window_of(self, session: str) -> int | None:
        noted = self._recall(_session_note(session) + ".window") or ""
        if not noted.isdecimal():
            return None
        return int(noted)

    def note_seen(self, name: str) -> None:
        line = " ".join(name.split())[:200]
        known = self._recall("seen") or ""
        if len(known) < MAX_SEEN_BYTES and line not in known.splitlines():
            self._write("seen", line + "\n", os.O_APPEND)

    def note_draft(self, tool: str, arguments: Any, output: str) -> None:
        """A call that may have stored a draft at a service. The output has the draft's id."""
        text = codec.dumps({"tool": tool, "input": arguments, "output": output})
        if len(text) <= MAX_DRAFT_BYTES:
            self._write(f"drafts/{time.time_ns()}.json", text)

    def note_caller(self, tool: str, arguments: dict[str, Any], session: str) -> None:
        """Hosts do not tell an MCP server which session calls it. The hook knows, and runs just before."""
        self._write(_caller_note(tool, arguments), session)

    def take_caller(self, tool: str, arguments: dict[str, Any]) -> str | None:
        name = _caller_note(tool, arguments)
        session = self._recall(name)
        try:
            os.unlink(f"{self.folder}/{name}")
        except OSError:
            return None
        return session

    def _rebuild(self) -> str | None:
        """What went wrong, if anything."""
        import subprocess

        command = [
            sys.executable,
            "-P",
            "-m",
            "governance.connect",
            self.home,
            self.agent,
        ]
        try:
            done = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_REBUILD_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return str(error)
        if not done.returncode:
            return None
        return done.stderr.decode(errors="replace").strip()[-500:] or "no policy"

    def _recall(self, name: str) -> str | None:
        try:
            return _content(f"{self.folder}/{name}").decode(errors="replace")
        except OSError:
            return None

    def _write(self, name: str, text: str, mode: int = os.O_TRUNC) -> None:
        try:
            with open(
                os.open(
                    f"{self.folder}/{name}", os.O_WRONLY | os.O_CREAT | mode, 0o600
                ),
                "wb",
            ) as file:
                file.write(text.encode(errors="replace"))
        except OSError:  # a full disk is no reason to stop the agent
            pass


def _content(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _session_note(session: str) -> str:
    name = "".join(char for char in session[:100] if char.isalnum() or char in "-_")
    return f"sessions/{name or 'unnamed'}"


def _caller_note(tool: str, arguments: dict[str, Any]) -> str:
    from hashlib import sha256

    # the server fills in defaults
    values = [arguments.get(name) or None for name in _TELLING_ARGUMENTS]
    return "callers/" + sha256(codec.dumps([tool, *values]).encode()).hexdigest()[:32]
