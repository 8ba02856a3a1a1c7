"""Turns fleet.yaml into a Fleet, or into errors that name line, key and cause."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError

from governance.config.fleet import Fleet
from governance.config.reading import cause, did_you_mean, read_config_text
from governance.config.yaml_document import KeyPath, YamlDocument
from governance.errors import ConfigError
from governance.registration import HOSTS, NO_PROVIDER, PROVIDERS
from governance.text.redaction import redact

_MAX_PROBLEMS = 20


def load_fleet(path: Path) -> Fleet:
    if not path.exists():
        raise ConfigError(
            f"{path} does not exist. Run `countersign init` to find your agents and write it."
        )
    return parse_fleet(read_config_text(path), path)


def parse_fleet(text: str, path: Path) -> Fleet:
    document = YamlDocument(path)
    data = document.parse(text, Fleet)
    if document.has_key("agents"):
        data = {"agents": {}, **data}  # `agents:` may have none under it yet
    try:
        fleet = Fleet.model_validate(data, context={"folder": path.parent})
    except ValidationError as invalid:
        for error in invalid.errors():
            keys = tuple(str(part) for part in error["loc"] if part != "[key]")
            document.complain(keys, cause(error))
    else:
        _check_together(fleet, document)
        _check_supervision(fleet, document)
        _check_memory(fleet, document)
        _check_context(fleet, document)
    if document.problems:
        raise ConfigError(redact("\n".join(document.problems[:_MAX_PROBLEMS])))
    return fleet


def _check_together(fleet: Fleet, document: YamlDocument) -> None:
    provider = fleet.models.provider
    if provider != NO_PROVIDER and PROVIDERS[provider].needs_model_names:
        for role in {"reflector", "skeptic"} - fleet.models.model_fields_set:
            document.complain(
                ("models", role),
                f"is required with provider {provider}: name your server's model.",
            )
    for name, agent in fleet.agents.items():
        if agent.transcripts is None and HOSTS[agent.runtime].needs_transcripts:
            document.complain(
                ("agents", name, "transcripts"),
                f"is required for a {agent.runtime} agent.",
            )
    for name, contestant in fleet.evals.contestants.items():
        if contestant.agent and contestant.agent not in fleet.agents:
            problem = f"there is no agent {contestant.agent}.{did_you_mean(contestant.agent, fleet.agents)}"
            document.complain(("evals", "contestants", name, "agent"), problem)


def _check_supervision(fleet: Fleet, document: YamlDocument) -> None:
    gateways = fleet.supervision.watchdog.gateways
    for name, gateway in gateways.items():
        keys = ("supervision", "watchdog", "gateways", name, "agents")
        for agent in gateway.agents:
            if agent not in fleet.agents:
                document.complain(
                    keys,
                    f"there is no agent {agent}.{did_you_mean(agent, fleet.agents)}",
                )
    for name in fleet.supervision.resource_monitor.restart:
        if name not in gateways or not gateways[name].restart_command:
            problem = f"{name} is not a gateway with a restart_command under supervision.watchdog.gateways."
            document.complain(("supervision", "resource_monitor", "restart"), problem)


def _check_memory(fleet: Fleet, document: YamlDocument) -> None:
    for domain, contract in fleet.freshness.items():
        if contract.primary is not None and contract.primary not in fleet.sources:
            problem = f"{contract.primary} is not under `sources`.{did_you_mean(contract.primary, fleet.sources)}"
            document.complain(("freshness", domain, "primary"), problem)
    for group, members in fleet.memory.groups.items():
        _check_agents_exist(fleet, document, ("memory", "groups", group), members)


def _check_context(fleet: Fleet, document: YamlDocument) -> None:
    topology = fleet.topology
    if topology and topology.delegates and not topology.coordinator:
        document.complain(
            ("topology", "delegates"),
            "needs a `coordinator`, the one agent that may delegate.",
        )
    for name, feed in fleet.context.feeds.items():
        _check_agents_exist(
            fleet, document, ("context", "feeds", name, "agents"), feed.agents
        )
    if topology and topology.coordinator:
        _check_agents_exist(
            fleet, document, ("topology", "coordinator"), [topology.coordinator]
        )
    if topology and topology.delegates:
        _check_agents_exist(
            fleet, document, ("topology", "delegates"), topology.delegates
        )


def _check_agents_exist(
    fleet: Fleet, document: YamlDocument, keys: KeyPath, names: Iterable[str]
) -> None:
    for name in names:
        if name not in fleet.agents:
            document.complain(
                keys, f"{name} is not under `agents`.{did_you_mean(name, fleet.agents)}"
            )
