"""Runs inside the jail: a real host ends its turn while a sub-agent or a command still works."""

import time

from tests.fakes.telegram import OPERATOR
from tests.hosts.drive_patrol import HANGS, supervise, symptoms
from tests.hosts.lab.commands import wait
from tests.hosts.lab.script import Step
from tests.hosts.product import configure, ledger_column, start_api, start_connected

PAST_STALL_AFTER = 25
STARTED = Step("It is under way.")
COUNTS = Step("There are twelve.", delay=4)


def settled():
    """The details of the incidents that are open once the work has ended, and `stall_after` has passed."""
    time.sleep(PAST_STALL_AFTER)
    symptoms()
    return ledger_column("SELECT detail FROM incident WHERE resolved_at IS NULL")


def is_unheard():
    return ["nothing has woken the agent" in detail for detail in settled()] == [True]


def codex(host, model):
    supervise(host)
    configure(supervision={"stall_after": "15s"})
    model.script = {
        "SPAWN": [host.spawn("CHILD"), STARTED],
        "CHILD": [COUNTS],
        "BUILD": [host.shell_in_background("sleep 4"), STARTED],
        "LINGER": [host.shell_in_background("sleep 600"), host.spawn("HANG"), STARTED],
        "HANG": HANGS,
        "PATIENT": [host.spawn("CHILD"), host.shell("sleep 8"), Step("Twelve.")],
        "WELL": [Step("It has ended.")],
    }
    server = host.serve()
    seen = {}
    for prompt in ("SPAWN", "BUILD"):
        thread = server.new_thread()
        server.turn(thread, prompt)
        seen[prompt] = is_unheard()
        server.turn(thread, "WELL")

    for prompt in ("PATIENT", "LINGER"):
        server.turn(server.new_thread(), prompt)
    seen["healthy"] = settled()

    server.turn(server.new_thread(), "BUILD")
    time.sleep(6)
    server.close()
    seen["closed"] = settled()

    host.turn("LINGER")
    seen["cut_off"] = ["was cut off" in detail for detail in settled()]
    return seen


def codex_second_protocol(host, model):
    supervise(host)
    model.script = {"SPAWN": [host.spawn_task("Count."), STARTED], "WELL": []}
    model.unscripted = COUNTS  # a task reaches the sub-agent in no user's message
    server = host.serve()
    thread = server.new_thread()
    server.turn(thread, "SPAWN")
    seen = {"unheard": is_unheard()}
    server.turn(thread, "WELL")
    return seen | {"afterwards": symptoms()}


def openclaw(host, model):
    supervise(host)
    host.start()
    model.script = {"SPAWN": [host.spawn("CHILD"), STARTED], "CHILD": [COUNTS]}
    host.turn("SPAWN")
    was_told = wait(lambda: model.saw(COUNTS.text), 90)
    found = settled()
    rows = ledger_column("SELECT vitals FROM watch")
    is_followed = any('"delegates":["agent:' in row.replace(" ", "") for row in rows)
    return {"told": was_told, "followed": is_followed, "incidents": found}


def openclaw_commands(host, model):
    supervise(host)
    host.start()
    model.script = {
        "LOUD": [host.shell_in_background("sleep 8; echo built"), STARTED],
        "SILENT": [host.shell_in_background("sleep 8"), STARTED],
        "SLOW": [host.shell_in_background("sleep 600"), STARTED],
        "An async command": [Step("NO_REPLY")],
    }
    host.turn("LOUD")
    seen = {"told": wait(lambda: model.saw("An async command"), 90)}
    seen["healthy"] = settled()

    host.turn("SILENT")  # OpenClaw passes over a success without output
    time.sleep(8)
    seen["silent"] = is_unheard()

    host.turn("SLOW")
    return seen | {"running": settled()}


def openclaw_isolated_heartbeats(host, model):
    heartbeat = {"heartbeat": {"isolatedSession": True}}
    host.configure(agents={"defaults": host.config["agents"]["defaults"] | heartbeat})
    supervise(host)
    host.start()
    model.script = {"LOUD": [host.shell_in_background("sleep 8; echo built"), STARTED]}
    host.turn("LOUD")
    was_told = wait(lambda: model.saw("An async command"), 90)
    return {"told": was_told, "incidents": settled()}


def hermes_in_background(host, line):
    options = {"background": True, "notify_on_complete": True}
    return [host.call("terminal", command=line, **options), STARTED]


def hermes_terminal(host, model):
    start_connected(host)
    configure(supervision={"stall_after": "15s"})
    start_api()
    model.script = {
        "QUICK": hermes_in_background(host, "sleep 4"),
        "BUILD": hermes_in_background(host, "sleep 12"),
        "SPAWN": [host.spawn("CHILD"), STARTED],
        "CHILD": [Step(COUNTS.text, delay=12)],
        "Background process": [Step("It has ended.")],
        "ASYNC DELEGATION": [Step("It has ended.")],
    }
    terminal = host.open_terminal()

    def answered(prompt):
        query = f"SELECT 1 FROM messages WHERE content = '{STARTED.text}'"
        before = len(host.rows(query))
        terminal.type(prompt)
        assert wait(lambda: len(host.rows(query)) > before)
        time.sleep(2)

    answered("QUICK")
    seen = {"told": wait(lambda: model.saw("completed"), 60), "healthy": settled()}
    for prompt in ("BUILD", "SPAWN"):
        answered(prompt)
        terminal.type("/new")  # while it asks whether to, Hermes hands over no news
        time.sleep(12)
        seen[prompt] = is_unheard()
        if prompt == "BUILD":
            terminal.type("3")  # cancel
            seen["afterwards"] = settled()
    terminal.process.kill()
    return seen | {"closed": settled()}


def hermes(host, model):
    chat = host.add_chat()
    supervise(host)
    gateway = host.start_gateway()
    model.script = {
        "QUICK": hermes_in_background(host, "sleep 4"),
        "SLOW": hermes_in_background(host, "sleep 600"),
        "Background process": [Step("It has ended")],
    }
    chat.say("QUICK", OPERATOR)
    seen = {"told": wait(lambda: "It has ended" in chat.delivered(OPERATOR), 90)}
    seen["healthy"] = settled()

    chat.say("SLOW", OPERATOR)
    seen["running"] = settled()
    gateway.terminate()  # which ends the command, and tells the agent nothing
    gateway.wait(90)
    host.start_gateway()
    return seen | {"unheard": is_unheard()}
