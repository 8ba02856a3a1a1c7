"""Runs inside the jail: a real, connected host is briefed, spawns children, switches tasks and runs a mandate."""

import os
import sys

from tests.hosts.lab.claude_code import ClaudeCode
from tests.hosts.lab.commands import run, wait
from tests.hosts.lab.script import Step
from tests.hosts.product import (
    configure,
    countersign,
    ledger_column,
    pause,
    query,
    start_api,
    start_connected,
)

RULE = "Refunds over 100 EUR need my OK."
TOO_MANY = "You may have 3 children at a time"
TOO_DEEP = "the spawn depth is limited to 1"
_RUN_QUEUED = """
from governance.cli.context import finish_jobs
from governance.cli.terminal import open_home
from governance.ledger import jobs
countersign = open_home()
with countersign.ledger.read() as tx:
    queued = [each.id for each in jobs.unfinished(tx, "turn")]
finish_jobs(countersign, queued)
"""


def prepare(host):
    start_connected(host)
    configure(topology={"max_spawn_depth": 1, "max_children": 3})
    countersign("remember", RULE)
    countersign("run", "hooks")  # as the stack does each minute
    start_api()
    # for the turns that Countersign starts
    os.environ["ANTHROPIC_MODEL"] = ClaudeCode.model_name


def children(host, model):
    prepare(host)
    spawn = getattr(host, "spawn_in_background", host.spawn)
    spawns = [spawn(f"CHILD{n}") for n in (1, 2, 3, 4)]
    model.script = {
        "PARENT": [*spawns, Step("Waiting.", delay=50)],
        "CHILD1": [host.spawn("GRANDKID"), Step("Counted 1.", delay=40)],
        "CHILD2": [Step("Counted 2.", delay=40)],
        "CHILD3": [Step("Counted 3.", delay=40)],
        "CHILD4": [Step("Counted 4.", delay=40)],
        "GRANDKID": [Step("Too deep.")],
    }
    host.turn("PARENT")
    first = model.requests("PARENT")[0]
    replies = {each.step.text for each in model.exchanges}
    return {
        "briefed": "countersign-briefing" in first and RULE in first,
        "children": sorted(each for each in replies if each.startswith("Counted")),
        "fourth_refused": model.saw(TOO_MANY),
        "grandchild_refused": model.saw(TOO_DEEP),
        "slots_freed": wait(
            lambda: ledger_column("SELECT count(*) FROM child") == [0], 40
        ),
    }


def mandate(host, model):
    prepare(host)
    model.script = {
        "LEDGER": [host.spawn("GRANDKID"), Step("It holds 1,240.50 EUR.")],
        "GRANDKID": [Step("Too deep.")],
    }
    countersign(
        "mandate", "create", "scout", "Add up the LEDGER of refunds", "--from", "scout"
    )
    done = query("mandate", "run", "W1")
    first = model.requests("LEDGER")[0]
    countersign("run", "reflector")
    return {
        "briefings": first.count("<countersign-briefing>"),
        "state": done["state"],
        "report": done["report"]["text"],
        "too_deep": model.saw(TOO_DEEP),
        "pushed": wait(
            lambda: model.saw("scout reports (unverified): It holds 1,240.50 EUR."), 90
        ),
        "learned": query("pending"),
    }


def switch(host, model):
    prepare(host)
    start_task = host.mcp_call(
        "countersign",
        "start_task",
        title="Restart the PRINTER",
        interrupts="Close November",
        next_steps=["Chase invoice 2291 for 1,240.50 EUR"],
    )
    model.script = {
        "OPENING": [pause(host), start_task],
        "K2: Restart the PRINTER": [Step("It prints again.")],
    }
    host.turn("OPENING")
    model.exchanges.clear()
    run(sys.executable, "-c", _RUN_QUEUED)
    wait(lambda: model.saw("Go on with task K1"), 90)
    fresh = model.requests("K2: Restart the PRINTER")[0]
    restored = model.requests("Go on with task K1")[0]
    return {
        "clean": "invoice 2291" not in fresh and "OPENING" not in fresh,
        "restored_in_its_own_session": "OPENING" in restored
        and "K2 is over: It prints again." in restored,
        "unfinished": [each["id"] for each in query("tasks")],
    }
