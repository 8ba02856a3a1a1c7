"""Runs `status` and `pending` inside the stack, for `front.py`.

The command's own function runs, on the home as it is at that moment. Nothing is cached.
If the answer could differ from the one that the caller would work out, or anything fails, the connection is closed,
and the caller runs the command itself.
"""

import io
import json
import logging
import os
import socketserver
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import typer

from governance.cli import front, review, stack, terminal
from governance.config.home import Home
from governance.config.settings import PREFIX
from governance.hosts import registry

log = logging.getLogger(__name__)
_COMMANDS: dict[str, Any] = {"status": stack.status, "pending": review.pending}
_CALLER_SECONDS = 10
# `up` sets these for its parts. A command finds the same values in the home.
_SET_BY_UP = {PREFIX + name for name in ("REDIS_URL", "CHROMA_URL", "API_PORT", "NODE")}


def start(home: Home) -> None:
    """For a process whose working directory is the home. Only the home's owner can reach the socket."""
    try:
        (home.root / front.SOCKET).unlink(missing_ok=True)
        server = _Server(home)
    except OSError as error:
        log.warning("Commands will start more slowly: %s", error)
        return
    threading.Thread(target=server.serve_forever, args=[3600], daemon=True).start()


class _Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, home: Home) -> None:
        super().__init__(front.SOCKET, _Handler)
        self._files = [str(home.env_file)]
        for name, module in list(sys.modules.items()):
            if name.startswith("governance.") and module.__file__:
                self._files.append(module.__file__)
        self._stamps_at_start = self._stamps()

    def would_answer_alike(self, request: Mapping[str, Any]) -> bool:
        return (
            Path(request["program"]).samefile(front.__file__)
            and _has_our_settings(request["environment"])
            # otherwise Countersign was upgraded, or .env edited
            and self._stamps() == self._stamps_at_start
        )

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.debug("A command was left to its caller", exc_info=True)

    def _stamps(self) -> dict[str, int]:
        stamps = {}
        for file in self._files:
            with suppress(OSError):
                stamps[file] = os.stat(file).st_mtime_ns
        return stamps


def _has_our_settings(theirs: Mapping[str, str]) -> bool:
    names = {name for name in (*theirs, *os.environ) if name.upper().startswith(PREFIX)}
    names -= _SET_BY_UP - theirs.keys()
    names.discard(PREFIX + "HOME")  # the caller has found this home's socket
    names.update(("HOME", "TZ"))
    for host in registry.all_hosts():
        names.update(host.path_variables)
    return all(theirs.get(name) == os.environ.get(name) for name in names)


class _Handler(socketserver.StreamRequestHandler):
    server: _Server
    timeout = _CALLER_SECONDS

    def handle(self) -> None:
        request = json.loads(self.rfile.readline())
        question = front.question(request["words"])
        if not question or not self.server.would_answer_alike(request):
            return
        self.send({"started": True})
        command, agent = question
        caller = terminal.Terminal(
            _Stream(self, "out", request["encoding"]),
            _Stream(self, "err", request["encoding"]),
            request["is_interactive"],
        )
        terminal.CALLER.set(caller)  # for this thread only
        try:
            _COMMANDS[command](agent, as_json="--json" in request["words"])
        except typer.Exit as ending:
            self.send({"exit": ending.exit_code})
        else:
            self.send({"exit": 0})

    def send(self, message: Mapping[str, object]) -> None:
        self.wfile.write(json.dumps(message).encode() + b"\n")


class _Stream(io.StringIO):
    """One of the caller's two outputs. A flush returns when the caller has printed the text."""

    encoding = "utf-8"

    def __init__(self, handler: _Handler, name: str, encoding: str) -> None:
        super().__init__()
        self._handler = handler
        self._name = name
        self.encoding = encoding

    def flush(self) -> None:
        text = self.getvalue()
        self.seek(0)
        self.truncate()
        self._handler.send({"stream": self._name, "text": text})
        if not self._handler.rfile.readline():
            raise BrokenPipeError
