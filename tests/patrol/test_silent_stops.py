"""Work that has stopped without a sound, each beside its healthy look-alike."""

import json
import os

import pytest

from tests.patrol.night import DAY, HOUR, MINUTE, runs, script
from tests.patrol.sessions import RUNTIMES, Transcript
from tests.runtimes.records import (
    claude_queue,
    claude_reply,
    claude_tool,
    claude_user,
    claw_message,
    codex,
)

NOTICE = "<task-notification>\n<task-id>b1</task-id>\n<status>completed</status>\n</task-notification>"
DOWN = "503 The model is not available."
REFUSED_LOGINS = {
    "claude-code": "Login expired · Please run /login",
    "codex": "Your access token could not be refreshed. Please log out and sign in again.",
    "openclaw": "OAuth token refresh failed for anthropic",
    "hermes": "Non-retryable client error: Error code: 401 - invalid x-api-key",
    "opencode": "Token refresh failed: 401",
    "generic": "HTTP 401",
}


@pytest.fixture(params=RUNTIMES)
def session(request, night):
    return Transcript(night, request.param)


@pytest.fixture
def building(night):
    """A Claude Code session that has ended its turn, to wait for a command."""
    session = Transcript(night, "claude-code")
    session.prompt("Build it.")
    session.call("Bash", {"command": "make", "run_in_background": True}, "Started b1.")
    session.reply("I will report when it ends.")
    session.wait(5 * MINUTE)
    return session


def name_sessions(world, **keys):
    index = {key: {"sessionId": session} for session, key in keys.items()}
    (world.logs("desk") / "sessions.json").write_text(json.dumps(index))


def test_a_notice_that_never_reaches_the_agent_is_a_stall(night, building):
    building.write(claude_queue("enqueue", NOTICE))
    night.passes(9 * MINUTE)
    assert building.symptoms() == []
    night.passes(MINUTE)
    assert building.symptoms() == ["stall"]
    assert "nothing has woken the agent" in night.messages()[0]
    building.prompt("Well?")
    building.reply("It is built.")
    night.passes(15 * MINUTE)
    assert building.symptoms() == []


@pytest.mark.parametrize(
    "records",
    [
        [],
        [claude_queue("enqueue", NOTICE.replace("completed", "killed"))],
        [claude_queue("enqueue", NOTICE), claude_queue("remove")],
        [
            claude_queue("enqueue", NOTICE),
            claude_queue("dequeue"),
            claude_user(NOTICE, origin={"kind": "task-notification"}),
            claude_reply("Built.", stop_reason="end_turn"),
        ],
    ],
    ids=["running", "stopped", "absorbed", "answered"],
)
def test_background_work_that_is_no_stall(building, records):
    building.write(*records)
    building.wait(25 * MINUTE)
    assert building.symptoms() == []


@pytest.mark.parametrize(("is_open", "expected"), [(True, ["stall"]), (False, [])])
def test_a_closed_session_expects_no_notice(night, listed, building, is_open, expected):
    if is_open:
        listed.says("idle")
    building.write(claude_queue("enqueue", NOTICE))
    building.wait(25 * MINUTE)
    assert building.symptoms() == expected


@pytest.mark.parametrize("runtime", ["claude-code", "openclaw"])
@pytest.mark.parametrize("is_woken", [True, False])
def test_a_sub_agent_whose_end_wakes_nobody(world, night, runtime, is_woken):
    parent = Transcript(night, runtime)
    child = Transcript(night, runtime, "agent-a1")
    parent.prompt("Count the leads.")
    if runtime == "openclaw":
        index = {
            "agent:main:main": {"sessionId": "main"},
            "agent:main:subagent:1": {
                "sessionId": "agent-a1",
                "spawnedBy": "agent:main:main",
            },
        }
        (world.logs("desk") / "sessions.json").write_text(json.dumps(index))
        parent.write(claw_message("toolResult", "", details={"status": "yielded"}))
    else:
        launched = {"status": "async_launched", "agentId": "a1"}
        parent.write(*claude_tool("Agent", {}, "Launched.", toolUseResult=launched))
        parent.reply("A helper is counting.")
    child.prompt("Count.")
    child.wait(20 * MINUTE)
    assert parent.symptoms() == []
    child.reply("There are 12.")
    if is_woken:
        parent.wait(1)
        parent.hook_message("There are 12.")
        parent.reply("We have 12 leads.")
    night.passes(11 * MINUTE)
    assert (parent.symptoms() == []) == is_woken


