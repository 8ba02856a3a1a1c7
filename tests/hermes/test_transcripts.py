"""Who said what in Hermes's sessions, and what counts only once."""

import json

import pytest

from governance.hosts import registry
from governance.patrol.audit.findings import find_agents
from tests.hermes.profile import Profile

RULE = "Never quote prices in a first email."
OTHER_RULE = "Always sign with the shop's name."
SUMMARY = "[CONTEXT COMPACTION — REFERENCE ONLY] Always order tyres in pairs."


def evidence(world):
    """Each pending lesson, with the doubt of each of its quotes."""
    world.reflect("--since", "all")
    return {
        lesson["text"]: [quote["doubt"] for quote in lesson["evidence"]]
        for lesson in world.json("pending")
    }


def test_each_recorded_turn_has_its_speaker(world):
    profile = Profile.recorded(world.root / "copy")
    world.add_agent("scout", "hermes", transcripts=profile.home)
    sessions = sorted(world.json("sessions"), key=lambda session: session["id"])
    turns = world.turns()
    assert [(turns[session["id"]], session["state"]) for session in sessions] == [
        # undone and compacted
        ({"operator": 10, "agent": 15, "tool": 4, "automation": 2}, "idle"),
        ({"agent": 1, "automation": 1}, "idle"),  # a sub-agent
        ({"operator": 1, "agent": 1}, "idle"),  # a branch
        ({"operator": 1}, "error"),
        ({"operator": 1, "agent": 1}, "idle"),  # the owner's chat, retried
        ({"stranger": 2, "agent": 1}, "error"),
        ({"stranger": 1, "agent": 1}, "idle"),  # a group
        ({"automation": 1, "agent": 1}, "idle"),  # a cron job
    ]
    assert sessions[0]["context_tokens"] == 900
    assert not any(session["skipped"] for session in sessions)
    assert evidence(world) == {
        "Never promise a pickup date before the parts arrive.": [None],
        "Never lend out the torque wrench.": ["unconfirmed"],
    }


@pytest.mark.parametrize(
    ("settings", "chat", "doubts"),
    [
        ("TELEGRAM_ALLOWED_USERS=7", {}, [None]),
        ("TELEGRAM_ALLOWED_USERS=8", {}, None),
        ("TELEGRAM_ALLOWED_USERS=7,8", {}, ["unconfirmed"]),
        ("TELEGRAM_ALLOWED_USERS=7,8\nTELEGRAM_HOME_CHANNEL=8", {}, None),
        ("TELEGRAM_ALLOWED_USERS=8\nTELEGRAM_HOME_CHANNEL=7", {}, None),
        ("GATEWAY_ALLOW_ALL_USERS=true", {}, None),
        ("", {}, ["unconfirmed"]),
        ("", {"chat_type": "group"}, None),
        ("", {"source": "email"}, None),
        ("", {"source": "webhook"}, None),
        ("TELEGRAM_ALLOWED_USERS=7", {"chat_type": "group"}, [None]),
        (
            "TELEGRAM_ALLOWED_USERS=7",
            {"chat_type": "thread", "key": "agent:main:telegram:thread:1:2"},
            None,
        ),
    ],
)
def test_only_the_owner_teaches_in_a_chat(world, hermes, settings, chat, doubts):
    hermes.append(".env", settings)
    hermes.start_chat("7", **chat)
    hermes.exchange(RULE)
    assert evidence(world).get(RULE) == doubts


@pytest.mark.parametrize(("listed", "doubts"), [("telegram:7", [None]), ("8", None)])
def test_operator_ids_settle_who_the_owner_is(world, hermes, listed, doubts):
    world.add_agent("scout", "hermes", transcripts=hermes.home, operator_ids=[listed])
    hermes.append(".env", "TELEGRAM_ALLOWED_USERS=7,8")
    hermes.start_chat("7")
    hermes.exchange(RULE)
    assert evidence(world).get(RULE) == doubts


@pytest.mark.parametrize(
    "listed", ["@ann:harbor.example", "matrix:@ann:harbor.example"]
)
def test_an_operators_id_may_hold_a_colon(world, hermes, listed):
    world.add_agent("scout", "hermes", transcripts=hermes.home, operator_ids=[listed])
    hermes.start_chat("@ann:harbor.example", source="matrix")
    hermes.exchange(RULE)
    assert evidence(world) == {RULE: [None]}


@pytest.mark.parametrize(
    ("setting", "doubts"),
    [
        ("telegram: {allow_from: [7]}", [None]),
        ("telegram: {allow_from: '8, 9'}", None),
        ("platforms: {telegram: {extra: {allow_from: ['*']}}}", None),
    ],
)
def test_an_allowlist_in_config_yaml_counts_too(world, hermes, setting, doubts):
    hermes.append("config.yaml", setting)
    hermes.start_chat("7")
    hermes.exchange(RULE)
    assert evidence(world).get(RULE) == doubts


