"""Commands that run jobs, and show what has been read and spent."""

from collections.abc import Collection
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from governance.cli.declarations import json_output, reads_only
from governance.cli.review import OneAgent
from governance.cli.terminal import (
    AsJson,
    converse,
    open_home,
    operator,
    show,
    show_json,
    warn,
)
from governance.errors import CountersignError
from governance.text.normalise import plural
from governance.text.spans import parse_span

if TYPE_CHECKING:
    from governance.wiring import Countersign


@json_output(
    "`[{id, name, agent, state, attempts, receipt, error}]`. See [Jobs](#jobs)."
)
def run(
    job: Annotated[
        str,
        typer.Argument(
            help="The job, such as reflector, harvester, scorecard, patrol or digest."
        ),
    ],
    agent: OneAgent = "",
    since: Annotated[
        str,
        typer.Option(
            help="Read turns this far back, such as 24h, 7d or all.", show_default=False
        ),
    ] = "",
    as_json: AsJson = False,
) -> None:
    """Run a job now, and wait for it and for the jobs that it starts.

    The jobs go through Celery when the stack is up, and run in this process when it is not. The exit code is 1 if a
    job fails, or if no agent's transcripts could be read.
    """
    if not run_job(open_home(), job, agent, since, as_json=as_json):
        raise typer.Exit(1)


def run_job(
    countersign: "Countersign",
    job: str,
    agent: str = "",
    since: str = "",
    *,
    as_json: bool = False,
    among: Collection[str] = (),
) -> bool:
    from governance.config.reading import did_you_mean
    from governance.conversation.receipts import describe
    from governance.ledger import jobs

    kinds = countersign.runner.kinds
    job = job.strip().lower()
    if job not in kinds:
        raise CountersignError(f"There is no job {job}.{did_you_mean(job, kinds)}")
    agents = list(among) or _agents(countersign, agent)
    with countersign.ledger.write() as tx:
        args: dict[str, object] = {}
        if since:
            args["since"] = moment(since, tx.now)
        if kinds[job].per_agent:
            roots = [jobs.add(tx, job, name, args, attended=True) for name in agents]
        else:
            if agent:
                args["only"] = agents[0]
            roots = [jobs.add(tx, job, "", args, attended=True)]
    family = countersign.wait_for(roots)
    with countersign.ledger.read() as tx:
        lines, problems = describe(countersign.features, tx, operator(), family)
    if as_json:
        keys = ("id", "name", "agent", "state", "attempts", "receipt", "error")
        show_json([attributes(member, keys) for member in family])
    elif lines:
        show("\n".join(lines))
    for problem in problems:
        warn(problem)
    receipts = [member.receipt or {} for member in family if member.id in roots]
    if roots and all(receipt.get("outcome") == "blind" for receipt in receipts):
        return False
    return all(member.state == "done" for member in family)


@reads_only
@json_output(
    "`[{agent, id, path, label, turns, context_tokens, state, skipped, last_turn_at}]`. `state` is `idle`, "
    "`working`, `error` or `gone`, and `turns` counts each [speaker](hosts.md#speakers)."
)
def sessions(agent: OneAgent = "", as_json: AsJson = False) -> None:
    """Read new turns, then list each session with its counts."""
    from governance.config.local_time import iso
    from governance.hosts import sweep
    from governance.hosts.sessions import listed
    from governance.learning.services import get_ingester

    countersign = open_home()
    agents = _agents(countersign, agent)
    for name in agents:
        for problem in get_ingester(countersign).sweep(name).problems:
            warn(f"{name}: could not read {problem}")
    with countersign.ledger.read() as tx:
        found = listed(tx, agents)
    if as_json:
        keys = (
            "agent",
            "id",
            "path",
            "label",
            "turns",
            "context_tokens",
            "state",
            "skipped",
        )
        show_json(
            [
                attributes(session, keys) | {"last_turn_at": iso(session.last_turn_at)}
                for session in found
            ]
        )
    else:
        for session in found:
            counts = [
                f"{count} {speaker}"
                for speaker, count in session.turns.items()
                if count
            ]
            line = f"{session.agent}  {session.id}  {session.state}  {', '.join(counts) or 'no turns'}"
            if session.context_tokens:
                line += f"; {session.context_tokens:,} tokens in context"
            if session.skipped:
                line += f"; {plural(sum(session.skipped.values()), 'record')} skipped"
            show(line)
        show(f"{plural(len(found), 'session')}.")
    if not agent:
        for place in sweep.unclaimed(countersign.ledger, countersign.fleet):
            warn(f"No agent claims {place}")


@reads_only
@json_output("`{today, daily_cap, days, by_job_and_agent}`")
def cost(
    days: Annotated[
        int,
        typer.Option(min=1, max=3650, help="How many days to cover, including today."),
    ] = 7,
    as_json: AsJson = False,
) -> None:
    """Show model use by job and agent."""
    from governance.conversation import model_use
    from governance.models import budget

    countersign = open_home()
    with countersign.ledger.read() as tx:
        if not as_json:
            show(model_use.cost(countersign, tx, operator(), days))
            return
        models = countersign.fleet.models
        rows = budget.by_job_and_agent(tx, model_use.first_day(countersign, tx, days))
        caps = {"usd": models.daily_budget_usd, "tokens": models.daily_budget_tokens}
        today = asdict(budget.spent_today(tx, countersign.fleet))
        show_json(
            {
                "today": today,
                "daily_cap": caps,
                "days": days,
                "by_job_and_agent": [dict(row) for row in rows],
            }
        )


def pause() -> None:
    """Stop all model work.

    New turns stay queued until you run `resume`.
    """
    converse(open_home(), "pause")


def resume() -> None:
    """Start model work again, and let out the releases that a restore has held."""
    converse(open_home(), "resume")


def attributes(record: object, names: tuple[str, ...]) -> dict[str, object]:
    return {name: getattr(record, name) for name in names}


def _agents(countersign: "Countersign", chosen: str) -> list[str]:
    return countersign.agents_named(chosen) or list(countersign.fleet.agents)


def moment(since: str, now: float) -> float:
    if since.strip().lower() == "all":
        return 0
    seconds = parse_span(since)
    if seconds is not None:
        return max(0, now - seconds)
    raise CountersignError(
        f"--since {since}: should be a span such as 90m, 24h or 7d, or all."
    )
