"""What patrol makes of Hermes's rows, its log and our plugin's notes."""

import os
import subprocess
import sys
import time
from datetime import datetime

import pytest

from governance.hosts import registry
from governance.hosts.hermes.plugin import notes
from tests.hooks.hosts import EMAIL

REFUSED = "Non-retryable client error: Error code: 400 - the model is gone"
NO_LOGIN = "No Codex credentials stored. Run `hermes model` to re-authenticate."
BACKUP = {"id": "j1", "name": "Backup"}


def symptoms(world):
    world.run("run", "watch")
    return {found["symptom"]: found["detail"] for found in world.json("incidents")}


def state(world):
    world.run("run", "watch")
    return world.json("status")["agents"][0]["state"]


def test_a_turn_without_an_answer_is_a_stall_and_a_delivered_report_is_none(
    world, hermes
):
    hermes.start()
    hermes.exchange("Hello.")
    hermes.write("user", "[Cron delivery: daily]\nAll is well.")
    assert symptoms(world) == {}
    hermes.write("user", "Count the stock.")
    assert list(symptoms(world)) == ["stall"]


@pytest.mark.parametrize("hours_ahead", [0, -7, 5.5])
def test_failures_are_read_from_the_log_in_any_time_zone(world, hermes, hours_ahead):
    ahead = hours_ahead * 3600
    session = (
        f"{datetime.fromtimestamp(hermes.now + ahead).astimezone():%Y%m%d_%H%M%S}_ab"
    )
    hermes.start(session)
    for number in range(3):
        hermes.write("user", f"Question {number}", session)
        hermes.log("ERROR", REFUSED, session, ahead)
    assert "the model is gone" in symptoms(world)["error_loop"]
    hermes.exchange("Again.", session)
    assert symptoms(world) == {}


def test_a_failed_review_after_a_turn_is_no_failure(world, hermes):
    hermes.start()
    for number in range(3):
        hermes.exchange(f"Question {number}")
        hermes.log("ERROR", REFUSED)
    assert (symptoms(world), state(world)) == ({}, "idle")


def test_empty_replies_are_an_error_loop(world, hermes):
    hermes.start()
    for number in range(3):
        hermes.write("user", f"Question {number}")
        hermes.write("assistant", "(empty)")
        hermes.log("INFO", "Turn ended: reason=empty_response_exhausted")
    assert list(symptoms(world)) == ["error_loop"]


@pytest.mark.parametrize("ending", ["works", "paused", "removed"])
def test_a_job_that_fails_without_a_session_is_named(world, hermes, ending):
    hermes.schedule(BACKUP)
    hermes.start()
    for _ in range(3):
        assert symptoms(world) == {}
        hermes.end_run("j1", "Script exited with code 1")
        hermes.exchange("Hello.")
    assert "the job Backup has failed 3 times" in symptoms(world)["error_loop"]
    match ending:
        case "works":
            hermes.end_run("j1")
        case "paused":
            hermes.schedule(BACKUP | {"enabled": False})
        case "removed":
            hermes.schedule()
    assert symptoms(world) == {}


def test_a_failed_run_with_a_session_counts_once(world, hermes):
    hermes.schedule(BACKUP)
    for number in range(3):
        assert symptoms(world) == {}
        session = f"cron_j1_20260101_00000{number}"
        hermes.start(session, "cron")
        hermes.write("user", "Back up.", session)
        hermes.log("ERROR", REFUSED, session)
        hermes.end_run("j1", "RuntimeError: HTTP 400")
    assert "the job Backup has failed 3 times" in symptoms(world)["error_loop"]


def test_a_job_that_finds_no_login_is_told_at_once(world, hermes):
    hermes.schedule(BACKUP)
    hermes.end_run("j1", f"RuntimeError: {NO_LOGIN}")
    assert "login has expired" in symptoms(world)["error_loop"]


@pytest.mark.parametrize("has_fallback", [False, True])
def test_a_gateway_that_finds_no_login(world, hermes, has_fallback):
    failure = f"Primary provider auth failed: {NO_LOGIN} — trying fallback"
    hermes.log("WARNING", failure, logger="gateway.run")
    if has_fallback:
        hermes.log("INFO", "Fallback provider resolved: p", logger="gateway.run")
    assert ("login has expired" in str(symptoms(world))) != has_fallback
    hermes.log("INFO", "API call #1: model=m provider=p in=9 out=5 total=14 ")
    assert symptoms(world) == {}


@pytest.mark.parametrize(("step", "expected"), [(0, ["tool_loop"]), (1, [])])
def test_hermess_own_warning_does_not_hide_a_loop(world, hermes, step, expected):
    hermes.now = time.time() - 100
    hermes.start()
    hermes.write("user", "Find it.")
    for count in range(6):
        warning = f"[Tool loop warning: idempotent_no_progress_warning; count={count}; {count} times.]"
        result = f'{{"total_count": {step * count}}}\n\n{warning}'
        hermes.call("search_files", {"pattern": "x"}, result)
    assert list(symptoms(world)) == expected


