"""Healthy work raises nothing, a trouble is not cleared before it is over, and none cries all night."""

import re

import pytest

from governance.hook.checks.enforcing import refusal_of
from governance.patrol import transcript_watch
from tests.patrol.night import HOUR, MINUTE
from tests.patrol.test_stalls import ANSWER, HUNG
from tests.patrol.test_symptoms import COMPACTION, RETRY, failure, reply
from tests.runtimes.records import (
    claude_tool,
    claude_typed,
    claude_user,
    codex,
    codex_prompt,
)

STARTED = codex("event_msg", type="task_started")


@pytest.mark.parametrize(
    "calls",
    [
        [("Bash", {"command": "sleep 60 && gh pr checks"}, "pending")],
        [
            ("Bash", {"command": "sleep 30"}, ""),
            ("Bash", {"command": "curl localhost/ready"}, "not yet"),
        ],
        [
            ("browser", {"action": "scroll"}, "ok"),
            ("browser", {"action": "screenshot"}, [{"type": "image"}]),
        ],
    ],
)
def test_waiting_between_looks_is_no_tool_loop(night, desk, calls):
    desk(
        claude_typed("Go."),
        *(record for call in calls * 8 for record in claude_tool(*call)),
    )
    night.passes(0)
    assert night.symptoms() == []


@pytest.mark.parametrize(
    ("result", "is_loop"), [("ok", False), ("Error: refused", True)]
)
def test_a_generic_tool_that_always_says_ok_is_no_loop(night, result, is_loop):
    for number in range(8):
        night.say("agent", f"Saving row {number}.")
        night.say("tool", result)
    night.passes(0)
    assert night.symptoms() == [("scout", "tool_loop")] * is_loop


def test_a_codex_turn_begins_when_it_is_started(world, night):
    world.add_agent("desk", "codex", headless_prompts="automation")
    call = codex(
        "response_item",
        type="function_call",
        name="shell",
        arguments="inbox",
        call_id="1",
    )
    result = codex(
        "response_item", type="function_call_output", output="empty", call_id="1"
    )
    turn = [STARTED, *codex_prompt("Check the inbox."), call, result, *ANSWER["codex"]]
    night.write(codex("session_meta", source="exec"), *turn * 6, agent="desk", ago=HOUR)
    night.write(STARTED, agent="desk")  # it compacts before it writes the prompt
    night.passes(9 * MINUTE)
    assert night.symptoms() == []
    night.passes(MINUTE)
    assert night.symptoms() == [("desk", "stall")]


@pytest.mark.parametrize(
    "end", [claude_user("[Request interrupted by user]"), failure("API Error: 529")]
)
def test_the_retries_of_an_earlier_turn_are_no_error_loop(night, desk, end):
    desk(claude_typed("Go."), *[RETRY] * 10, end, ago=HOUR)
    desk(claude_typed("Try again."), RETRY)
    night.passes(MINUTE)
    assert night.symptoms() == []


def test_runs_that_each_fail_in_a_session_of_their_own_are_one_error_loop(night, desk):
    for number in range(6):
        night.write(
            claude_typed("Check the inbox."), agent="desk", session=f"run{number}"
        )
        night.passes(30)
        night.write(failure("Unknown model"), agent="desk", session=f"run{number}")
        night.passes(30)
        assert len(told := night.messages()) == (number == 2)
        assert all(
            "3 failed turns in a row" in each and "Unknown model" in each
            for each in told
        )
    night.write(
        claude_typed("Check the inbox."), reply(100), agent="desk", session="mended"
    )
    night.passes(MINUTE)
    assert len(night.messages()) == 1 and night.symptoms() == []


