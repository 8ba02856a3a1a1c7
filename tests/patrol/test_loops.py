"""Loops that differ in an id, polls that bring nothing, and replies that go round, each beside healthy work."""

import hashlib
import json
import uuid

import pytest

from tests.patrol.night import MINUTE
from tests.patrol.sessions import RUNTIMES, Transcript
from tests.runtimes.records import claw_message

LOOP = ["tool_loop"]
TEXT = {"action": "send", "to": "dana", "message": "Your order has shipped."}
SCRIPT = {"command": "./step.sh"}
POLLS = {
    "claude-code": "TaskOutput",
    "codex": "write_stdin",
    "openclaw": "process",
    "hermes": "process",
    "opencode": "pty_wait",  # only plugins give it one
    "generic": "poll_job",
}


def fresh(number):
    return str(uuid.UUID(hashlib.md5(str(number).encode()).hexdigest()))


@pytest.fixture(params=RUNTIMES)
def session(request, night):
    transcript = Transcript(night, request.param)
    transcript.prompt("Go.")
    return transcript


@pytest.fixture
def claw(night):
    transcript = Transcript(night, "openclaw")
    transcript.prompt("Go.")
    return transcript


def test_receipts_that_differ_in_an_id_are_a_loop(session):
    for number in range(12):
        session.call(
            "message", TEXT, json.dumps({"ok": True, "messageId": 40 + number})
        )
    assert session.symptoms() == LOOP


def test_one_text_to_many_recipients_is_no_loop(session):
    for number in range(12):
        receipt = json.dumps({"messageId": number})
        session.call("message", TEXT | {"to": fresh(number)}, receipt)
    assert session.symptoms() == []


@pytest.mark.parametrize(
    "step",
    [
        lambda n: ("message", TEXT | {"idempotencyKey": fresh(n)}, "ok"),
        lambda n: ("message", TEXT | {"requestId": n}, "ok"),
        lambda n: ("message", TEXT | {"stamp": fresh(n)}, "ok"),
        lambda n: ("message", TEXT, f"Delivered as number {n}."),
        lambda n: ("slack__post", {"text": "Hi", "client_msg_id": f"c{n}"}, "ok"),
        lambda n: ("exec", {"command": f"curl -H 'Idempotency-Key: k{n}' x"}, "ok"),
        lambda n: ("exec", SCRIPT | {"description": f"Try {n}"}, "ok"),
        lambda n: ("exec", SCRIPT, f"queued as {fresh(n)}"),
        lambda n: ("exec", SCRIPT, f"queued as {fresh(n).replace('-', '')}"),
        lambda n: ("exec", SCRIPT, f'{{"ts": "1712345678.{n:06}"}}'),
        lambda n: ("exec", SCRIPT, f"job_id={n}"),
        lambda n: ("exec", SCRIPT, f"Opened ticket #{n}"),
        lambda n: ("exec", SCRIPT, f"3 passed in 0.{n}s"),
        lambda n: ("read", {"path": "ab"[n % 2]}, f"id: {n}"),
        lambda n: ("read", {"path": "abc"[n % 3]}, "same"),
    ],
)
def test_other_names_and_shapes_of_ids(claw, step):
    for number in range(15):
        claw.call(*step(number))
    assert claw.symptoms() == LOOP


@pytest.mark.parametrize(
    "step",
    [
        lambda n: ("exec", SCRIPT, f"{120_000 - n} rows left"),
        lambda n: ("exec", SCRIPT, json.dumps({"id": fresh(n), "remaining": 15 - n})),
        lambda n: ("exec", SCRIPT, f"ETA 1m{59 - n}s"),
        lambda n: ("exec", SCRIPT, f"Converted photo{n}.png"),
        lambda n: ("exec", {"command": "queue pop"}, f"id: {n}"),
        lambda n: ("crm__delete", {"id": fresh(n)}, "ok"),
        lambda n: ("approve", {"requestId": fresh(n)}, "ok"),
        lambda n: ("send_message", {"chatId": 1000 + n, "text": "Hi"}, "ok"),
        lambda n: ("add_comment", {"id": n, "body": "Fixed."}, "ok"),
        lambda n: ("message", TEXT | {"threadId": n}, "ok"),
        lambda n: ("message", TEXT | {"action": "edit", "messageId": n}, "ok"),
        lambda n: ("message", {"action": "read", "to": "dana"}, f"{n} unread"),
    ],
)
def test_work_that_advances_is_no_loop(claw, step):
    for number in range(15):
        claw.call(*step(number))
    assert claw.symptoms() == []


@pytest.mark.parametrize(
    ("gap", "output", "expected"),
    [(4, "", LOOP), (4, "line {}", []), (3 * MINUTE, "", []), (30, "", [])],
)
def test_polling(session, gap, output, expected):
    for number in range(100):
        session.wait(gap)
        look = {"action": "log", "sessionId": "build"}
        session.call(POLLS[session.runtime], look, output.format(number))
    assert session.symptoms() == expected


def test_a_short_sleep_is_polling_too_and_new_output_ends_the_loop(claw):
    look = {"command": "sleep 2; tail build.log"}
    for _ in range(100):
        claw.wait(3)
        claw.call("exec", look, "compiling")
    assert claw.symptoms() == LOOP
    assert "has polled with exec 100 times" in claw.night.messages()[0]
    claw.call("exec", look, "linking")
    assert claw.symptoms() == []


@pytest.mark.parametrize(
    ("rounds", "gap", "expected"), [(60, 4, LOOP), (2, 4, []), (60, 30 * MINUTE, [])]
)
def test_one_reply_over_and_over(session, rounds, gap, expected):
    for number in range(rounds):
        session.wait(gap)
        session.hook_message(f"Not finished (attempt {number}).")
        session.reply("HEARTBEAT_OK")
    assert session.symptoms() == expected


def test_a_reply_loop_is_told_once_and_ends_when_it_stops(claw):
    for _ in range(3):
        for _ in range(30):
            claw.wait(4)
            claw.hook_message("Thanks!")
            claw.reply("You are welcome!")
        assert claw.symptoms() == LOOP
    (alert,) = claw.night.messages()
    assert "the same reply 30 times" in alert
    assert "It last said: “You are welcome!”" in alert
    claw.night.passes(10 * MINUTE)
    assert claw.symptoms() == []


def test_one_reply_after_different_work_is_no_loop(session):
    for number in range(40):
        session.hook_message("Go on.")
        session.call("write", {"path": f"{number}.md"}, "ok")
        session.reply("Done.")
    assert session.symptoms() == []


def test_one_answer_to_different_requests_and_silence_in_a_group_are_no_loop(claw):
    for number in range(40):
        claw.prompt(f"Is {'a' * number} spam?")
        claw.reply("No.")
    assert claw.symptoms() == []
    for number in range(40):
        claw.write(claw_message("user", f"Chat {number}", owner=False))
        claw.reply("NO_REPLY")
    assert claw.symptoms() == []