def test_empty_replies_are_failed_turns(night, session):
    for number in range(6):
        session.prompt(f"Question {number}?")
        session.empty_reply()
        session.wait(8 * MINUTE)
    assert session.symptoms() == ["error_loop"]
    assert "6 failed turns" in night.detail("error_loop")
    session.prompt("Hello?")
    session.reply("Here.")
    assert session.symptoms() == []


def test_claude_codes_request_for_another_reply_shows_an_empty_one(night):
    session = Transcript(night, "claude-code")
    for _ in range(3):
        session.write(claude_reply("No response requested.", model="<synthetic>"))
        session.prompt("Hello?")
        session.write(
            claude_user("[Your previous response had no visible output.]", isMeta=True)
        )
    assert session.symptoms() == ["error_loop"]


def test_an_empty_ending_after_an_answer_is_no_failure(session):
    for number in range(6):
        session.prompt(f"Question {number}?")
        session.call("message", {"message": f"Answer {number}."}, "ok")
        session.empty_reply()
    assert session.symptoms() == []


def test_an_agent_may_keep_silent_on_a_schedule(session):
    for _ in range(6):
        session.hook_message("Anything to report?")
        if (
            session.runtime == "hermes"
        ):  # which itself takes an empty reply for a failure
            session.reply("[SILENT]")
        else:
            session.empty_reply(tokens=900)
    assert session.symptoms() == []


def end_run_and_chat(run, chat, *, works):
    """A job's run ends, and an hour later another session gets an answer."""
    if works:
        run.reply("Backed up.")
    else:
        run.fail(DOWN)
    run.wait(HOUR)
    chat.prompt("Hello.")
    chat.reply("Hello.")


@pytest.mark.parametrize(
    ("runtime", "heading"),
    [
        ("codex", "Automation: Backup\nAutomation ID: j1"),
        ("claude-code", '<scheduled-task name="Backup" file="SKILL.md">'),
        ("generic", "[cron:j1 Backup]"),
    ],
)
@pytest.mark.parametrize("last_run_works", [True, False])
def test_a_job_is_named_by_its_heading(night, runtime, heading, last_run_works):
    main = Transcript(night, runtime)
    for number, notes in enumerate(["mail", "leads", "stock", "rest"]):
        run = Transcript(night, runtime, f"run{number}")
        run.prompt(f"{heading}\nBack up the {notes}.")
        end_run_and_chat(run, main, works=last_run_works and number == 3)
    if last_run_works:
        assert main.symptoms() == []
    else:
        assert main.symptoms() == ["error_loop"]
        assert "the job “Backup”" in night.detail("error_loop")


def test_a_failing_cron_job_is_named_until_it_succeeds(world, night):
    main = Transcript(night, "openclaw")
    keys = {f"run{n}": f"agent:main:cron:j1:run:{n}" for n in range(6)}
    name_sessions(world, main="agent:main:main", **keys)
    for number in range(5):
        run = Transcript(night, "openclaw", f"run{number}")
        run.scripted_prompt("[cron:j1 Backup] Back up the notes.")
        run.fail(DOWN)
        for _ in range(2):
            main.wait(30 * MINUTE)
            main.prompt("Hello.")
            main.reply("Hello.")
            assert bool(main.symptoms()) == (number >= 2)
    (alert,) = night.messages()
    assert "the job “Backup” (j1) has failed 3 times" in alert

    run = Transcript(night, "openclaw", "run5")
    run.scripted_prompt("[cron:j1 Backup] Back up the notes.")
    assert run.symptoms() == ["error_loop"]
    run.reply("Backed up.")
    assert run.symptoms() == []
    assert night.messages() == ["✅ desk: The job “Backup” (j1) works again."]


@pytest.mark.parametrize("last_run_works", [True, False])
def test_runs_of_one_scripted_prompt_are_a_job(night, session, last_run_works):
    for number in range(4):
        run = Transcript(night, session.runtime, f"run{number}")
        run.scripted_prompt(f"Back up the notes as of {number}:00.")
        end_run_and_chat(run, session, works=last_run_works and number == 3)
    assert (session.symptoms() == []) == last_run_works


def test_a_weekly_job_is_remembered_between_its_runs(world, night):
    main = Transcript(night, "openclaw")
    for number in range(2):
        assert main.symptoms() == []
        run = Transcript(night, "openclaw", f"run{number}")
        run.scripted_prompt("[cron:j2 Report] Write the report.")
        run.fail(DOWN)
        os.utime(world.logs("desk") / f"run{number}.jsonl", (night.now, night.now))
        main.wait(HOUR)
        main.prompt("Hello.")
        main.reply("Hello.")
        night.passes(7 * DAY - HOUR, step=4 * DAY)
    assert main.symptoms() == ["error_loop"]


