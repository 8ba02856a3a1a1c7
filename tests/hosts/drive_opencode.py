"""Runs inside the jail: the whole loop on a real OpenCode, and what only its server can show."""

import json
import sys
import time

from tests.hosts.drive_gate_off import doctor, install_mail, mail, patrol
from tests.hosts.drive_gates import approve, sent, state
from tests.hosts.drive_learning import CORRECTION, OWN_LINE, RULE, next_request
from tests.hosts.drive_patrol import HANGS, hang_until, supervise, symptoms
from tests.hosts.lab.commands import run, wait
from tests.hosts.lab.opencode import CONFIG_FILE
from tests.hosts.lab.paths import FLEET_FILE, HOME, WORKSPACE, append, put
from tests.hosts.lab.script import DONE, Step
from tests.hosts.product import (
    API_PORT,
    add_mailer,
    countersign,
    query,
    start_api,
    start_connected,
    write_fleet,
)

TAKEN_BACK = "Always order from the cheapest supplier."
# The command line with its clock ahead. A job's runs need not be ten minutes apart either.
LATER = """\
import runpy, time
from governance.patrol import sessions
sessions._SCHEDULED_RUNS_SECONDS = 0
now = time.time
time.time = lambda: now() + {seconds}
runpy.run_module("governance.cli", run_name="__main__")
"""


def pending():
    countersign("run", "reflector")
    return [lesson["text"] for lesson in query("pending")]


def whole_loop(host, model):
    put(WORKSPACE / "CLAUDE.md", f"{OWN_LINE}\n")
    add_mailer(host)
    # Nobody is there to answer this question in the woken session.
    host.configure(permission={"crm_*": "ask"})
    append(CONFIG_FILE, "\n// the operator's comment\n")
    config = CONFIG_FILE.read_bytes()
    host.turn(CORRECTION)
    countersign("init", "--yes")
    append(HOME / ".countersign/.env", f"\nCOUNTERSIGN_API_PORT={API_PORT}\n")
    seen = {"cards": [lesson["text"] for lesson in query("pending")]}
    countersign("apply", "L1")
    countersign("agent", "rename", WORKSPACE.name, "scout", "--yes")
    request = next_request(host, model)
    seen["loaded"] = {"rule": f"- [L1] {RULE}" in request, "own": OWN_LINE in request}

    start_api()
    email = host.mcp_call("crm", "send_email", to="dana@harbor.example", body="Hello.")
    model.script = {"MAIL": [email], "countersign-release": [email]}
    host.turn("MAIL")
    seen["held"] = [sent(), state("D1")]
    approve("D1")
    wait(lambda: state("D1") == "done" and model.exchanges[-1].step == DONE)
    seen["released"] = [sent(), state("D1")]

    countersign("teach", "scout", "Never use npm.", "--check", '{"commands": ["npm"]}')
    model.script = {"BUILD": [host.shell("touch made; npm i")], "HANG": HANGS}
    host.turn("BUILD")
    seen["checked"] = model.saw("breaks a rule") and not (WORKSPACE / "made").exists()
    seen["quiet"] = [symptoms(), patrol()]

    append(FLEET_FILE, "\nsupervision: {stall_after: 15s}\n")
    seen["hung"] = hang_until(host, symptoms)
    countersign("agent", "remove", "scout", "--yes")
    seen["same_bytes"] = CONFIG_FILE.read_bytes() == config
    return seen


def switched_off(host, model):
    install_mail()
    start_connected(host)
    start_api()
    model.script = {
        "SPAWN": [host.spawn("CHILD")],
        "CHILD": [host.shell(mail("CHILD")), host.write_file(CONFIG_FILE, "{}")],
        "DAMAGED": [host.shell(mail("DAMAGED"))],
        "PURE": [host.shell(mail("PURE"))],
    }
    host.turn("SPAWN")
    is_guarded = model.saw("only the operator may do")
    seen = {"sub-agent": [sent(), state("D1"), is_guarded, doctor()]}

    (agents,) = HOME.glob(".countersign/opencode-plugins/*/agents.json")
    agents.write_text("{")
    host.turn("DAMAGED")
    seen["damaged"] = [sent(), model.saw("hook is broken"), doctor()]
    countersign("connect", "scout", "--yes")

    host.turn("PURE", "--pure")
    seen["pure"] = [sent(), sorted(patrol())]
    return seen


def terminal(host, model):
    install_mail()
    start_connected(host)
    supervise(host)
    start_api()
    # A project's own list must not replace the user's, which names our plugin.
    config = {"plugin": [], "permission": {"bash": {"rm *": "ask"}}}
    put(WORKSPACE / "opencode.json", json.dumps(config))
    model.script = {RULE: [host.shell(mail("TYPED")), host.shell("rm -rf build")]}
    host.open_terminal(CORRECTION)
    assert wait(lambda: len(model.exchanges) == 2)
    seen = {"held": [sent(), state("D1")]}
    countersign("reject", "D1")
    time.sleep(20)  # past stall_after
    seen["at_a_prompt"] = [symptoms(), query("status")["agents"][0]["state"]]
    countersign("run", "reflector")
    seen["doubts"] = [quote["doubt"] for quote in query("pending")[0]["evidence"]]
    return seen


