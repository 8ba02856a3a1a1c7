"""A fork's copy of its parent teaches nothing twice, and a turn that was taken back teaches nothing."""

import shutil
import time
import uuid
from datetime import UTC, datetime

import pytest

from tests.runtimes.records import (
    claude_reply,
    claude_tool,
    claude_typed,
    claude_user,
    claw_message,
    codex,
    codex_prompt,
)
from tests.world import append

BEFORE = "Never ship on a Friday."
STAGING = "Always deploy from the staging branch."
RELEASE = "Always deploy from the release branch."
PARENT = "01a2c1cc-203b-7653-bb00-5103758859bf"
PARENTS_TURN = "01a2c1cc-2050-7391-a05f-c4a137d6fb11"
FORK = "01a2c1cc-285c-7d81-af01-2420378ed944"
FORKS_TURN = "01a2c1cc-288a-7c91-a854-6d5402512773"


class Tree:
    """A Claude Code or OpenClaw session, in which each record names its parent."""

    def __init__(self, world, runtime):
        world.add_agent("desk", runtime)
        self.world = world
        self.is_claude = runtime == "claude-code"
        self.path = world.logs("desk") / "main.jsonl"
        self.tip = None

    def add(self, *records):
        for record in records:
            if self.is_claude:
                append(self.path, record | {"parentUuid": self.tip})
                self.tip = record["uuid"]
            else:
                append(self.path, record | {"parentId": self.tip})
                self.tip = record["id"]

    def say(self, text):
        """Returns the record after which the prompt came."""
        before = self.tip
        if self.is_claude:
            self.add(claude_typed(text), claude_reply("Noted."))
        else:
            self.add(
                claw_message("user", text, True, "1001"),
                claw_message("assistant", "Noted."),
            )
        return before

    def go_to(self, target):
        self.tip = target

    def leaf(self, target):
        self.add({"type": "leaf", "id": uuid.uuid4().hex, "targetId": target})
        self.tip = target


class Rollout:
    def __init__(self, world):
        world.add_agent("desk", "codex")
        self.path = world.logs("desk") / "main.jsonl"
        self.prompts = 0

    def say(self, text):
        append(self.path, *codex_turn(text, uuid.uuid4().hex))
        self.prompts += 1
        return self.prompts - 1

    def go_to(self, prompts):
        count = self.prompts - prompts
        append(
            self.path, codex("event_msg", type="thread_rolled_back", num_turns=count)
        )
        self.prompts = prompts


def codex_turn(text, turn_id):
    return [
        codex("event_msg", type="task_started", turn_id=turn_id),
        *codex_prompt(text),
        codex("response_item", type="message", role="assistant", content="Noted."),
        codex("event_msg", type="task_complete", turn_id=turn_id),
    ]


def write_rollout(world, name, records, ago):
    stamp = datetime.fromtimestamp(time.time() - ago, UTC).isoformat()
    path = world.logs("desk") / f"rollout-2026-01-01T00-00-00-{name}.jsonl"
    append(path, *(record | {"timestamp": stamp} for record in records))


def learned(world):
    world.reflect("--agent", "desk")
    return sorted(world.pending())


def quotes(world, rule):
    return next(
        lesson["evidence"] for lesson in world.json("pending") if lesson["text"] == rule
    )


@pytest.fixture(params=["claude-code", "openclaw", "codex"])
def session(request, world):
    if request.param == "codex":
        return Rollout(world)
    return Tree(world, request.param)


@pytest.mark.parametrize("meanwhile", [None, "sweep", "reflector"])
def test_turns_that_were_taken_back_teach_nothing(world, session, meanwhile):
    session.say(BEFORE)
    point = session.say(STAGING)
    session.say("Never use tabs in this project.")
    if meanwhile:
        world.run("run", meanwhile)
    session.go_to(point)
    session.say(RELEASE)
    assert learned(world) == [RELEASE, BEFORE]
    world.reflect("--agent", "desk", "--since", "all")
    assert sorted(world.pending()) == [RELEASE, BEFORE]


def test_a_rule_that_is_typed_again_after_the_rewind_counts_once(world, session):
    session.say("Hello.")
    point = session.say(STAGING)
    assert learned(world) == [STAGING]
    session.go_to(point)
    session.say(STAGING)
    assert learned(world) == [STAGING]
    assert len(quotes(world, STAGING)) == 1


def test_a_rule_in_force_stays(world, session):
    session.say("Hello.")
    point = session.say(STAGING)
    learned(world)
    world.run("apply", "all")
    session.go_to(point)
    session.say("Hello again.")
    learned(world)
    world.run("run", "rulebook")
    assert STAGING in world.rule_file("desk").read_text()


def test_a_withdrawn_lesson_says_why_and_cannot_be_applied(world, phone):
    session = Rollout(world)
    point = session.say(STAGING)
    learned(world)
    phone.say("show L1")
    session.go_to(point)
    world.run("run", "sweep")
    said = phone.say("apply L1")
    print(said, phone.say("why L1"), phone.say("history"), phone.say("undo L1"))
    assert "you took back the message" in said
    assert not world.rule_file("desk").exists()


def test_audit_counts_no_repeat_in_an_edited_prompt(world, session):
    session.say("Hello.")
    point = session.say("I told you, never use mocks in the billing tests.")
    session.go_to(point)
    session.say("No mocks in billing tests, how many times do I have to say so.")
    assert "had to repeat" not in world.attempt("audit").out


def test_claude_codes_first_prompt_can_be_edited(world):
    session = Tree(world, "claude-code")
    session.go_to(session.say(STAGING))
    session.say(RELEASE)
    assert learned(world) == [RELEASE]


