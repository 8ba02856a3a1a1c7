"""The entry point. A running stack answers `status` and `pending`, which spares them a second of imports.

Every other command runs here, and so do those two whenever the stack does not answer. `answering.py` is the other end.
"""

import atexit
import gc
import json
import os
import socket
import sys
from contextlib import chdir

# It is relative, since a socket's path is limited to about 100 bytes.
SOCKET = "run/commands.sock"
_GREETING_SECONDS = 1
_ANSWER_SECONDS = 10


def main() -> None:
    if question(sys.argv[1:]):
        code = _ask_the_stack(sys.argv[1:])
        if code is not None:
            sys.exit(code)

    gc.set_threshold(50_000)  # imports make many objects, and no garbage
    # Collecting them at the exit takes a quarter of a command's time.
    atexit.register(gc.freeze)

    from governance.cli import main as commands

    commands.main()


def question(words: list[str]) -> tuple[str, str] | None:
    """The command and the agent that it names, if the stack can answer these words."""
    match words[:-1] if words[-1:] == ["--json"] else words:
        case ["status" | "pending" as command]:
            return command, ""
        case ["status", agent] | ["pending", "--agent", agent] if not agent.startswith(
            "-"
        ):
            return words[0], agent
    return None


def _ask_the_stack(words: list[str]) -> int | None:
    """Prints the stack's answer, and returns the exit code. None if the stack has not finished the command."""
    home = os.environ.get("COUNTERSIGN_HOME", "").strip() or "~/.countersign"
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(_GREETING_SECONDS)
            with chdir(os.path.expanduser(home)):
                connection.connect(SOCKET)
            connection.sendall(json.dumps(_request(words)).encode() + b"\n")
            return _follow(connection)
    except (OSError, ValueError):
        return None
    except KeyboardInterrupt:
        return 130


def _request(words: list[str]) -> dict[str, object]:
    return {
        "words": words,
        "program": __file__,
        "environment": dict(os.environ),
        "encoding": sys.stdout and sys.stdout.encoding,
        "is_interactive": os.isatty(0),
    }


def _follow(connection: socket.socket) -> int | None:
    with connection.makefile("rb") as lines:
        for line in lines:
            connection.settimeout(_ANSWER_SECONDS)
            match json.loads(line):
                case {"exit": int(code)}:
                    return code
                case {"stream": "out" | "err" as name, "text": str(text)}:
                    stream = sys.stdout if name == "out" else sys.stderr
                    stream.write(text)
                    stream.flush()
                    # A proposal counts as shown only after it has been printed.
                    connection.sendall(b"\n")
    return None
