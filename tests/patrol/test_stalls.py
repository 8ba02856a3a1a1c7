import json
import os
import time
from unittest import mock

import psutil
import pytest

from governance.gates import payloads
from governance.gates.services import get_gate_service
from tests.patrol.night import DAY, HOUR, MINUTE, runs, script
from tests.runtimes.records import (
    claude_reply,
    claude_tool,
    claude_typed,
    claude_user,
    claw_message,
    codex,
    codex_prompt,
)

BASH = claude_tool("Bash", {"command": "make"}, "ok")
HUNG = {
    "claude-code": [claude_typed("Build it."), BASH[0]],
    "codex": [codex("event_msg", type="task_started"), *codex_prompt("Build it.")],
    "openclaw": [claw_message("user", "Build it.", owner=True)],
}
ANSWER = {
    "claude-code": [BASH[1], claude_reply("Built.", stop_reason="end_turn")],
    "codex": [
        codex("response_item", type="message", role="assistant", content="Built."),
        codex("event_msg", type="task_complete"),
    ],
    "openclaw": [claw_message("assistant", "Built.", stopReason="stop")],
}


@pytest.mark.parametrize("runtime", HUNG)
def test_a_hung_turn_is_one_alert_and_one_all_clear(world, night, runtime):
    world.add_agent("desk", runtime)
    night.write(*HUNG[runtime], agent="desk")
    night.passes(9.5 * MINUTE)
    assert night.messages() == []
    night.passes(30)
    (alert,) = night.messages()
    assert alert.startswith(
        "I1 · ⚠️ desk: Stalled: session main"
    ) and night.symptoms() == [("desk", "stall")]
    night.passes(10 * MINUTE)
    night.write(*ANSWER[runtime], agent="desk")
    night.passes(30)
    assert night.messages() == [
        "✅ desk: The stall is over: session main is no longer stuck."
    ]
    assert night.symptoms() == []


def test_of_idle_waiting_quiet_parent_and_hung_only_the_last_is_acted_on(world, night):
    """Stall recovery elsewhere killed healthy long turns."""
    body = "import time\nopen(sys.argv[2], 'w').write(json.dumps({'time': %r, 'speaker': 'agent', 'text': 'Back.'}))"
    command = script(world.root / "rotate", body % night.stamp(-10 * MINUTE))
    world.add_agent(
        "scout",
        auto_rotate=True,
        rotate_command=[*command, "{session}", str(world.root / "new.jsonl")],
    )
    for session in ("idle", "waiting", "parent", "hung"):
        night.say("operator", "Go on.", session=session)
    night.say("agent", "Done.", session="idle")
    draft = payloads.draft_request(
        {"channel": "email", "to": "dana@harbor.example", "body": "Hello."}, {}
    )
    get_gate_service(night.open()).propose("scout", draft, "waiting", None)
    night.messages()
    for step in range(5):
        night.say("tool", f"Page {step} read.", session="child", parent="parent")
        night.passes(2.5 * MINUTE)
    assert [arguments[0] for arguments, _ in runs(world.root / "rotate")] == ["hung"]
    assert night.messages() == [], (
        "the command has ended well, but nothing has answered yet"
    )

    (world.root / "new.jsonl").rename(world.logs() / "new.jsonl")
    night.passes(30)
    (message,) = night.messages()
    assert message.startswith(
        "✅ scout: Rotated, and the new session new has answered. It had been: Stalled"
    )
    night.passes(5 * MINUTE)
    assert (
        night.symptoms() == []
        and len(runs(world.root / "rotate")) == 1
        and (world.logs() / "hung.jsonl").exists()
    )


def test_a_machine_that_slept_is_no_stall_but_one_that_stays_hung_after_it_is(night):
    night.say("operator", "Go on.")
    night.passes(MINUTE)
    night.sleep(3 * HOUR)
    night.passes(9 * MINUTE)
    assert night.symptoms() == []
    night.passes(MINUTE)
    assert night.symptoms() == [("scout", "stall")]