def test_a_shell_escape_that_follows_an_old_caveat_takes_nothing_back(world):
    session = Tree(world, "claude-code")
    session.add(claude_user("Caveat: Local commands follow.", isMeta=True))
    caveat = session.tip
    session.add(claude_user("<command-name>/clear</command-name>"))
    session.say(BEFORE)
    session.go_to(caveat)
    session.add(claude_user("<bash-input>make</bash-input>"))
    assert learned(world) == [BEFORE]


def test_parallel_calls_and_a_compaction_take_nothing_back(world):
    session = Tree(world, "claude-code")
    session.say(BEFORE)
    first, first_result = claude_tool("Read", {"file_path": "a"}, "a")
    session.add(first, *claude_tool("Read", {"file_path": "b"}, "b"))
    session.go_to(first["uuid"])
    session.add(first_result)
    session.say(STAGING)
    boundary = {"type": "system", "subtype": "compact_boundary", "uuid": "c1"}
    boundary["logicalParentUuid"] = session.tip
    session.go_to(None)
    session.add(boundary)
    session.go_to(session.say("Hello."))
    session.say("Hello again.")
    assert learned(world) == [STAGING, BEFORE]


def test_openclaw_rewinds_in_a_copy_of_the_session_and_can_switch_back(world):
    session = Tree(world, "openclaw")

    def repoint(name, target):
        copy = session.path.with_name(f"{name}.jsonl")
        copy.write_bytes(session.path.read_bytes())
        session.path = copy
        session.leaf(target)

    session.say(BEFORE)
    point = session.say(STAGING)
    first_branch = session.tip
    assert learned(world) == [STAGING, BEFORE]
    repoint("rewound", point)
    session.say(RELEASE)
    assert learned(world) == [RELEASE, BEFORE]
    repoint("switched", first_branch)
    assert learned(world) == [STAGING, BEFORE]


def test_openclaws_own_step_over_an_unanswered_prompt_takes_nothing_back(world):
    session = Tree(world, "openclaw")
    session.say("Hello.")
    point = session.tip
    session.add(claw_message("user", BEFORE, True, "1001"))
    session.leaf(point)
    session.say("Are you there?")
    assert learned(world) == [BEFORE]


@pytest.mark.parametrize("runtime", ["claude-code", "openclaw", "generic"])
def test_a_fork_that_keeps_its_parents_times_says_nothing_again(world, runtime):
    world.add_agent("desk", runtime)

    def say(session, text, ago):
        stamp = datetime.fromtimestamp(time.time() - ago, UTC).isoformat()
        records = {
            "claude-code": claude_typed(text) | {"timestamp": stamp},
            "openclaw": claw_message("user", text, True, "1001") | {"timestamp": stamp},
            "generic": {"speaker": "operator", "text": text, "time": stamp},
        }
        append(world.logs("desk") / f"{session}.jsonl", records[runtime])

    say("parent", BEFORE, ago=86_400)
    learned(world)
    (said,) = quotes(world, BEFORE)
    shutil.copy(world.logs("desk") / "parent.jsonl", world.logs("desk") / "fork.jsonl")
    say("fork", RELEASE, ago=7200)
    assert learned(world) == [RELEASE, BEFORE]
    assert quotes(world, BEFORE) == [said]
    assert "had to repeat" not in world.attempt("audit").out

    say("unrelated", BEFORE, ago=60)
    learned(world)
    assert len(quotes(world, BEFORE)) == 2


def test_a_codex_revert_goes_on_in_a_new_file(world):
    world.add_agent("desk", "codex")
    records = [codex("session_meta", id=PARENT), *codex_turn(BEFORE, "t1")]
    base = {"thread_id": PARENT, "end_ordinal_exclusive": len(records)}
    records += codex_turn(STAGING, "t2")
    numbered = [record | {"ordinal": at} for at, record in enumerate(records)]
    write_rollout(world, PARENT, numbered, ago=600)
    header = codex("session_meta", id=PARENT, history_base=base)
    write_rollout(
        world, f"{PARENT}_{FORK}", [header, *codex_turn(RELEASE, "t3")], ago=60
    )
    assert learned(world) == [RELEASE, BEFORE]


@pytest.mark.parametrize(
    ("parents_turn", "forks_turn", "is_parent_deleted"),
    [("one", "two", False), (None, None, False), (PARENTS_TURN, FORKS_TURN, True)],
)
def test_a_codex_forks_copy_is_not_said_again(
    world, parents_turn, forks_turn, is_parent_deleted
):
    world.add_agent("desk", "codex")
    parent = [codex("session_meta", id=PARENT), *codex_turn(BEFORE, parents_turn)]
    write_rollout(world, PARENT, parent, ago=86_400)
    learned(world)
    (said,) = quotes(world, BEFORE)
    if is_parent_deleted:
        next(world.logs("desk").iterdir()).unlink()
    header = codex("session_meta", id=FORK, forked_from_id=PARENT)
    write_rollout(
        world, FORK, [header, *parent, *codex_turn(RELEASE, forks_turn)], ago=7200
    )
    assert learned(world) == [RELEASE, BEFORE]
    assert quotes(world, BEFORE) == [said]
    assert "had to repeat" not in world.attempt("audit").out

    unrelated = [codex("session_meta", id="other"), *codex_turn(BEFORE, "three")]
    write_rollout(world, uuid.uuid4(), unrelated, ago=60)
    learned(world)
    assert len(quotes(world, BEFORE)) == 2
    assert ("had to repeat" in world.attempt("audit").out) != is_parent_deleted
