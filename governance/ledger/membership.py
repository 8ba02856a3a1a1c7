"""Opens a home as one node of its fleet. The main node publishes the configuration, and worker nodes follow it."""

import hashlib
import secrets
import socket
from collections.abc import Callable
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

from governance.config.fleet import Fleet
from governance.config.fleet_file import load_fleet
from governance.config.home import Home
from governance.config.nodes import MAIN, of_node
from governance.config.reading import read_config_text
from governance.config.settings import Settings, load_settings
from governance.errors import ConfigError
from governance.ledger import key_values, known_agents, process_heartbeats
from governance.ledger.database import Ledger, Tx
from governance.ledger.opening import open_ledger
from governance.text.redaction import redact

COPY_HEADER = (
    "# A copy, kept current by Countersign. Edit fleet.yaml on the main node instead.\n"
)
_PUBLISHED = "published"
_RELEASE = version("countersign-fleet")


@dataclass(frozen=True, slots=True)
class Published:
    """What every node must agree on."""

    # of fleet.yaml; none if it holds a secret, which must not reach the ledger
    text: str | None
    digest: str
    nodes: list[str]
    operators: list[int]
    embedding_model: str
    release: str


def open_node(
    home: Home,
    ledger: Ledger | None = None,
    check: Callable[[Fleet, Path], None] = lambda fleet, path: None,
    back_up: Callable[[Ledger], object] | None = None,
) -> tuple[Settings, Fleet, Ledger]:
    """`check` may refuse the fleet, before it is published. `back_up` is called before a migration."""
    settings = load_settings(home)
    if settings.node != MAIN:
        settings, fleet, ledger = _open_worker(
            home, settings, ledger or shared_ledger(home, settings, back_up)
        )
        check(fleet, home.fleet_file)
        return settings, fleet, ledger
    text = ""
    if settings.database_url and home.fleet_file.exists():
        text = read_config_text(home.fleet_file)
    if text.startswith(COPY_HEADER):
        raise ConfigError(
            f"{home.fleet_file} is a worker node's copy, but COUNTERSIGN_NODE is not set. Set it, or delete the "
            "file's first line to make this the main node."
        )
    fleet = load_fleet(home.fleet_file)
    check(fleet, home.fleet_file)
    if fleet.has_nodes and not settings.database_url:
        raise ConfigError(
            f"{home.fleet_file} names node {fleet.node_names[1]}, but a fleet of several machines needs its ledger "
            "in PostgreSQL. Set COUNTERSIGN_DATABASE_URL, or leave `node` out."
        )
    home.prepare()
    ledger = ledger or open_ledger(home, settings.database_url, before_upgrade=back_up)
    if settings.database_url:
        take_name(home, ledger, MAIN)
        # otherwise what was checked may be another text
        if read_config_text(home.fleet_file) == text:
            _publish(ledger, settings, fleet, text)
    known_agents.note(ledger, fleet)
    return settings, fleet, ledger


def shared_ledger(
    home: Home, settings: Settings, back_up: Callable[[Ledger], object] | None = None
) -> Ledger:
    if not settings.database_url:
        raise ConfigError(
            f"A worker node needs COUNTERSIGN_DATABASE_URL, the main node's ledger, in {home.env_file}."
        )
    home.prepare()
    return open_ledger(home, settings.database_url, before_upgrade=back_up)


def published(tx: Tx) -> Published | None:
    found = key_values.get(tx, _PUBLISHED)
    if not found:
        return None
    return Published(**found)


def differences(home: Home, settings: Settings, main: Published) -> list[str]:
    """Where this worker node disagrees with the main one, each with its remedy."""
    found = []
    if main.text is None and not (
        home.fleet_file.exists() and _digest(_own_text(home).encode()) == main.digest
    ):
        found.append(
            "The main node's fleet.yaml holds a secret, so it is not shared through the ledger. "
            f"Copy it to {home.fleet_file} yourself."
        )
    if main.release != _RELEASE:
        found.append(
            f"It runs Countersign {_RELEASE}, and the main node {main.release}. Install the same on both."
        )
    own = Path(settings.embedding_model).name
    if main.embedding_model != own:
        found.append(
            f"It embeds with {own}, and the main node with {main.embedding_model}. Set the same on both."
        )
    return found