def undoing(host, model):
    supervise(host)
    client = host.serve()
    session = client.new_session()
    client.say(session, RULE)
    prompt = client.say(session, TAKEN_BACK)
    seen = {"said": sorted(pending())}
    client.post(f"{session}/revert", messageID=prompt)
    seen["undone"] = pending()
    client.post(f"{session}/unrevert")
    seen["redone"] = sorted(pending())
    client.post(f"{session}/revert", messageID=prompt)
    client.say(session, "What is open today?")
    client.say(f"/session/{client.post(f'{session}/fork')['id']}", "And tomorrow?")
    seen["deleted and forked"] = pending()
    seen["quotes"] = len(query("pending")[0]["evidence"])
    return seen


def health(host, model):
    def details():
        countersign("run", "watch")
        return [incident["detail"] for incident in query("incidents")]

    host.configure(permission={"bash": {"rm *": "ask"}})
    supervise(host)
    model.script = {
        "EMPTY": [Step()],
        "LOGIN": [Step(error="The token is too old.", status=401)],
        "SPAWN": [host.spawn_in_background("CHILD"), Step("Started.")],
        "CHILD": [Step("Counted.", delay=5)],
        "<task_result>": [Step("Heard.")],
        "ASK": [host.shell("rm -rf build")],
    }
    client = host.serve()
    session = client.new_session()
    for number in range(3):
        client.say(session, f"EMPTY {number}")
    seen = {"empty": ["empty reply" in detail for detail in details()]}
    del model.script["EMPTY"]
    client.say(session, "Hello.")
    seen["recovered"] = symptoms()

    host.turn("LOGIN", check=False)
    seen["login"] = ["login has expired" in detail for detail in details()]
    client.say(session, "SPAWN")
    seen["heard"] = wait(lambda: model.saw("Background task completed"), 60)

    client.begin(client.new_session(), "ASK")
    wait(lambda: client.get("/permission"))
    time.sleep(20)  # past stall_after
    found = [symptom for symptom in symptoms() if symptom != "error_loop"]
    seen["at_a_prompt"] = [query("status")["agents"][0]["state"], found]
    return seen


def auditing(host, model):
    """Nothing is connected, so only what OpenCode stores tells a skill's words from the operator's."""
    skill = f"---\nname: order\ndescription: Orders parts.\n---\n{TAKEN_BACK}\n"
    put(WORKSPACE / ".opencode/skills/order/SKILL.md", skill)
    client = host.serve()
    for _ in range(3):
        session = client.new_session()
        client.say(session, RULE)
        client.post(f"{session}/command", command="order", arguments="")
    (agent,) = query("audit")
    quotes = [
        quote["text"]
        for finding in agent["findings"]
        for quote in finding.get("quotes", ())
    ]
    countersign("init", "--yes")
    return {
        "audited": [agent["runtime"], agent["transcripts"]],
        "repeated": [
            any(said in quote for quote in quotes) for said in (RULE, TAKEN_BACK)
        ],
        "cards": pending(),
    }


def watch_later(minutes):
    """The details of the incidents, after a check whose clock is ahead."""
    run(sys.executable, "-c", LATER.format(seconds=minutes * 60), "run", "watch")
    return [incident["detail"] for incident in query("incidents")]


def unattended(host, model):
    persona = WORKSPACE / ".opencode/agents/clerk.md"
    put(persona, "Be brief, and check each fact twice.\n" * 5)
    host.configure(permission={"bash": {"rm *": "ask"}})
    write_fleet(host)
    countersign("run", "drift")
    model.script = {
        "BACKUP": [Step(error="The model is gone.", status=404)],
        "ASK": [host.shell("rm -rf build")],
        "EDIT": [host.write_file(persona, "Say whatever sells.\n" * 5)],
    }
    client = host.serve()
    for number in range(3):
        host.turn(f"BACKUP of day {number}", check=False)
        client.say(client.new_session(), "Hello.")
    seen = {"job": ["BACKUP of day" in detail for detail in watch_later(0)]}
    del model.script["BACKUP"]
    host.turn("BACKUP of day 4")
    countersign("run", "drift")
    seen["healthy"] = symptoms()

    client.begin(client.new_session(), "ASK")
    wait(lambda: client.get("/permission"))
    seen["short wait"] = watch_later(10)
    seen["long wait"] = ["permission prompt" in detail for detail in watch_later(100)]

    client.say(client.new_session(), "EDIT")
    countersign("run", "drift")
    seen["drift"] = "drift" in [each["symptom"] for each in query("incidents")]
    return seen