def test_old_abandoned_transcripts_are_no_stalls(world, night):
    night.say("operator", "Go on.", ago=9 * HOUR, session="copied-just-now")
    night.say("operator", "Go on.", session="no-time", time=None)
    os.utime(world.logs() / "no-time.jsonl", (night.now - DAY,) * 2)
    night.passes(15 * MINUTE)
    assert night.symptoms() == []


def test_a_local_time_without_its_zone_is_no_stall(night):
    try:
        with mock.patch.dict(os.environ, TZ="EST5"):
            time.tzset()
            night.say(
                "operator",
                "Go on.",
                time=time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(night.now)),
            )
            night.passes(5 * MINUTE)
            assert night.symptoms() == []
            night.passes(6 * MINUTE)
    finally:
        time.tzset()
    assert night.symptoms() == [("scout", "stall")]


def test_nagging_and_resending_do_not_end_a_stall_or_put_it_off(night):
    for _ in range(4):
        night.say("automation", "Summarise the inbox.")
        night.passes(3 * MINUTE)
    assert len(night.messages()) == 1
    night.say("operator", "Are you there?")
    night.passes(MINUTE)
    assert night.symptoms() == [("scout", "stall")] and night.messages() == []


@pytest.mark.parametrize(
    ("runtime", "records"),
    [
        (
            "claude-code",
            [claude_typed("Plan it."), claude_tool("AskUserQuestion", {}, "")[0]],
        ),
        ("claude-code", [claude_typed("Fix it."), claude_tool("Edit", {}, "")[0]]),
        (
            "claude-code",
            [
                *HUNG["claude-code"],
                {"type": "attachment", "attachment": {"type": "hook_deferred_tool"}},
            ],
        ),
        (
            "claude-code",
            [*HUNG["claude-code"], claude_user("[Request interrupted by user]")],
        ),
        (
            "claude-code",
            [
                claude_typed("Fix it."),
                claude_user("<local-command-stdout>Bye!</local-command-stdout>"),
            ],
        ),
        (
            "codex",
            [
                *HUNG["codex"],
                codex(
                    "response_item", type="function_call", arguments="require_escalated"
                ),
            ],
        ),
        ("codex", [*HUNG["codex"], codex("event_msg", type="turn_aborted")]),
        (
            "openclaw",
            [
                *HUNG["openclaw"],
                claw_message("toolResult", "", details={"status": "approval-pending"}),
            ],
        ),
        ("openclaw", [*HUNG["openclaw"], {"type": "reset"}]),
    ],
)
def test_waiting_for_the_operator_or_interrupted_is_no_stall(
    world, night, runtime, records
):
    world.add_agent("desk", runtime)
    night.write(*records, agent="desk", ago=20 * MINUTE)
    night.passes(0)
    assert night.symptoms() == []


@pytest.mark.parametrize(
    ("status", "expected"),
    [("busy", [("desk", "stall")]), ("waiting", []), ("idle", [])],
)
def test_the_hosts_own_word_tells_a_permission_prompt_from_a_hang(
    night, listed, status, expected
):
    listed.says(status)
    night.write(*HUNG["claude-code"], agent="desk", ago=20 * MINUTE)
    night.passes(0)
    assert night.symptoms() == expected


def test_a_dead_process_is_told_at_once_and_a_closed_terminal_not_at_all(night, listed):
    listed.says("busy")
    night.write(*HUNG["claude-code"], agent="desk")
    night.passes(30)
    listed.entry.unlink()
    night.passes(12 * MINUTE)
    assert night.symptoms() == []

    listed.says("busy")
    night.write(claude_typed("Again."), agent="desk")
    night.passes(30)
    listed.kill()
    listed.wait()
    night.passes(30)
    assert f"Process {listed.pid} died in mid-turn" in night.messages()[0]
    night.passes(12 * MINUTE)
    assert night.symptoms() == [("desk", "dead_process")]


