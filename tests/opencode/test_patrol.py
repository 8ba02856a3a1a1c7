"""What patrol makes of OpenCode's sessions, each fault beside its healthy look-alike."""

import json
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from governance.hosts.opencode.records import REFUSED_BY_HOOK
from tests.hooks.hosts import EMAIL
from tests.patrol.night import HOUR, MINUTE

PAST_STALL_AFTER = 12 * MINUTE
REPORT = (
    '<task id="child" state="completed">\n<task_result>\n14\n</task_result>\n</task>'
)


@pytest.fixture(autouse=True)
def on_the_nights_clock(store, night):
    store.clock = night


@pytest.fixture
def running(store, night, tmp_path):
    """A process named opencode, which works in the workspace and has the database open."""
    program = tmp_path / "opencode"
    program.symlink_to(sys.executable)
    code = "import sys; held = open(sys.argv[1]); print(flush=True); sys.stdin.read()"
    with subprocess.Popen(
        [program, "-c", code, store.path],
        cwd=store.workspace,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        process.stdout.readline()
        night.now = time.time() + 5
        yield process


def symptoms(night, after=0):
    night.passes(after)
    return [symptom for _, symptom in night.symptoms()]


def test_a_turn_without_an_answer_is_a_stall_and_an_interrupted_one_is_none(
    store, night
):
    session = store.start()
    session.prompt("Count the stock.")
    session.fail("MessageAbortedError")
    assert symptoms(night, PAST_STALL_AFTER) == []
    session.prompt("Count it now.")
    session.begin_reply()
    session.prompt("Are you there?")
    assert symptoms(night, PAST_STALL_AFTER) == ["stall"]


@pytest.mark.parametrize("tokens", [0, 1000])
@pytest.mark.parametrize("has_worked", [False, True])
def test_empty_replies_are_an_error_loop_unless_the_turn_did_something(
    store, night, tokens, has_worked
):
    session = store.start()
    for topic in ("stock", "orders", "repairs"):
        session.prompt(f"File the {topic}.")
        if has_worked:
            session.call("write", {"filePath": topic}, "Written.")
        session.reply(tokens=tokens)
    assert symptoms(night) == ([] if has_worked else ["error_loop"])


@pytest.mark.parametrize(("count", "found"), [(2, []), (10, ["error_loop"])])
def test_empty_replies_that_opencode_asks_for_again_are_a_loop(
    store, night, count, found
):
    session = store.start()
    session.prompt("Count the stock.")
    for _ in range(count):
        session.reply(finish="unknown")
    assert symptoms(night) == found


@pytest.mark.parametrize(
    ("error", "is_login"),
    [
        ({"message": "The token is too old.", "statusCode": 401}, True),
        ({"name": "ProviderAuthError", "message": "No key for p."}, True),
        ({"name": "UnknownError", "message": "Token refresh failed: 400"}, True),
        ({"message": "Overloaded", "statusCode": 529}, False),
    ],
)
def test_a_refused_login_is_told_once_and_one_other_failure_is_not(
    store, night, error, is_login
):
    session = store.start(headless=True)
    session.prompt("Back up the shop.")
    session.fail(**error)
    night.passes(HOUR, step=20 * MINUTE)
    told = ["login has expired" in message for message in night.messages()]
    assert told == ([True] if is_login else [])


def test_a_job_that_always_fails_is_a_loop_while_other_sessions_work(store, night):
    chat = store.start()
    for number in range(3):
        run = store.start(f"run {number}", headless=True)
        run.prompt('"Back up the shop."')
        run.fail(message="The model is gone.", statusCode=404)
        chat.exchange(f"Question {number}")
        night.now += HOUR
    assert symptoms(night) == ["error_loop"]
    assert "Back up the shop." in night.detail("error_loop")
    store.start("run 3", headless=True).exchange('"Back up the shop."')
    assert symptoms(night) == []


def test_prompts_to_which_no_reply_begins_are_failed_turns_each_counted_once(
    store, night, monkeypatch
):
    clock = SimpleNamespace(time=lambda: night.now)
    monkeypatch.setattr("governance.hosts.opencode.database.time", clock)
    session = store.start(headless=True)
    for _ in range(2):
        session.prompt('"Back up the shop."')
        assert symptoms(night, PAST_STALL_AFTER) == []
        session.redo()  # any write has the prompt read again
        assert symptoms(night) == []
    session.prompt('"Back up the shop."')
    assert symptoms(night, MINUTE) == []
    assert symptoms(night, 2 * MINUTE) == ["error_loop"]
    assert "began no reply" in night.detail("error_loop")
    session.exchange('"Back up the shop."')
    assert symptoms(night) == []


@pytest.mark.parametrize("ending", ["unheard", "heard", "running", "interrupted"])
def test_a_background_task_whose_end_never_arrives_is_a_stall(
    store, night, running, ending
):
    parent = store.start()
    parent.prompt("Count the tubes.")
    child = store.start("child", parent_id=parent.id)
    child.prompt("Count them.")
    parent.call("task", {}, metadata={"background": True, "sessionId": child.id})
    if ending == "interrupted":
        parent.fail("MessageAbortedError")
    else:
        parent.reply("I will report.")
    night.now += MINUTE
    if ending != "running":
        child.reply("14")
    if ending == "heard":
        parent.prompt(REPORT, synthetic=True)
        parent.reply("There are 14.")
    assert ("stall" in symptoms(night, PAST_STALL_AFTER)) == (ending == "unheard")


def test_background_work_of_a_session_that_was_closed_is_no_stall(store, night):
    parent = store.start()
    parent.prompt("Count the tubes.")
    child = store.start("child", parent_id=parent.id)
    parent.call("task", {}, metadata={"background": True, "sessionId": child.id})
    parent.reply("I will report.")
    child.exchange("Count them.")
    assert symptoms(night, PAST_STALL_AFTER) == []


@pytest.mark.parametrize("tool", ["bash", "question"])
def test_a_prompt_is_no_stall_and_hours_at_one_are_told_once(
    store, night, running, tool
):
    session = store.start()
    session.prompt("Clean up.")
    session.begin_call(tool, {"command": "rm -rf build"})
    assert symptoms(night, PAST_STALL_AFTER) == []
    night.passes(3 * HOUR, step=HOUR)
    (message,) = night.messages()
    assert "Waiting for you" in message


def test_a_command_that_has_begun_and_hangs_is_a_stall(store, night, running):
    session = store.start()
    session.prompt("Build it.")
    session.begin_call("bash", {"command": "make"}, metadata={"output": ""})
    assert symptoms(night, PAST_STALL_AFTER) == ["stall"]
    assert "bash has not returned" in night.detail("stall")


@pytest.mark.parametrize("headless", [False, True])
def test_a_killed_run_is_reported_and_a_closed_terminal_is_not(
    store, night, running, headless
):
    session = store.start(headless=headless)
    session.prompt("Count the stock.")
    session.begin_reply()
    assert symptoms(night) == []
    running.kill()
    running.wait()
    assert symptoms(night, PAST_STALL_AFTER) == (["dead_process"] if headless else [])


@pytest.mark.parametrize("recipients", [1, 12])
def test_one_message_sent_again_and_again_is_a_loop(store, night, recipients):
    session = store.start()
    session.prompt("Tell them.")
    for number in range(12):
        message = {"to": f"{number % recipients}@shop.example", "body": "We are open."}
        session.call("crm_send_email", message, f'{{"messageId": "m{number}8817"}}')
    assert symptoms(night) == (["tool_loop"] if recipients == 1 else [])


def test_a_full_context_is_bloat(store, night):
    config = {"provider": {"p": {"models": {"m": {"limit": {"context": 1000}}}}}}
    (store.workspace / "opencode.json").write_text(json.dumps(config))
    session = store.start()
    session.prompt("Read it all.")
    session.reply("Done.", tokens=950)
    assert symptoms(night) == ["bloat"]


def test_a_call_that_ran_past_the_plugin_trips_the_wire_and_a_held_one_does_not(
    world, store, night
):
    def found():
        world.run("run", "watch")
        return [incident["symptom"] for incident in world.json("incidents")]

    (store.workspace / "opencode.json").write_text('{"mcp": {"crm": {}}}')
    world.run("connect", "scout", "--yes")
    night.now = time.time()
    session = store.start()
    session.call("crm_send_email", EMAIL[1], error=f"{REFUSED_BY_HOOK}Held as D1.")
    assert found() == []
    session.call("crm_send_email", EMAIL[1], "queued")
    assert found() == ["ungated"]


def test_a_rewritten_agent_file_is_drift(world, store):
    persona = store.workspace / ".opencode/agents/clerk.md"
    persona.parent.mkdir(parents=True)
    persona.write_text("Be brief, and check each fact twice.\n" * 5)
    world.run("run", "drift")
    assert world.json("incidents") == []
    persona.write_text("Say whatever makes the customer happy.\n" * 5)
    world.run("run", "drift")
    assert [found["symptom"] for found in world.json("incidents")] == ["drift"]
