"""Who said what in OpenCode's sessions, whose agent they are, and what counts only once."""

import pytest

from governance.hosts import registry
from governance.hosts.protocol import Origins
from governance.hosts.scan import find_rewound
from governance.patrol.audit.findings import find_agents
from tests.hosts.recording import opencode as recording
from tests.opencode.store import Store

RULE = "Never quote prices in a first email."
OTHER_RULE = "Always sign with the shop's name."


def evidence(world):
    """Each pending lesson, with the doubt of each of its quotes."""
    world.reflect("--since", "all")
    return {
        lesson["text"]: [quote["doubt"] for quote in lesson["evidence"]]
        for lesson in world.json("pending")
    }


@pytest.fixture
def recorded(world):
    store = Store.recorded(world.root / "copy")
    world.add_agent("scout", "opencode", transcripts=store.path.parent)
    store.execute("UPDATE session SET directory = ?", str(world.root / "scout"))
    command = world.root / "scout/.opencode/commands/close.md"
    command.parent.mkdir(parents=True)
    command.write_text(f"{recording.COMMAND} $ARGUMENTS\n")


def test_each_recorded_turn_has_its_speaker(world, recorded):
    sessions = sorted(world.json("sessions"), key=lambda each: each["id"], reverse=True)
    turns = world.turns()
    assert [(turns[session["id"]], session["state"]) for session in sessions] == [
        # compacted after an overflow
        ({"operator": 4, "agent": 8, "tool": 4, "automation": 2}, "idle"),
        ({"operator": 1, "agent": 1}, "idle"),  # a fork
        ({"agent": 1, "automation": 1}, "idle"),  # a sub-agent
        ({"operator": 1}, "error"),
        # with a shell command, a slash command and a refusal
        ({"operator": 3, "agent": 4, "tool": 1, "automation": 4}, "idle"),
    ]
    assert sessions[0]["context_tokens"] == 900
    assert not any(session["skipped"] for session in sessions)
    assert evidence(world) == {
        "Never promise a pickup date before the parts arrive.": ["headless"],
        recording.OVERFLOWS: ["headless"],
        recording.TYPED: [None],
        recording.FEEDBACK: ["relayed"],
    }


def test_the_recorded_log_gives_back_the_prompt_that_was_deleted(world, recorded):
    fleet = world.open().fleet
    taken_back = []
    for source in registry.sources(fleet, "scout", Origins()).sources:
        taken_back += find_rewound(source, fleet.agents["scout"]).taken_back
    assert [turn.text for turn in taken_back] == [recording.TAKEN_BACK, "Noted."]


@pytest.mark.parametrize(
    ("prompt", "more", "doubts"),
    [
        (RULE, {}, [None]),
        (f'"{RULE}"\n{OTHER_RULE}', {}, ["headless"]),  # the rest was piped in
        (RULE, {"metadata": {"countersign": {"headless": True}}}, ["headless"]),
        (RULE, {"metadata": {"countersign": {"command": "tidy"}}}, None),
        (RULE, {"synthetic": True}, None),
        (f"{RULE}\n\nBase directory for this skill: /skills/mail\nMore.", {}, None),
        (f"[/shop/notes.md:3]\n{RULE}", {}, None),  # attached in an editor
        (f"[see /shop/notes.md]\n{RULE}", {}, [None]),
        (f"{RULE}\n<!-- OMO_INTERNAL_INITIATOR -->", {}, None),
        (f"[SYSTEM DIRECTIVE: TODO CONTINUATION]\n{RULE}", {}, None),
        (f"[search-mode]\nLook.\n\n---\n\n{OTHER_RULE}\n\n---\n\n{RULE}", {}, [None]),
        (f"<countersign-release>\n{RULE}\n</countersign-release>", {}, None),
    ],
)
def test_only_the_operators_own_words_teach(world, store, prompt, more, doubts):
    store.start().prompt(prompt, **more)
    assert evidence(world) == ({RULE: doubts} if doubts else {})


def test_a_script_that_attaches_to_a_terminal_is_headless(world, store):
    marks = {"countersign": {"headless": False}}
    store.start(headless=True).prompt(f'"{RULE}"\n{OTHER_RULE}', metadata=marks)
    assert evidence(world) == {RULE: ["headless"]}