def is_home_of(home: Home, ledger: Ledger, node: str) -> bool:
    with ledger.read() as tx:
        return bool(
            key_values.get(tx, f"home_of:{node}", {}).get("id") == _home_id(home)
        )


def take_name(home: Home, ledger: Ledger, node: str) -> None:
    """A node's name belongs to one home. Another home may take it only while that one is not running."""
    if is_home_of(home, ledger, node):
        return
    own = {"id": _home_id(home), "where": f"{home.root} on {socket.gethostname()}"}
    with ledger.write() as tx:
        holder = key_values.get(tx, f"home_of:{node}", own)
        if (
            holder["id"] != own["id"]
            and process_heartbeats.heartbeat(tx, of_node("worker-local", node)).alive
        ):
            way_out = "pick another name"
            if node == MAIN:
                way_out = "join with `countersign up --role worker --node NAME`"
            raise ConfigError(
                f"Node {node} is running already, from {holder['where']}. Stop it there, or {way_out}."
            )
        key_values.put(tx, f"home_of:{node}", own)


def _publish(ledger: Ledger, settings: Settings, fleet: Fleet, text: str) -> None:
    shared_text = None
    if redact(text) == text:
        shared_text = text
    current = Published(
        text=shared_text,
        digest=_digest(text.encode()),
        nodes=fleet.node_names,
        operators=list(settings.telegram_operators),
        embedding_model=Path(settings.embedding_model).name,
        release=_RELEASE,
    )
    with ledger.read() as tx:
        if published(tx) == current:
            return
    with ledger.write() as tx:
        key_values.put(tx, _PUBLISHED, asdict(current))


def _open_worker(
    home: Home, settings: Settings, ledger: Ledger
) -> tuple[Settings, Fleet, Ledger]:
    main = require_published(ledger)
    take_name(home, ledger, settings.node)
    if main.text is not None:
        _keep_copy(home, COPY_HEADER + main.text)
    elif not home.fleet_file.exists():
        raise ConfigError(differences(home, settings, main)[0])
    # Who the operators are decides what a gate lets through.
    settings = settings.model_copy(update={"telegram_operators": tuple(main.operators)})
    return settings, load_fleet(home.fleet_file).seen_from(settings.node), ledger


def require_published(ledger: Ledger) -> Published:
    with ledger.read() as tx:
        if main := published(tx):
            return main
    raise ConfigError(
        "No main node has used this ledger. Start that first, or correct COUNTERSIGN_DATABASE_URL."
    )


def _keep_copy(home: Home, text: str) -> None:
    """What somebody wrote there by hand is set aside, not lost."""
    with home.lock("fleet copy"):
        found = None
        if home.fleet_file.exists():
            found = home.fleet_file.read_bytes()
        if found == text.encode():
            return
        last_copy = home.root / "fleet.copied"
        if found is not None and not (
            last_copy.exists() and last_copy.read_text() == _digest(found)
        ):
            (home.root / f"fleet.set-aside-{_digest(found)[:8]}.yaml").write_bytes(
                found
            )
        draft = home.fleet_file.with_suffix(".copying")
        draft.write_bytes(text.encode())
        draft.replace(home.fleet_file)
        last_copy.write_text(_digest(text.encode()))


def set_aside(home: Home) -> list[Path]:
    return sorted(home.root.glob("fleet.set-aside-*.yaml"))


def _own_text(home: Home) -> str:
    return read_config_text(home.fleet_file).removeprefix(COPY_HEADER)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _home_id(home: Home) -> str:
    path = home.root / "node.id"
    with home.lock("node id"):
        if not path.exists() or not path.stat().st_size:
            path.write_text(secrets.token_hex(8))
        return path.read_text()
