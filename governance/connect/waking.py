"""Pushes a message to an agent, by a program that runs on without us or by a URL."""

import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from governance.config import proxies
from governance.config.gates import Wake
from governance.config.settings import PREFIX
from governance.errors import CountersignError
from governance.hosts import registry
from governance.hosts.connector import Link
from governance.ledger import process_identity
from governance.text.redaction import redact

PATIENCE_SECONDS = 2.5
_HELP_SECONDS = 60
_SESSION = re.compile(r"\w[^\s\x00]{0,499}")


def environment(link: Link | None) -> dict[str, str]:
    """Ours, without our settings and without the marks of any host's session that we were started from."""
    session_marks = {
        name for host in registry.all_hosts() for name in host.session_variables
    }
    own = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(PREFIX) and name not in session_marks
    }
    if link is None:
        return own
    path = os.pathsep.join([link.environment["PATH"], own.get("PATH", os.defpath)])
    return own | link.environment | {"PATH": path}


def check_session(session: str | None) -> None:
    # an agent chose it, and it becomes an argument
    if session and not _SESSION.fullmatch(session):
        raise CountersignError(f"{session[:60]!r} is not a session's id")


def start(
    command: Sequence[str],
    stdin: str,
    folder: Path,
    variables: dict[str, str],
    patience_seconds: float = PATIENCE_SECONDS,
) -> str | None:
    """A turn can take minutes, so only an early failure is noticed. Returns the process if it still runs."""
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output:
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        try:
            process = subprocess.Popen(
                command,
                stdin=given,
                stdout=output,
                stderr=output,
                cwd=folder,
                env=variables,
                start_new_session=True,
                umask=0o022,  # ours is private, and the agent's files are not
            )
        except (OSError, ValueError) as error:
            raise CountersignError(
                f"{command[0]} could not be started: {error}"
            ) from None
        try:
            code = process.wait(patience_seconds)
        except subprocess.TimeoutExpired:
            owner = process_identity.identify(process.pid)
            threading.Thread(target=process.wait, daemon=True).start()
            return owner
        if code:
            output.seek(0)
            said = redact(output.read(100_000).decode(errors="replace")).strip()[-300:]
            problem = f"{command[0]} ended with code {code}"
            if said:
                problem += f": {said}"
            raise CountersignError(problem)
    return None


def end(owner: str) -> None:
    """Kill what `start` left running, with its children, if its id still belongs to it."""
    if process := process_identity.find(owner):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def post(url: str, body: str) -> None:
    import httpx

    where = urlsplit(url).hostname  # the rest may hold a secret
    try:
        headers = {"Content-Type": "application/json"}
        with proxies.client(url, timeout=PATIENCE_SECONDS) as client:
            response = client.post(url, content=body, headers=headers)
    except httpx.ReadTimeout:
        # it has the message, and may answer only when its turn is over
        return
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise CountersignError(
            f"the wake URL at {where} cannot be reached ({type(error).__name__})"
        ) from None
    if not response.is_success:
        raise CountersignError(
            f"the wake URL at {where} answered {response.status_code}"
        )


def try_route(wake: Wake | None, link: Link | None, workspace: Path) -> str | None:
    """Tries the route as far as that costs no turn. Returns its description, or None if there is none."""
    if wake and wake.command:
        return _try_command(wake.command[0], link, workspace)
    if wake and wake.url:
        return _try_url(wake.url)
    if wake or link is None:
        return None
    return _try_host(link)


def run_host(
    link: Link, arguments: list[str], folder: Path, variables: dict[str, str]
) -> str:
    """What the host's program prints. Nothing if it cannot be run, or takes too long."""
    command = [registry.connector_of(link.runtime).program, *arguments]
    try:
        done = subprocess.run(
            command,
            input=b"",
            capture_output=True,
            cwd=folder,
            env=environment(link) | variables,
            timeout=_HELP_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace")


def _try_command(program: str, link: Link | None, workspace: Path) -> str:
    path = program
    if os.sep in program:
        path = str(workspace / program)
    if not shutil.which(path, path=environment(link).get("PATH")):
        raise CountersignError(f"{program} is not a program that can be run")
    return f"by running {program}"


def _try_url(url: str) -> str:
    parts = urlsplit(url)
    default_port = 443 if parts.scheme == "https" else 80
    try:
        socket.create_connection(
            (parts.hostname, parts.port or default_port), PATIENCE_SECONDS
        ).close()
    except (OSError, ValueError) as error:
        raise CountersignError(
            f"the wake URL at {parts.hostname} cannot be reached ({error})"
        ) from None
    return f"by a POST to {parts.hostname}"


def _try_host(link: Link) -> str | None:
    connector = registry.connector_of(link.runtime)
    if not connector.program:
        return None
    arguments, word = connector.wake_help
    command = [connector.program, *arguments]
    try:
        done = subprocess.run(
            command,
            input=b"",
            capture_output=True,
            env=environment(link),
            timeout=_HELP_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CountersignError(
            f"{connector.program} could not be run: {error}"
        ) from None
    if done.returncode or word.encode() not in done.stdout:
        raise CountersignError(f"`{' '.join(command)}` fails or does not offer {word}")
    return f"by resuming its session with {connector.program}"