def test_a_forks_copy_counts_once_and_a_repeat_elsewhere_counts(world, store):
    session = store.start()
    session.exchange(RULE)
    session.fork("fork").exchange(OTHER_RULE)
    assert evidence(world) == {RULE: [None], OTHER_RULE: [None]}
    store.start("other").exchange(RULE)
    assert evidence(world)[RULE] == [None, None]


@pytest.mark.parametrize("meanwhile", [None, "sweep", "reflector"])
@pytest.mark.parametrize("is_deleted", [False, True])
def test_an_undone_prompt_teaches_nothing(world, store, meanwhile, is_deleted):
    session = store.start()
    session.exchange(RULE)
    undone = session.exchange(OTHER_RULE)
    if meanwhile:
        world.run("run", meanwhile)
    session.undo(undone)
    if is_deleted:
        session.delete_from(undone)
        session.exchange("What is open?")
    world.reflect()
    assert world.pending() == [RULE]


@pytest.mark.parametrize("is_first", [False, True])
def test_a_prompt_that_is_redone_teaches_again(world, store, is_first):
    session = store.start()
    if not is_first:
        session.exchange("Hello.")
    prompt = session.exchange(RULE)
    world.reflect()
    session.undo(prompt)
    world.reflect()
    assert world.pending() == []
    session.redo()
    world.reflect()
    assert world.pending() == [RULE]


def test_a_prompt_that_is_undone_and_typed_again_counts_once(world, store):
    session = store.start()
    prompt = session.exchange(RULE)
    world.reflect()
    session.delete_from(prompt)
    session.exchange(RULE)
    assert evidence(world) == {RULE: [None]}


@pytest.mark.parametrize("is_deleted", [False, True])
def test_undoing_a_forks_copy_leaves_the_parents_lesson(world, store, is_deleted):
    session = store.start()
    session.exchange(RULE)
    fork = session.fork("fork")
    world.reflect()
    ((copy,),) = store.execute("SELECT min(id) FROM message WHERE session_id = 'fork'")
    fork.undo(copy)
    if is_deleted:
        fork.delete_from(copy)
        fork.exchange("Hello.")
    assert evidence(world) == {RULE: [None]}


def test_a_reply_that_grows_in_place_is_read_once(world, store):
    session = store.start()
    session.prompt("Build it.")
    session.begin_call("bash", {"command": "make"})
    assert world.turns()["main"] == {"operator": 1, "agent": 1}
    store.execute(
        "UPDATE part SET time_updated = ?, data = replace(data, 'running', 'completed')",
        store.tick(),
    )
    assert world.turns()["main"] == {"operator": 1, "agent": 1, "tool": 1}


def test_an_older_schema_and_odd_rows_are_read(world, store):
    session = store.start()
    session.exchange("Hello.")
    store.execute("UPDATE part SET data = '{broken' WHERE data LIKE '%Done%'")
    session.prompt("?", type="hologram")
    session.exchange(RULE)
    store.execute("DROP TABLE event")
    store.execute("ALTER TABLE session DROP COLUMN agent")
    assert list(evidence(world)) == [RULE]
    skipped = world.json("sessions")[0]["skipped"]
    assert skipped == {"not JSON": 1, "unknown (hologram)": 1}


def test_a_damaged_database_is_reported(world, store):
    store.path.write_bytes(b"no database" * 100)
    world.attempt("sessions")
    assert [found["symptom"] for found in world.json("incidents")] == ["unreadable"]


def test_each_project_is_found_and_gets_only_its_own_sessions(world, store):
    blog = world.root / "blog"
    blog.mkdir()
    store.start().exchange(RULE)
    store.start("post", directory=blog).exchange(OTHER_RULE)
    store.start("odd job", directory=world.root).exchange("Hello.")
    assert [name for name, _ in registry.discover()] == ["scout", "blog"]
    assert list(find_agents(world.home).agents) == ["scout", "blog"]
    assert str(blog) in world.attempt("doctor", "--json").out
    world.add_agent("blog", "opencode", transcripts=None)
    assert [list(world.turns(name)) for name in ("scout", "blog")] == [
        ["main"],
        ["post"],
    ]


def test_audit_needs_no_fleet(world, store):
    world.home.fleet_file.unlink()
    store.start().exchange(RULE)
    store.clock.now += 1800
    store.start("later").exchange("I told you: don't quote prices in a first email.")
    report = world.attempt("audit").out
    assert "scout" in report and "quote prices" in report