@pytest.mark.parametrize(
    "prompt",
    [
        claude_user(
            "<task-notification>done</task-notification>",
            origin={"kind": "task-notification"},
        ),
        claude_user(
            "<command-message>daily</command-message>\n<command-name>/daily</command-name>"
        ),
    ],
)
def test_a_turn_that_no_typed_prompt_began_can_stall(night, desk, prompt):
    desk(claude_typed("Go."), reply(100), ago=HOUR)
    desk(prompt)
    night.passes(9 * MINUTE)
    assert night.symptoms() == []
    night.passes(MINUTE)
    assert night.symptoms() == [("desk", "stall")]


def test_an_overflow_is_not_over_because_the_host_tries_again(night, desk):
    for _ in range(3):
        desk(claude_typed("Go."), COMPACTION)
        night.passes(30)
        desk(failure("Prompt is too long"))
        night.passes(20 * MINUTE, step=10 * MINUTE)
        assert not any("✅" in each for each in night.messages())
    desk(claude_typed("Go."), reply(100))
    night.passes(0)
    assert night.messages() == ["✅ desk: Session main fits its context window again."]


def test_a_stall_that_ends_in_a_failure_is_not_over(night, desk):
    desk(claude_typed("Go."), ago=HOUR)
    night.passes(0)
    night.messages()
    desk(failure("Request timed out"))
    night.passes(MINUTE)
    assert night.messages() == [] and "then failed: Request timed out" in night.detail(
        "stall"
    )


def test_a_dead_process_that_is_only_unlisted_is_not_said_to_run_again(night, listed):
    listed.says("busy")
    night.write(*HUNG["claude-code"], agent="desk")
    listed.kill()
    listed.wait()
    night.passes(30)
    night.messages()
    listed.entry.unlink()
    night.passes(30)
    assert night.messages() == [
        "✅ desk: Session main was stopped or closed, with its turn unfinished."
    ]


def test_a_headless_run_that_ends_while_patrol_looks_has_not_died(
    night, listed, monkeypatch
):
    listed.says("busy")
    night.write(claude_user("Go.", promptSource="sdk"), agent="desk")
    night.passes(0)
    look = transcript_watch.look

    def look_just_before_the_end(*args):
        seen = look(*args)
        if listed.entry.exists():
            night.write(reply(100), agent="desk")
            listed.entry.unlink()
        return seen

    monkeypatch.setattr(transcript_watch, "look", look_just_before_the_end)
    night.passes(0)
    assert night.symptoms() == []


def test_a_burn_that_goes_on_does_not_become_the_habit_within_hours(night, desk):
    for hours in range(8, 2, -1):
        desk(reply(50_000), ago=hours * HOUR)
    told = []
    for _ in range(12):
        desk(*(reply(100_000) for _ in range(8)))
        night.passes(0)
        told += night.messages()
        night.now += HOUR / 2
    assert len(told) == 1 and night.symptoms() == [("desk", "token_burn")]


def test_a_trouble_that_keeps_coming_back_is_told_three_times_and_then_only_if_it_lasts(
    night,
):
    told = []
    for number in range(8):
        night.say("tool", f"Build {number} done.")
        night.passes(0)
        told += night.messages()
        night.passes(10 * MINUTE)
        told += night.messages()
    signs = [re.sub(r"^I\d+ · ", "", text)[0] for text in told]
    assert signs == list("⚠✅" * 3) and "only if it lasts 30 min" in told[4]
    night.passes(30 * MINUTE)
    assert "Stalled" in night.messages()[0]


def test_overflows_in_a_row_are_an_overflow_and_no_fault_of_the_provider(night, desk):
    desk(
        *[claude_typed("Go."), failure("Prompt is too long")] * 3,
        claude_typed("Go."),
        ago=MINUTE,
    )
    night.passes(0)
    assert night.symptoms() == [("desk", "overflow")]


def test_the_refusals_of_a_check_are_no_loop(night, desk):
    refusal = refusal_of([{"id": "L1", "rule": "Never push."}])
    desk(claude_typed("Ship it."))
    for _ in range(8):
        desk(*claude_tool("Bash", {"command": "git push"}, refusal, failed=True))
    night.passes(30)
    assert night.symptoms() == []
