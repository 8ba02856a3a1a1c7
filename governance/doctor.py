"""The checks of `countersign doctor`: the core's own, around those of the features. Each failure says how to fix it."""

import sqlite3
from collections.abc import Iterator

from governance.app import App
from governance.config.nodes import MAIN, of_node
from governance.config.settings import Settings
from governance.errors import CountersignError
from governance.extension.feature import Features
from governance.extension.reports import Check
from governance.ledger import incidents, membership, nodes
from governance.ledger.database import wal_is_safe
from governance.models import pause
from governance.review import operators
from governance.stack import endpoints, health, joining, programs
from governance.text.normalise import plural


def run_checks(features: Features, app: App) -> Iterator[Check]:
    yield from _configuration(app)
    yield from _ledger(app)
    if app.fleet.has_nodes:
        yield from _nodes(app)
    for feature in features:
        for check in feature.doctor:
            yield from check(app)
    yield _model(app)
    yield _telegram(app)
    yield from _stack(app)


class WrongToken(CountersignError):
    pass


def bot_username(settings: Settings) -> str:
    """Asks Telegram whose token this is. Unlike polling, this disturbs no running bot."""
    import httpx

    assert settings.telegram_token
    url = f"{settings.telegram_api_url}/bot{settings.telegram_token.get_secret_value()}/getMe"
    try:
        response = httpx.post(url, timeout=10)
        if response.status_code in (401, 404):
            raise WrongToken("Telegram does not accept this token")
        return str(response.json()["result"]["username"])
    except (httpx.HTTPError, ValueError, LookupError, TypeError):
        raise CountersignError(
            f"Telegram at {settings.telegram_api_url} cannot be reached"
        ) from None


def _configuration(app: App) -> Iterator[Check]:
    if app.fleet.agents:
        yield Check("fleet.yaml", "ok", plural(len(app.fleet.agents), "agent"))
    else:
        yield Check(
            "fleet.yaml",
            "failed",
            "It lists no agent",
            f"Add one to {app.home.fleet_file}.",
        )
    if app.home.root.stat().st_mode & 0o077:
        yield Check(
            "home",
            "failed",
            "Other users can open it",
            f"Run: chmod 700 {app.home.root}",
        )


def _ledger(app: App) -> Iterator[Check]:
    dialect = app.ledger.engine.dialect
    if dialect.name != "sqlite":
        version = ".".join(str(number) for number in dialect.server_version_info or ())
        yield Check("ledger", "ok", f"PostgreSQL {version}")
        if app.home.ledger_file.exists():
            fix = "To move it over, name an empty database in COUNTERSIGN_DATABASE_URL. Otherwise delete it."
            yield Check(
                "ledger",
                "warning",
                f"{app.home.ledger_file} is another ledger, and is not used",
                fix,
            )
        return

    with app.ledger.read() as tx:
        verdict = tx.connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()
    if verdict != "ok":
        yield Check(
            "ledger",
            "failed",
            f"Damaged: {verdict}",
            "Restore ledger.sqlite3 from your backup.",
        )
    else:
        journal = "WAL" if wal_is_safe() else "rollback journal"
        yield Check("ledger", "ok", f"SQLite {sqlite3.sqlite_version}, {journal}")


def _nodes(app: App) -> Iterator[Check]:
    fleet = app.fleet
    label = f"node {fleet.here}"
    problems = joining.disagreements(app.home, app.settings, fleet, app.ledger)
    if unshared := joining.unshared(app.home, app.settings):
        problems.append(unshared)
    for problem in problems:
        detail, _, fix = problem.partition(". ")
        yield Check(label, "failed", detail, fix)
    if not fleet.is_main and joining.has_another_chroma(app.settings, app.ledger):
        fix = "Check COUNTERSIGN_CHROMA_URL. If that server was wiped, it is filled again within 15 minutes."
        yield Check(
            label,
            "warning",
            "Its Chroma is empty, though the main node has filled one",
            fix,
        )
    for path in membership.set_aside(app.home):
        fix = "Make that edit on the main node, then delete this file."
        yield Check(
            label,
            "warning",
            f"An edit to this node's copy of fleet.yaml was set aside as {path}",
            fix,
        )

    with app.ledger.read() as tx:
        states = nodes.states(tx, fleet)
        details = {
            incident.symptom: incident.detail
            for incident in incidents.open_incidents(tx)
        }
    for name, state in states.items():
        agents = ", ".join(fleet.agents_on(name)) or "no agents"
        if name != fleet.here:
            yield _other_node(
                name, state, agents, details.get(of_node(nodes.DISAGREES, name))
            )
        elif not problems:
            yield Check(label, "ok", f"This machine, with {agents}")


