"""The systemd or launchd unit that starts the stack, and revives it."""

import hashlib
import os
import plistlib
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from governance.config import proxies
from governance.config.home import Home
from governance.errors import CountersignError
from governance.hosts import registry
from governance.stack.programs import PYTHON

_COMMAND = (*PYTHON, "-m", "governance.cli", "up")
# These say where things are. Secrets belong in .env.
_CARRIED = ("PATH", "TZ", "HF_HOME", "SSL_CERT_FILE", *proxies.VARIABLES)
_UNTIL_LOGIN = (
    "After a restart, nothing runs until you log in. "
    "On a Mac that is left alone, turn on automatic login, or set COUNTERSIGN_DEADMAN_URL to hear of it."
)
_SYSTEMD = """\
[Unit]
Description=Countersign
StartLimitIntervalSec=0

[Service]
ExecStart={command}
{environment}
Restart=on-failure
RestartSec=5
TimeoutStopSec=60
# `up` stops its own parts. An agent that it woke or restarted must outlive it.
KillMode=process

[Install]
WantedBy=default.target
"""


@dataclass(frozen=True, slots=True)
class Unit:
    path: Path
    content: bytes
    start: tuple[str, ...]  # what the operator runs to start it now, and from then on
    stop: str
    starts_at: str = "boot"
    caveat: str = ""


def unit_for(home: Home, platform: str = sys.platform) -> Unit:
    # one for each home
    name = f"countersign-{hashlib.sha256(os.fsencode(home.root)).hexdigest()[:8]}"
    carried = list(_CARRIED)
    for host in sorted(registry.all_hosts(), key=lambda host: host.name):
        carried += host.path_variables
    variables = {}
    for variable in carried:
        if value := os.environ.get(variable):
            variables[variable] = value
    variables["COUNTERSIGN_HOME"] = str(home.root)
    if not all(text.isprintable() for text in (*variables.values(), *_COMMAND)):
        raise CountersignError(
            "A path holds a line break or a control character, which a unit cannot carry."
        )
    if platform == "darwin":
        return _launchd(home, name, variables)
    return _systemd(name, variables)


def install(home: Home, unit: Unit) -> None:
    home.folder("logs")
    unit.path.parent.mkdir(parents=True, exist_ok=True)
    unit.path.touch()
    unit.path.chmod(0o600)  # a proxy's URL may hold a password
    unit.path.write_bytes(unit.content)


def _systemd(name: str, variables: dict[str, str]) -> Unit:
    command = " ".join(_quoted(word).replace("$", "$$") for word in _COMMAND)
    assignments = [_quoted(f"{key}={value}") for key, value in variables.items()]
    environment = "\n".join(f"Environment={assignment}" for assignment in assignments)
    config_home = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    folder = Path(config_home) / "systemd" / "user"
    start = (
        "systemctl --user daemon-reload",
        f"systemctl --user enable --now {name}",
        "loginctl enable-linger",
    )
    content = _SYSTEMD.format(command=command, environment=environment).encode()
    return Unit(
        folder / f"{name}.service",
        content,
        start,
        f"systemctl --user disable --now {name}",
    )


def _launchd(home: Home, name: str, variables: dict[str, str]) -> Unit:
    log = str(home.root / "logs" / "service.log")
    job = {
        "Label": name,
        "ProgramArguments": list(_COMMAND),
        "EnvironmentVariables": variables,
        "RunAtLoad": True,
        # Otherwise launchd throttles it, and hooks wait for its answers.
        "ProcessType": "Interactive",
        "KeepAlive": {"SuccessfulExit": False},
        "ExitTimeOut": 60,
        "StandardOutPath": log,
        "StandardErrorPath": log,
    }
    path = Path.home() / "Library" / "LaunchAgents" / f"{name}.plist"
    domain = f"gui/{os.getuid()}"
    start = (f"launchctl bootstrap {domain} {shlex.quote(str(path))}",)
    stop = f"launchctl bootout {domain}/{name}"
    return Unit(path, plistlib.dumps(job), start, stop, "login", _UNTIL_LOGIN)


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"'