def test_a_step_of_the_clock_does_not_make_the_host_look_dead(
    night, listed, monkeypatch
):
    listed.says("busy")
    booted_at = psutil.boot_time()
    monkeypatch.setattr(psutil._psplatform, "boot_time", lambda: booted_at + HOUR)
    night.write(*HUNG["claude-code"], agent="desk")
    night.passes(0)
    assert night.symptoms() == []


def test_a_reused_process_id_does_not_pass_for_the_host(night, listed):
    listed.says("busy", startedAt=(time.time() - HOUR) * 1000)
    night.write(*HUNG["claude-code"], agent="desk")
    night.passes(0)
    assert night.symptoms() == [("desk", "dead_process")]


def test_a_busy_sub_agent_covers_only_its_own_parent_and_an_idle_one_is_reported(
    world, night
):
    world.add_agent("desk", "claude-code")
    for session in ("parent", "other"):
        night.write(
            *HUNG["claude-code"], agent="desk", session=session, ago=20 * MINUTE
        )
    child = {**BASH[0], "isSidechain": True, "sessionId": "parent"}
    night.write(child, agent="desk", session="parent/subagents/agent-1")
    night.passes(0)
    assert "session other " in night.detail("stall") and "parent" not in night.detail(
        "stall"
    )
    night.messages()
    night.passes(30 * MINUTE)
    assert (
        night.symptoms() == [("desk", "idle_subagent"), ("desk", "stall")]
        and night.messages() == []
    )
    assert "The same goes for parent" in night.detail("stall")


def test_a_session_that_was_replaced_by_hand_stops_alerting(night):
    night.say("operator", "Go on.", ago=20 * MINUTE)
    night.passes(MINUTE)
    night.messages()
    night.say("operator", "Go on.", session="second")
    night.say("agent", "Done.", session="second")
    night.passes(15 * MINUTE)
    assert night.messages() == [
        "✅ scout: Work goes on in session second; main is left as it was."
    ]
    assert night.symptoms() == []


def test_ten_agents_that_go_down_together_are_one_message(world, night):
    for number in range(10):
        world.add_agent(f"a{number}")
        night.say(
            "operator", "Go on.", agent=f"a{number}", ago=9 * MINUTE - 12 * number
        )
    for _ in range(8):
        night.passes(30)
        world.deliver_outbox(night.ledger)
    assert len(night.messages()) == 1 and len(night.symptoms()) == 10
    for number in range(10):
        night.say("agent", "Done.", agent=f"a{number}")
        night.passes(0)
    (all_clear,) = night.messages()
    assert all_clear.count("The stall is over") == 10


def test_damaged_records_blind_no_other_session(world, night):
    (world.logs() / "junk.jsonl").write_bytes(
        b'\xff\x00{"a\n[1]\n{"speaker": 3}\n{"time": 1e999, "speaker": "tool", "text": ""}\n'
    )
    (world.logs() / "saved.jsonl").write_bytes(
        b"\xef\xbb\xbf"
        + json.dumps(
            {"Time": night.stamp(HOUR), "Speaker": "Operator", "Text": "Go."}
        ).encode()
        + b"\r\n"
    )
    night.passes(0)
    assert "session saved " in night.detail("stall")


def test_a_parent_that_has_yielded_can_stall_on_its_sub_agents_result(world, night):
    world.add_agent("desk", "openclaw")
    yielded = claw_message("toolResult", "", details={"status": "yielded"})
    night.write(*HUNG["openclaw"], yielded, agent="desk", ago=HOUR)
    night.write(
        claw_message("user", "It is done.", provenance={"kind": "inter_session"}),
        agent="desk",
    )
    night.passes(9 * MINUTE)
    assert night.symptoms() == []
    night.passes(MINUTE)
    assert night.symptoms() == [("desk", "stall")]