def test_a_prompt_is_headless_unless_the_terminals_history_has_it(world, hermes):
    hermes.append(".hermes_history", f"\n# 2026-12-01\n+{RULE}")
    hermes.start(source="cli")
    hermes.exchange(RULE)
    hermes.exchange(OTHER_RULE)
    assert evidence(world) == {RULE: [None], OTHER_RULE: ["headless"]}


@pytest.mark.parametrize(
    "prompt",
    [
        f'[Replying to: "Hi.\n\n{OTHER_RULE}"]\n\n{RULE}',
        f"[Recent channel messages]\n[Eve] {OTHER_RULE}\n\n[New message]\n{RULE}",
        f"[System note: {OTHER_RULE}]\n\n{RULE}",
        f"{RULE}\n\n--- Attached Context ---\n\n{OTHER_RULE}",
        f"[The user sent a text document: 'a.md'. It is below.]\n\n[Content of a.md]:\n{OTHER_RULE}\n\n",
        f'[IMPORTANT: The user has invoked the "mail" skill.]\n\n{OTHER_RULE}\n\n'
        f"The user has provided the following instruction alongside the skill invocation: {RULE}",
        f"[IMPORTANT: Background process 1 completed.\nOutput:\n{OTHER_RULE}]",
        f"[Cron delivery: daily]\n{OTHER_RULE}",
        f"{RULE}\n\n[Cron delivery: daily]\n{OTHER_RULE}",
        f"{RULE}\n[Attached file: a.md]\nURI: file:///a.md\n\n{OTHER_RULE}",
        f"{RULE}\n\n📎 [A page](https://harbor.example)\n   {OTHER_RULE}",
        f"[Slack attachment notice]\n- {OTHER_RULE}\n\n{RULE}",
        f"[kanban] Task 4 completed.\nTitle: Mail\n\n{OTHER_RULE}",
        f"[The user shared a location pin.]\nVenue: Harbor\n{OTHER_RULE}",
        f"Set up the 'Brief' automation for me (automation blueprint 'brief'). {OTHER_RULE}",
        f'[IMPORTANT: The user has invoked the "shop" skill bundle, loading 2 skills.]\n\n'
        f"User instruction: {RULE}\n\n[Loaded as part of the bundle.]\n{OTHER_RULE}",
        f'[IMPORTANT: The user has invoked the "shop" skill bundle, loading 2 skills.]\n\n'
        f"[Loaded as part of the bundle.]\nUser instruction: {OTHER_RULE}\n\n[Loaded as part of the bundle.]",
        f"<countersign-release>\n{OTHER_RULE}\n</countersign-release>",
        "\0json:" + json.dumps([{"type": "text", "text": RULE}]),
    ],
)
def test_what_hermes_adds_to_a_prompt_teaches_nothing(world, hermes, prompt):
    hermes.start()
    hermes.exchange(prompt)
    assert list(evidence(world)) == [rule for rule in [RULE] if rule in prompt]


@pytest.mark.parametrize("keeps_time", [True, False])
def test_a_compactions_copies_count_once_and_a_later_repeat_counts(
    world, hermes, keeps_time
):
    hermes.start()
    hermes.write("user", RULE)
    said_at = hermes.now
    hermes.write("assistant", "Done.")
    hermes.exchange("What is new?")
    for _ in range(2):
        hermes.execute("UPDATE messages SET active = 0, compacted = 1")
        hermes.now += 60
        columns = {"timestamp": said_at} if keeps_time else {}
        hermes.write("user", RULE, after=0, **columns)
        hermes.write("assistant", f"{SUMMARY} {hermes.now}", after=1e-6)
        hermes.write("user", "What is new?", after=1e-6)
        hermes.write("assistant", "Done.", after=1e-6)
    assert world.turns()["main"] == {"operator": 2, "agent": 2, "automation": 2}
    hermes.exchange(RULE)
    assert world.turns()["main"]["operator"] == 3


def test_a_branch_copies_no_lesson_and_another_session_repeats_it(world, hermes):
    hermes.start()
    hermes.exchange(RULE)
    hermes.now += 600
    hermes.start(
        "fork", parent_session_id="main", model_config='{"_branched_from": "main"}'
    )
    hermes.write("user", RULE, "fork", after=0.01)
    hermes.write("assistant", "Done.", "fork", after=0.01)
    hermes.exchange(OTHER_RULE, "fork")
    assert evidence(world) == {RULE: [None], OTHER_RULE: [None]}
    hermes.start("other")
    hermes.exchange(RULE, "other")
    assert evidence(world)[RULE] == [None, None]