def _other_node(name: str, state: str, agents: str, disagreement: str | None) -> Check:
    label = f"node {name}"
    if state == nodes.UP and not disagreement:
        return Check(
            label,
            "ok",
            f"Up, with {agents}; `countersign doctor` there checks their files",
        )
    if state not in (nodes.DOWN, nodes.NOT_JOINED):
        return Check(
            label, "failed", disagreement or state, "Run `countersign doctor` there."
        )
    start = "countersign up"
    if name != MAIN:
        start += f" --role worker --node {name}"
    return Check(
        label, "failed", f"{state.capitalize()}, with {agents}", f"Run `{start}` there."
    )


def _model(app: App) -> Check:
    models = app.fleet.models
    provider = app.gateway.provider
    if provider is None:
        return Check(
            "model", "ok", "None: only explicit standing instructions are learned"
        )
    if missing := provider.missing():
        return Check(
            "model",
            "failed",
            f"Provider {models.provider} is not set up",
            missing + ".",
        )
    with app.ledger.read() as tx:
        paused = pause.why_paused(tx)
        failing = [
            incident
            for incident in incidents.open_incidents(tx)
            if incident.symptom == "model_failing"
        ]
    if failing:
        return Check(
            "model",
            "failed",
            failing[0].detail,
            "Fix the cause, then `countersign run reflector`.",
        )
    if paused:
        return Check(
            "model",
            "warning",
            f"Paused ({paused})",
            "`countersign resume` starts it again.",
        )
    if models.reflector == models.skeptic:
        return Check(
            "model",
            "warning",
            "One model checks its own lessons",
            "Set another in models.skeptic.",
        )
    return Check(
        "model",
        "ok",
        f"{models.provider}: {models.reflector}, checked by {models.skeptic}",
    )


def _telegram(app: App) -> Check:
    if not app.fleet.is_main:
        return Check("telegram", "ok", "Left to the main node")
    if not app.settings.telegram_token:
        return Check("telegram", "ok", "Not set up; review with `countersign review`")
    try:
        username = bot_username(app.settings)
    except CountersignError as error:
        fix = (
            f"Check the network, and COUNTERSIGN_TELEGRAM_TOKEN in {app.home.env_file}."
        )
        return Check("telegram", "failed", str(error), fix)
    with app.ledger.read() as tx:
        paired = operators.ids(tx, app.settings)
    if not paired:
        return Check(
            "telegram",
            "failed",
            f"@{username} has no operator",
            "Run `countersign pair`.",
        )
    return Check("telegram", "ok", f"@{username}, {plural(len(paired), 'operator')}")


def _stack(app: App) -> Iterator[Check]:
    current = endpoints.current(app.home, app.settings)
    states = health.of_stack(app.ledger, app.settings, current)
    telling_part = "scheduler" if app.fleet.is_main else "worker-local"
    if current.supervisor or states[telling_part] != health.DOWN:
        yield from _running_stack(app, states)
    else:
        yield from _stopped_stack(app.settings, states)


def _running_stack(app: App, states: dict[str, str]) -> Iterator[Check]:
    troubled = {part: state for part, state in states.items() if state != health.UP}
    for part, state in troubled.items():
        fix = f"See `countersign logs {part}`"
        if part == "scheduler" and not app.fleet.is_main:
            fix += " on the main node"
        yield Check(part, "failed", state, f"{fix}.")
    if not troubled:
        yield Check("stack", "ok", "Every part is up")


def _stopped_stack(settings: Settings, states: dict[str, str]) -> Iterator[Check]:
    yield Check(
        "stack",
        "warning",
        "Not running, so nothing happens at night",
        "Run `countersign up`.",
    )
    for part, url in (("redis", settings.redis_url), ("chroma", settings.chroma_url)):
        if url and states[part] != health.UP:
            fix = f"Start that server, or unset COUNTERSIGN_{part.upper()}_URL to use the built-in one."
            yield Check(part, "failed", "The configured server does not answer", fix)
    if settings.redis_url:
        return
    try:
        programs.redis_program()
    except CountersignError as error:
        yield Check(
            "redis", "failed", str(error), "Install redis-server or valkey-server."
        )