@pytest.mark.parametrize(
    ("delivery", "expected"), [("pending", ["stall"]), ("delivered", [])]
)
def test_a_sub_agents_result_that_is_never_delivered(world, hermes, delivery, expected):
    hermes.start_chat("7")
    hermes.exchange("Count the leads.")
    hermes.execute(
        "CREATE TABLE async_delegations (parent_session_id, delegation_id, completed_at, delivery_state)"
    )
    hermes.execute(
        "INSERT INTO async_delegations VALUES ('main', 'd1', ?, ?)",
        hermes.now + 60,
        delivery,
    )
    assert list(symptoms(world)) == expected
    hermes.execute("UPDATE async_delegations SET delivery_state = 'delivered'")
    assert symptoms(world) == {}


@pytest.mark.parametrize(
    "course", ["unheard", "heard", "awaited", "running", "unlisted", "server"]
)
def test_a_background_command_whose_end_is_never_told(world, hermes, course):
    hermes.start_chat("7")
    hermes.write("user", "Build it.")
    started = {"session_id": "proc_1", "notify_on_complete": course != "server"}
    if course == "unlisted":  # another Hermes has overwritten the list
        started["pid"] = os.getpid()
    hermes.call("terminal", {"command": "make", "background": True}, started)
    if course == "awaited":
        hermes.call("process", {"action": "wait", "session_id": "proc_1"}, "exited")
    hermes.write("assistant", "It is under way.")
    listing = hermes.home / "processes.json"
    listing.write_text('[{"session_id": "proc_1"}]')
    assert symptoms(world) == {}

    if course != "running":
        listing.write_text("[]")
    os.utime(listing, (hermes.now + 1, hermes.now + 1))
    if course == "heard":
        hermes.exchange("[IMPORTANT: Background process proc_1 completed.]")
    assert ("stall" in symptoms(world)) == (course == "unheard")


def test_hours_at_a_permission_prompt_are_told(world, hermes):
    hermes.now = time.time() - 3 * 3600
    hermes.start()
    hermes.write("user", "Clean up.")
    hermes.call("terminal", {"command": "rm -rf build"})
    notes.write(hermes.home, "main", "waiting")
    assert "Waiting for you" in symptoms(world)["stall"]


def test_a_full_context_is_bloat(world, hermes):
    hermes.append(
        "context_length_cache.yaml", "context_lengths: {m@http://model: 1000}"
    )
    hermes.start(model="m")
    hermes.write("user", "Read it all.")
    hermes.log(
        "INFO", "API call #1: model=m provider=p in=950 out=5 total=955 latency=1s"
    )
    hermes.write("assistant", "Done.")
    assert "950 of 1,000 tokens" in symptoms(world)["bloat"]


def test_a_question_or_a_permission_prompt_is_waiting(world, hermes):
    hermes.now = time.time() - 1200
    hermes.start()
    hermes.write("user", "Clean up.")
    hermes.call("clarify", {"question": "Which folder?"})
    assert (state(world), symptoms(world)) == ("waiting", {})
    hermes.write("user", "The build folder.")
    hermes.call("terminal", {"command": "rm -rf build"})
    notes.write(hermes.home, "main", "waiting")
    assert (state(world), symptoms(world)) == ("waiting", {})


def test_a_process_that_died_in_mid_turn_is_noticed(world, hermes):
    hermes.now = time.time() - 60
    hermes.start()
    hermes.write("user", "Count the stock.")
    code = f"import {notes.__name__} as n, pathlib; n.write(pathlib.Path({str(hermes.home)!r}), 'main', 'working')"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert list(symptoms(world)) == ["dead_process"]


def test_a_call_that_ran_past_the_plugin_trips_the_wire_and_a_held_one_does_not(
    world, hermes
):
    world.run("connect", "scout", "--yes")
    hermes.now = time.time()
    hermes.start()
    hermes.call(*EMAIL, {"error": "Countersign · held as D1."})
    assert symptoms(world) == {}
    hermes.call(
        "tool_call", {"name": EMAIL[0], "arguments": EMAIL[1]}, {"result": "ok"}
    )
    assert list(symptoms(world)) == ["ungated"]


def test_its_persona_memories_and_skills_are_watched(world, hermes):
    files = {
        "SOUL.md": "persona",
        "memories/USER.md": "memory",
        "skills/mail/send/SKILL.md": "skill",
    }
    for name in files:
        (hermes.home / name).parent.mkdir(parents=True, exist_ok=True)
        (hermes.home / name).write_text("Be brief.\n")
    listed = registry.own_files(world.open().fleet.agents["scout"])
    assert {str(path.relative_to(hermes.home)): role for role, path in listed} == files
