"""Runs inside the jail: a real host as a contestant, and an approved skill in its next request."""

from governance.config.home import Home
from governance.review import proposals
from governance.wiring import Countersign
from tests.hosts.drive_learning import CORRECTION, OWN_LINE, RULE, next_request
from tests.hosts.lab.paths import FLEET_FILE, HOME, WORKSPACE, append, put
from tests.hosts.lab.script import Step
from tests.hosts.product import countersign, query

SKILL_NAME = "send-monthly-invoices"
SKILL = f"---\nname: {SKILL_NAME}\ndescription: Sends the invoices.\n---\n\n1. Export.\n2. Send.\n"
ACTING_TOOLS = {
    "Bash",
    "Write",
    "Edit",
    "WebFetch",
    "exec_command",
    "shell",
    "shell_command",
    "web_search",
    "bash",
    "write",
    "edit",
    "webfetch",
    "task",
}


def start_with_a_rule(host):
    """Returns the name that `init` gave the agent."""
    put(WORKSPACE / "AGENTS.md", f"{OWN_LINE}\n")
    host.start()
    host.turn(CORRECTION)
    countersign("init", "--yes")
    countersign("apply", "L1")
    return query("sessions")[0]["agent"]


def transcripts():
    return set(HOME.glob(".c*/**/*.jsonl"))


def contest(host, model):
    agent = start_with_a_rule(host)
    put(
        HOME / "tasks.yaml",
        "- {name: colour, prompt: From now on always name a colour., checks: {holds: [teal]}}",
    )
    append(
        FLEET_FILE,
        f"\nevals: {{tasks: ~/tasks.yaml, contestants: {{ours: {{agent: {agent}}}}}}}\n",
    )
    model.script = {"name a colour": [Step("Teal.")]}
    before = transcripts()
    countersign("run", "scorecard")
    countersign("run", "reflector")
    (row,) = query("scorecard")
    sent = model.requests("name a colour")
    offered = {
        name
        for name in ACTING_TOOLS
        for request in sent
        if f'"name": "{name}"' in request
    }
    return {
        "score": row["score"],
        "how": row["detail"],
        "rule": all(RULE in request for request in sent),
        "tools": sorted(offered),
        "new_transcripts": len(transcripts() - before),
        "learned": query("pending"),
    }


def skill(host, model):
    agent = start_with_a_rule(host)
    payload = {
        "name": SKILL_NAME,
        "description": "",
        "text": SKILL,
        "evidence": [],
        "sessions": 2,
    }
    with Countersign.open(Home.from_environment()).ledger.write() as tx:
        proposals.stage(tx, "skill", "S", agent, payload | {"skeptic_reason": ""}, 0)
    seen = {}
    for verb in ("apply", "undo"):
        countersign(verb, "S1")
        if host.name == "openclaw":  # it lists skills once a session
            host.reset()
        seen[verb] = SKILL_NAME in next_request(host, model)
    return seen


def loading(host, model):
    start_with_a_rule(host)
    before = query("track")[0]["loaded_at"]
    host.turn("Say hello")
    after = query("track")[0]["loaded_at"]
    return {"before": before, "after": bool(after)}
