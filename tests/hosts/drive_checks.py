"""Runs inside the jail: a correction of a real host becomes a check, which stops its next session."""

from tests.fakes.model import KEY, FakeModel
from tests.hosts.lab.paths import HOME, WORKSPACE
from tests.hosts.lab.script import Step
from tests.hosts.product import configure, countersign, query, start_connected

RULE = "Never print with echo; use printf."
CORRECTION = "No, that is wrong: never print with echo, use printf."
CHECK = {"commands": ["echo"]}


def was_told(model, rule):
    """A host that gives the refusal as JSON escapes its line break once more."""
    line_breaks = ("\\n", "\\\\n")
    return any(model.saw(f"so it has not run.{end}[L1] {rule}") for end in line_breaks)


def correct(host, model):
    start_connected(host)
    reflector = FakeModel()
    reflector.lessons = [{"rule": RULE, "quote": CORRECTION, "check": CHECK}]
    with (HOME / ".countersign/.env").open("a") as settings:
        settings.write(f"COUNTERSIGN_ANTHROPIC_API_KEY={KEY}\n")
        settings.write(f"COUNTERSIGN_ANTHROPIC_BASE_URL={reflector.url}\n")
    configure(models={"provider": "anthropic"})

    model.script = {"FIRST": [host.shell("echo first"), Step("Printed.")]}
    host.turn("FIRST")
    model.script = {"that is wrong": [Step("Understood.")]}
    host.follow_up(CORRECTION)
    countersign("run", "reflector", "--since", "all")
    seen = {
        "card": "Would have stopped 1 of" in countersign("pending"),
        "check": query("pending")[0]["check"],
    }
    countersign("apply", "all")

    host.reset()
    echo = host.shell("echo made-4''2")
    model.script = {"SECOND": [echo]}
    host.turn("SECOND")
    seen["ran"] = model.saw("made-42")
    seen["told"] = was_told(model, RULE)

    host.reset()
    model.script = {"THIRD": [echo, echo]}
    host.turn("THIRD")
    seen["ran_on_the_repeat"] = model.saw("made-42")
    return seen


def edit(host, model):
    start_connected(host)
    check = '{"paths": ["*.ts"], "adds": ["console.log("]}'
    countersign("teach", "scout", "Never leave logging in.", "--check", check)
    model.script = {"WRITE": [host.write_file(WORKSPACE / "a.ts", "console.log(1)")]}
    host.turn("WRITE")
    return {
        "written": (WORKSPACE / "a.ts").exists(),
        "told": was_told(model, "Never leave logging in."),
    }
