"""A call that trips a strict check is held like a draft, though no gate matches it."""

import itertools
import json

import pytest

from governance.gates import holds
from governance.learning import passages
from tests.fakes.model import KEY
from tests.gates.rules import enforce, events, record, set_check
from tests.gates.test_senders import mailbox  # noqa: F401
from tests.gates.test_standing import approve

RULE = "Never push without asking me."
PUSH = {"command": "git push origin $BRANCH"}
_call_ids = itertools.count()


@pytest.fixture(autouse=True)
def woken(world):
    log = world.root / "woken.jsonl"
    world.add_agent("scout", wake={"command": ["sh", "-c", f"(cat; echo) >> {log}"]})
    enforce(world, RULE, {"commands": ["git push"]}, strict=True)

    def texts():
        lines = log.read_text().splitlines()
        return [json.loads(line)["text"] for line in lines if line]

    return texts


def ask(scout, tool="Bash", arguments=PUSH, rules=("L1",), **fields):
    fields.setdefault("call_id", f"c{next(_call_ids)}")
    return scout.post(
        "calls", tool=tool, input=arguments, rules=rules, session="s1", **fields
    )


def report(scout, call_id, **fields):
    return scout.post(
        "calls/result", tool="Bash", input=PUSH, call_id=call_id, **fields
    )


def test_a_strict_call_runs_once_and_only_after_approval(world, scout, phone, woken):
    held = ask(scout)
    assert (held["decision"], held["id"]) == ("hold", "D1")
    assert f"[L1] {RULE}" in held["message"] and "has not run" in held["message"]
    assert ask(scout)["id"] == "D1"
    phone.settle()
    card = phone.card("D1")["text"]
    assert card.startswith(f"D1 · scout · call\n⚠️ It breaks your rule L1: “{RULE}”\n")
    assert card.count("⚠️") == 1 and f"Command: {PUSH['command']}" in card
    assert record(world, "L1") == [("stopped", "D1")]

    phone.tap(phone.card("D1"), "Send")
    assert json.dumps(PUSH) in woken()[0]
    assert ask(scout, arguments={"command": "git push -f"})["decision"] == "hold"
    assert ask(scout, cwd="/srv/other")["decision"] == "hold"
    assert ask(scout, call_id="run")["decision"] == "allow"
    assert ask(scout)["decision"] == "hold"
    assert report(scout, "run")["state"] == "done"
    phone.settle()
    assert "call · ✅ ran; approved by" in phone.card("D1")["text"]
    history = phone.say("history")
    assert "D1 ran" in history and "git push origin" in history

    assert ask(scout)["id"] == "D4"
    assert world.run("show", "D4").count("⚠️") == 1
    overridden = [e for e in events(world, "L1") if e["action"] == "check.overridden"]
    assert [(entry["actor"], entry["detail"]) for entry in overridden] == [
        ("scout", {"call": "D1", "what": PUSH["command"], "session": "s1"})
    ]
    assert world.json("gates") == []


def test_it_can_be_rejected_or_sent_back_but_not_edited(world, scout, phone, woken):
    ask(scout)
    phone.settle()
    assert "cannot be edited" in phone.say("edit D1 git pull")
    assert "only if it still breaks a rule" in phone.say("redo D1 use a branch")
    assert "has not run" in woken()[0] and "use a branch" in woken()[0]
    scout.draft(PUSH["command"])
    assert "Redo of" not in world.run("show", "D2")
    other = {"command": "git push origin topic"}
    ask(scout, arguments=other)
    assert "Redo of D1" in world.run("show", "D3")

    phone.say("reject D3 not on a Friday")
    assert (
        "Do not run it. Their reason: not on a Friday"
        in ask(scout, arguments=other)["message"]
    )
    assert record(world, "L1") == [("stopped", "D1"), ("stopped", "D3")]
    with world.open().ledger.read() as tx:
        lead = passages.queued(tx, "scout", 0)[0].entries[0].text
    assert lead.startswith("A call that broke a rule")


def test_an_edit_of_a_file_is_shown_whole_and_is_no_mail(world, scout, phone):
    edit = {
        "file_path": str(world.root / "scout/mail.py"),
        "subject": "=?utf-8?b?SGk=?=",
        "content": f"key = '{KEY}'\n" + "print(1)\n" * 5000,
    }
    assert ask(scout, "Write", edit)["id"] == "D1"
    phone.settle()
    card = phone.card("D1")["text"]
    assert "The whole call is above" in card and "but used as written" in card
    assert card.count("⚠️") == 2
    assert world.run("show", "D1").count("print(1)") == 5000
    phone.tap(phone.card("D1"), "Send")
    assert ask(scout, "Write", edit, cwd="/srv")["decision"] == "allow"

    huge = {"tool": "Write", "input": edit | {"content": "x" * 200_000}}
    refused = scout.http.post("/v1/calls", json=huge | {"rules": ["L1"]})
    assert refused.status_code == 413 and "too large to show" in refused.text