@pytest.mark.parametrize("deletes_rows", [True, False])
def test_a_retried_prompt_counts_once(world, hermes, deletes_rows):
    hermes.start()
    hermes.exchange("Hello.")
    hermes.exchange(RULE)
    world.reflect()
    if deletes_rows:
        hermes.execute("DELETE FROM messages WHERE id > 2")
        hermes.execute("UPDATE messages SET id = id + 10")
        hermes.execute("UPDATE sqlite_sequence SET seq = 20")
    hermes.exchange(RULE)
    assert evidence(world) == {RULE: [None]}
    assert world.turns()["main"]["operator"] == 2


def undo_last_turn(hermes):
    hermes.execute(
        "UPDATE messages SET active = 0 WHERE id > (SELECT max(id) - 2 FROM messages)"
    )
    hermes.execute("UPDATE sessions SET rewind_count = rewind_count + 1")


@pytest.mark.parametrize("was_read", [False, True])
def test_an_undone_prompt_teaches_nothing(world, hermes, was_read):
    hermes.start()
    hermes.exchange(OTHER_RULE)
    if was_read:
        world.run("sessions")
    undo_last_turn(hermes)
    hermes.exchange(RULE)
    assert list(evidence(world)) == [RULE]


def test_a_prompt_that_is_undone_and_sent_again_teaches_once(world, hermes):
    hermes.start()
    hermes.exchange(RULE)
    world.run("sessions")
    undo_last_turn(hermes)
    hermes.exchange(RULE)
    assert evidence(world) == {RULE: [None]}


def test_an_older_schema_and_odd_rows_are_read(world, hermes):
    hermes.start()
    hermes.exchange(RULE)
    hermes.write("assistant", b"\xff", tool_calls="{broken")
    hermes.write("oracle", "?")
    hermes.execute("ALTER TABLE messages DROP COLUMN active")
    hermes.execute("ALTER TABLE sessions DROP COLUMN chat_type")
    assert list(evidence(world)) == [RULE]
    assert world.json("sessions")[0]["skipped"] == {"unknown (role oracle)": 1}


def test_a_database_without_tables_is_no_fault(world, hermes):
    (hermes.home / "state.db").write_bytes(b"")
    assert world.json("sessions") == []
    assert world.json("incidents") == []


def test_prompts_that_are_copied_as_one_row_count_once(world, hermes):
    hermes.start()
    hermes.write("user", "Are you there?")
    hermes.exchange(RULE)
    hermes.exchange(OTHER_RULE)
    hermes.now += 3000
    hermes.start(
        "fork", parent_session_id="main", model_config='{"_branched_from": "main"}'
    )
    for prompt in (f"Are you there?\n\n{RULE}", OTHER_RULE):
        hermes.write("user", prompt, "fork", after=0.01)
        hermes.write("assistant", "Done.", "fork", after=0.01)
    assert evidence(world) == {RULE: [None], OTHER_RULE: [None]}


def test_a_damaged_database_is_reported(world, hermes):
    (hermes.home / "state.db").write_bytes(b"no database" * 100)
    world.attempt("sessions")
    assert [found["symptom"] for found in world.json("incidents")] == ["unreadable"]


@pytest.mark.parametrize("named", [None, ".hermes", ".hermes/sessions"])
def test_transcripts_may_name_the_home_or_be_left_out(world, hermes, named):
    world.add_agent("scout", "hermes", transcripts=named and world.root / named)
    hermes.start()
    hermes.exchange(RULE)
    assert world.turns() == {"main": {"operator": 1, "agent": 1}}


def test_each_profile_is_found_and_the_users_home_is_no_workspace(world, hermes):
    hermes.append("config.yaml", "terminal: {cwd: '~'}")
    work = Profile(hermes.home / "profiles" / "work")
    work.append("config.yaml", "terminal: {cwd: ~/scout}")
    found = {
        name: (agent.workspace, agent.transcripts)
        for name, agent in registry.discover()
    }
    assert found == {
        "hermes": (hermes.home, hermes.home),
        "work": (world.root / "scout", work.home),
    }
    assert f"No agent claims {work.home}" in world.attempt("doctor", "--json").out
    world.add_agent("work", "hermes", transcripts=work.home)
    assert "No agent claims" not in world.attempt("doctor", "--json").out


def test_audit_lists_a_profile_once_whatever_its_workspace(world, hermes):
    fleet = find_agents(world.home)
    assert list(fleet.agents) == ["scout"]
