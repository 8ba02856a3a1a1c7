"""`init`: find the agents, choose a provider, pair a phone, learn from history, and connect."""

from typing import TYPE_CHECKING, Annotated

import typer

from governance.cli import choosing_agents, choosing_models, pairing
from governance.cli.learning import run_job
from governance.cli.terminal import open_home, operator, show, warn
from governance.errors import CountersignError
from governance.registration import NO_PROVIDER, PROVIDERS, is_on
from governance.text.normalise import plural

if TYPE_CHECKING:
    from governance.config.fleet import Agent
    from governance.config.home import Home
    from governance.wiring import Countersign

_PROVIDER_HELP = (
    f"The model provider: {', '.join(PROVIDERS.built_in)} or {NO_PROVIDER}."
)
_MOST_QUESTIONS = 5
# The agents that were ticked, until `init` has reached its end. A run that was cut short is so completed by the next.
_UNFINISHED = "init_unfinished"


def init(
    provider: Annotated[
        str, typer.Option(help=_PROVIDER_HELP, show_default=False)
    ] = "",
    yes: Annotated[
        bool,
        typer.Option(
            "--yes",
            "-y",
            help="Ask nothing: govern and connect every agent, skip pairing, and learn from history.",
        ),
    ] = False,
) -> None:
    """Find and connect your agents, pair your phone, and learn from your history.

    When you run it again, it changes only what is new.
    """
    from governance.config.home import Home

    home = Home.from_environment()
    home.prepare()
    try:
        _set_up(home, choosing_models.named_provider(provider, yes), yes)
    except (typer.Abort, KeyboardInterrupt):
        raise CountersignError(
            "\nStopped before the end, where new agents are connected. "
            "Run `countersign init` again to finish. With --yes, it asks nothing."
        ) from None


def _set_up(home: "Home", provider: str, yes: bool) -> None:
    asked = _write_fleet(home, provider, yes)
    if not yes and not pairing.operator_ids(open_home()):
        asked += 1
        try:
            pairing.pair_phone(optional=True)
        except CountersignError as error:
            warn(f"{error}. `countersign pair` tries again.")
    countersign = open_home()
    _offer_history(countersign, yes, may_ask=asked < _MOST_QUESTIONS)
    _connect(countersign)
    if countersign.fleet.models.provider == NO_PROVIDER:
        choosing_models.show_how_to_choose_later()
    if countersign.health()["scheduler"] == "down":
        show("\nNext: `countersign up` keeps it all running.")


def _write_fleet(home: "Home", provider: str, yes: bool) -> int:
    """Returns how many questions it has asked."""
    from governance.hosts import discovery
    from governance.ledger import key_values
    from governance.roster import adding, change

    is_first = not home.fleet_file.exists()
    if not is_first and not open_home().fleet.is_main:
        show(f"Keeping your {home.fleet_file}. Agents are added on the main node.")
        return 0
    found, ticked = _find_agents(home, is_first)
    _show_agents(found, ticked, is_first, yes)
    asked = 0
    if found and not yes:
        ticked = choosing_agents.ask(list(found), ticked)
        asked += 1

    models = None
    if is_first or provider not in ("", open_home().fleet.models.provider):
        models, count = choosing_models.choose_models(home, provider, yes)
        asked += count
    edit = adding.open_edit(home, models)
    if models and not is_first:
        edit.set_models(choosing_models.in_place_of(edit.fleet.models, models))
    for name in ticked:
        edit.add(name, found[name])
    if ticked or models:
        change.save(edit)
        show(f"\nWrote {home.fleet_file}.")
    else:
        show(f"Keeping your {home.fleet_file}.")

    with open_home().ledger.write() as tx:
        unticked = [agent for name, agent in found.items() if name not in ticked]
        discovery.leave_out(tx, *unticked)
        unfinished = [*key_values.get(tx, _UNFINISHED, []), *ticked]
        key_values.put(tx, _UNFINISHED, unfinished)
    return asked