def test_a_patch_is_named_by_its_files_and_bound_to_its_folder(world, scout):
    patch = {"input": "*** Begin Patch\n*** Delete File: src/a.py\n*** End Patch"}
    ask(scout, "apply_patch", patch, cwd="/srv/one")
    assert events(world, "L1")[0]["detail"]["what"] == "apply_patch src/a.py"
    approve(world, "D1")
    assert ask(scout, "apply_patch", patch, cwd="/srv/two")["decision"] == "hold"
    assert ask(scout, "apply_patch", patch, cwd="/srv/one")["decision"] == "allow"


def test_only_a_strict_check_in_force_for_that_agent_holds_a_call(world, scout):
    world.add_agent("other")
    push = {"commands": ["git push"]}
    lenient = enforce(world, "Always test first.", push)
    foreign = enforce(world, "Never push at night.", push, strict=True, agent="other")
    words = enforce(world, "Never say sorry.", {"says": ["sorry"]}, strict=True)
    undone = enforce(world, "Never push tags.", push, strict=True)
    world.run("undo", undone)
    ignored = [lenient, foreign, words, undone, "L99", "nonsense"]
    assert ask(scout, rules=ignored) == {
        "decision": "allow",
        "id": None,
        "state": None,
        "message": "",
    }
    for_all = enforce(world, "Never rewrite history.", push, strict=True, agent="all")
    ask(scout, rules=[*ignored, for_all])
    assert world.json("pending")[0]["breaks"] == [for_all]


def test_no_check_weakens_a_gate(world, scout, mailbox):  # noqa: F811
    payment = {"payee": "Acme", "amount": "49.00", "currency": "USD"}
    world.configure(gates={"money": {"tools": ["*create_payment"]}})
    assert ask(scout, "mcp__bank__create_payment", payment)["id"] == "P1"
    card = world.run("show", "P1")
    assert "It breaks your rule L1" in card and "confirm P1 49.00" in card
    assert world.attempt("send", "P1").code

    ask(scout)
    approve(world, "D1")
    assert (scout.state("D1"), mailbox) == ("approved", [])
    world.configure(gates={"money": {"commands": ["git push"]}})
    assert ask(scout)["id"] == "P2"

    set_check(world, "L1", None)
    assert ask(scout, "mcp__bank__create_payment", payment)["decision"] == "hold"
    assert [(row["gate"], row["proposed"]) for row in world.json("gates")] == [
        ("money", 2)
    ]


def test_a_tool_that_is_waved_through_is_still_held_by_the_check(world, scout):
    tool = "mcp__acme__notify_customer"
    scout.call(tool, to="dana@harbor.example", text="Hello, Dana.")
    world.run("ignore", "T1")
    held = ask(scout, tool, {"to": "bo@harbor.example", "text": "Hello, Bo."})
    assert held["decision"] == "hold"
    assert "D2 · scout · call" in world.run("show", "D2")


def test_deadlines_and_outcomes_speak_of_running(world, scout, phone, let_pass):
    ask(scout)
    approve(world, "D1")
    let_pass(holds.UNUSED_AFTER_SECONDS)
    assert scout.state("D1") == "approved"
    assert "approved, but not run yet" in world.outbox()[-1]
    ask(scout)
    let_pass(holds.RESULT_WITHIN_SECONDS)
    assert scout.state("D1") == "unknown"
    assert "may already have run" in ask(scout)["message"]
    assert "D1 did not run" in phone.say("settle D1 failed")
    phone.say("revive D1")
    approve(world, "D1")
    assert "Nothing ran" in phone.say("undo D1")
    assert record(world, "L1") == [("stopped", "D1"), ("overridden", "D1")]


@pytest.mark.parametrize("lift", ["relax", "undo"])
def test_a_call_whose_rule_is_lifted_is_not_stranded(
    world, scout, woken, let_pass, lift
):
    ask(scout)
    if lift == "undo":
        world.run("undo", "L1")
    else:
        set_check(world, "L1", None)
    assert "No strict check holds it any more" in world.run("show", "D1")
    world.run("send", "D1")
    messages = world.outbox()
    let_pass(holds.UNUSED_AFTER_SECONDS)
    assert scout.state("D1") == "done"
    assert "left to scout" in world.run("show", "D1")
    assert (len(woken()), world.outbox()) == (1, messages)


def test_a_hook_that_is_behind_closes_what_waited(world, scout):
    other = {"command": "git push --tags"}
    ask(scout)
    ask(scout, arguments=other)
    approve(world, "D1")
    set_check(world, "L1", None)
    assert ask(scout, call_id="run")["id"] == "D1"
    assert report(scout, "run")["state"] == "done"
    assert ask(scout, arguments=other)["decision"] == "allow"
    assert scout.state("D2") == "expired"


def test_a_call_that_ran_once_it_kept_the_rule_is_not_run_again(world, scout):
    refusal = ask(scout)["message"]
    report(scout, "refused", output=refusal)
    report(scout, "denied", failed=True)
    assert scout.state("D1") == "pending"
    report(scout, "ran")
    assert "it has run since" in world.run("show", "D1")

    ask(scout)
    approve(world, "D2")
    assert report(scout, "ran again") == {
        "id": "D2",
        "state": "done",
        "reason": None,
        "note": None,
        "superseded_by": None,
    }
