"""Runs inside the jail: the whole loop on a real OpenCode, and what only its server can show."""

import json
import time

from tests.hosts.drive_gate_off import doctor, install_mail, mail, patrol
from tests.hosts.drive_gates import approve, sent, state
from tests.hosts.drive_learning import CORRECTION, OWN_LINE, RULE, next_request
from tests.hosts.drive_patrol import HANGS, hang_until, supervise, symptoms
from tests.hosts.lab.commands import wait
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
)

TAKEN_BACK = "Always order from the cheapest supplier."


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