def _find_agents(home: "Home", is_first: bool) -> "tuple[dict[str, Agent], list[str]]":
    """The agents that the fleet lacks, and the names of those that the operator has not left out before."""
    from governance.config.fleet import Fleet
    from governance.hosts import discovery

    left_out = []
    if is_first:
        found = discovery.new_agents(Fleet(agents={}))
    else:
        countersign = open_home()
        found = discovery.new_agents(countersign.fleet, countersign.ledger)
        with countersign.ledger.read() as tx:
            left_out = discovery.left_out(tx)
    ticked = [
        name
        for name, agent in found.items()
        if discovery.identity(agent) not in left_out
    ]
    return found, ticked


def _show_agents(
    found: "dict[str, Agent]", ticked: list[str], is_first: bool, yes: bool
) -> None:
    from governance.hosts import registry

    if ticked:
        noun = "agent" if is_first else "new agent"
        show(
            f"Found {plural(len(ticked), noun)}. "
            "Each that you take gets a hook in its host's settings, which holds its sends and payments."
        )
        choosing_agents.show_list(found, ticked)
    elif is_first:
        show(
            f"Found no {registry.discoverable_titles()} agent. `countersign agent add` adds one of your own."
        )
    elif not found:
        show("Found no new agent.")
    elif yes:
        show(
            f"Found no new agent. You left out {', '.join(found)}. Run `countersign init` without --yes to take any."
        )
    else:
        show("Found no new agent. You left these out, and may take any of them now.")
        choosing_agents.show_list(found, ticked)


def _offer_history(countersign: "Countersign", yes: bool, *, may_ask: bool) -> None:
    from governance.hosts import sweep
    from governance.learning import passages
    from governance.learning.history_offer import estimate
    from governance.learning.run_summary import history_offer
    from governance.learning.services import get_ingester
    from governance.ledger import key_values

    with countersign.ledger.read() as tx:
        unfinished = key_values.get(tx, _UNFINISHED, [])
        new = {
            name: agent
            for name, agent in countersign.fleet.local.agents.items()
            if name in unfinished or not sweep.has_read(tx, name)
        }
    if not new:
        return
    show("\nReading your history, on this machine only …")
    for name in new:
        for problem in get_ingester(countersign).sweep(name).problems[:3]:
            warn(f"{name}: could not read {problem}")
    fleet = countersign.fleet.model_copy(update={"agents": new})
    with countersign.ledger.read() as tx:
        offer = estimate(tx, fleet, countersign.gateway)
    show(history_offer(offer, fleet.models))
    if not offer.passages:
        return
    provider = countersign.gateway.provider
    if provider and (missing := provider.missing()):
        show(f"Learning has to wait. {missing}.")
        show("It then starts at night, or with `countersign run reflector`.")
        return
    if yes or (may_ask and typer.confirm("Learn from it now?", default=True)):
        run_job(countersign, "reflector", among=new)
        return
    with countersign.ledger.write() as tx:
        for name in new:
            passages.decline(tx, name)
    show(
        "Learning starts from now. `countersign run reflector --since all` goes back later."
    )


def _connect(countersign: "Countersign") -> None:
    from governance.connect.services import get_connections
    from governance.hosts import registry
    from governance.learning import lessons
    from governance.ledger import jobs, key_values

    with countersign.ledger.read() as tx:
        unfinished = key_values.get(tx, _UNFINISHED, [])
    if not unfinished:
        return
    connected: dict[str, list[str]] = {}  # by what the operator has to do next
    for name, agent in countersign.fleet.local.agents.items():
        connector = registry.host_of(agent).connector
        if name not in unfinished or connector is None or not is_on("connect"):
            continue
        try:
            get_connections(countersign).change(name, operator().actor, connected=True)
        except (CountersignError, OSError) as error:
            warn(
                f"{name} is not connected: {error}\nMend that, and run `countersign connect {name}`."
            )
        else:
            connected.setdefault(connector.after_connecting, []).append(name)
    with countersign.ledger.write() as tx:
        key_values.drop(tx, _UNFINISHED)
        # a new agent gets the rules that all agents share
        rulebook = jobs.add(tx, lessons.RULEBOOK_JOB, attended=True)
    countersign.wait_for([rulebook])
    if connected:
        show()
        for advice, names in connected.items():
            if len(names) > 1:
                advice = advice.replace(" its ", " their ")
            show(f"Connected {', '.join(names)}. {advice}")
        show(
            "A connected agent's sends and payments wait for you, and are refused while `countersign up` does not run."
        )