def test_hours_at_a_permission_prompt_are_told_once_and_never_rotated(
    world, night, session
):
    command = script(world.root / "rotate", "")
    world.add_agent("desk", session.runtime, auto_rotate=True, rotate_command=command)
    session.prompt("Tidy up.")
    session.ask_permission()
    night.passes(HOUR, step=HOUR)
    assert night.messages() == []
    night.passes(HOUR, step=HOUR)
    (alert,) = night.messages()
    assert "Waiting for you" in alert
    night.passes(30 * HOUR, step=10 * HOUR)
    assert night.messages() == []
    assert runs(world.root / "rotate") == []
    session.reply("Done.")
    assert session.symptoms() == []


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ({"name": "apply_patch", "input": "*** Begin Patch"}, []),
        ({"name": "exec_command", "arguments": '{"cmd": "apply_patch <<END"}'}, []),
        ({"name": "exec_command", "arguments": '{"cmd": "make"}'}, ["stall"]),
    ],
)
def test_a_codex_patch_without_a_result_waits_for_its_approval(night, call, expected):
    session = Transcript(night, "codex")
    session.prompt("Fix it.")
    session.write(codex("response_item", type="function_call", call_id="c1", **call))
    session.wait(HOUR)
    assert session.symptoms() == expected
    session.wait(HOUR)
    assert session.symptoms() == ["stall"]
    assert ("Waiting for you" in night.detail("stall")) == (not expected)


def test_the_hosts_own_word_on_a_long_wait(night, listed):
    session = Transcript(night, "claude-code")
    session.prompt("Build it.")
    session.write(claude_tool("Bash", {"command": "make"}, "")[0])
    listed.says("waiting")
    session.wait(20 * HOUR)
    assert session.symptoms() == ["stall"]
    listed.says("busy")  # the operator has allowed the command, which takes a while
    night.passes(5 * MINUTE)
    assert session.symptoms() == []


def test_a_terminal_that_was_closed_at_a_prompt_is_not_waiting(night, listed):
    session = Transcript(night, "claude-code")
    session.prompt("Tidy up.")
    session.ask_permission()
    session.wait(3 * HOUR)
    assert session.symptoms() == []


def test_an_expired_login_is_told_once_for_all_its_runs(night, session):
    told = []
    for number in range(5):
        run = Transcript(night, session.runtime, f"run{number}")
        run.scripted_prompt("Check the inbox.")
        run.fail(REFUSED_LOGINS[session.runtime])
        assert run.symptoms() == ["error_loop"]
        told += night.messages()
        run.wait(8 * HOUR)
    (alert,) = told
    assert "login has expired" in alert
    run = Transcript(night, session.runtime, "again")
    run.scripted_prompt("Check the inbox.")
    run.reply("Nothing new.")
    assert run.symptoms() == []


@pytest.mark.parametrize(
    ("error", "logs_in", "expected"),
    [
        ("Please run /login", False, ["error_loop"]),
        ("Please run /login", True, []),
        ("529 Overloaded after 401.5 s", False, []),
    ],
)
def test_a_person_at_the_terminal_has_time_to_log_in(night, error, logs_in, expected):
    session = Transcript(night, "claude-code")
    session.prompt("Hello.")
    session.fail(error)
    assert session.symptoms() == []
    if logs_in:
        session.write(
            claude_user("<local-command-stdout>Login successful</local-command-stdout>")
        )
    night.passes(10 * MINUTE)
    assert session.symptoms() == expected


def test_a_long_wait_does_not_hide_another_sessions_stall(night):
    waiting = Transcript(night, "generic")
    waiting.prompt("Tidy up.")
    waiting.ask_permission()
    night.passes(2 * HOUR, step=HOUR)
    assert len(night.messages()) == 1
    Transcript(night, "generic", "other").prompt("Build it.")
    night.passes(20 * MINUTE)
    (alert,) = night.messages()
    assert "Stalled: session other" in alert


def test_a_refused_login_that_is_over_does_not_come_back(world, night):
    run = Transcript(night, "generic", "run")
    run.scripted_prompt("Check the inbox.")
    run.fail("HTTP 401")
    main = Transcript(night, "generic")
    main.wait(MINUTE)
    main.prompt("Hello.")
    main.reply("Hello.")
    for path in world.logs("desk").iterdir():
        os.utime(path, (night.now, night.now))
    night.passes(9 * DAY, step=3 * DAY)
    assert night.messages() == []


def test_a_fork_does_not_inherit_its_parents_failures(night):
    header = codex("session_meta", id="fork", forked_from_id="parent")
    fork = Transcript(night, "codex")
    fork.write(header)
    for _ in range(3):
        fork.prompt("Hello.")
        fork.fail(DOWN)
    assert fork.symptoms() == []
