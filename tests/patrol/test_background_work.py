"""Background work whose end never reaches the agent, each case beside its healthy look-alikes."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from governance.hosts.hermes.plugin import notes
from tests.patrol.night import HOUR, MINUTE, runs, script
from tests.patrol.sessions import Transcript
from tests.runtimes.records import claw_message, codex

STALL = ["stall"]
MAIN_KEY = "agent:main:main"
CHILD_KEY = "agent:main:subagent:1"


def after_a_while(session):
    session.night.passes(11 * MINUTE)
    return session.symptoms()


def item(name, **fields):
    return codex("event_msg", type="item_completed", item={"type": name, **fields})


def activity(kind):
    return item("SubAgentActivity", kind=kind, agent_thread_id="child")


def notification(status):
    news = json.dumps({"agent_path": "child", "status": status})
    text = f"<subagent_notification>\n{news}\n</subagent_notification>"
    return codex("response_item", type="message", role="user", content=text)


def command_ends(code=0, line="make"):
    words = ["/bin/bash", "-lc", line]
    return item("CommandExecution", process_id="7", command=words, exit_code=code)


INTERRUPT = codex("event_msg", type="turn_aborted")
COMPLETED = notification({"completed": "12"})


def spawn(parent):
    parent.call("spawn_agent", {"message": "Count."}, '{"agent_id":"child"}')
    child = Transcript(parent.night, "codex", "child")
    child.write(codex("session_meta", id="child", parent_thread_id=parent.session))
    child.prompt("Count.")
    parent.wait(1)
    return child


def look_at_command(session):
    result = "Wall time: 10.0 seconds\nProcess running with session ID 7\nOutput:\n"
    session.call("exec_command", {"cmd": "make"}, result)


@pytest.fixture
def parent(night):
    session = Transcript(night, "codex")
    session.prompt("Count the leads.")
    return session


@pytest.fixture
def building(parent):
    look_at_command(parent)
    parent.reply("I will report when it ends.")
    parent.wait(5 * MINUTE)
    return parent


@pytest.mark.parametrize(
    "news",
    [[COMPLETED], [notification({"errored": "503"})], [activity("completed")], []],
    ids=["completed", "errored", "second protocol", "unrecorded"],
)
def test_codex_is_never_woken_for_a_sub_agent(night, parent, news):
    child = spawn(parent)
    parent.reply("A helper is counting.")
    night.passes(20 * MINUTE)
    assert parent.symptoms() == []
    child.reply("12")
    parent.write(*news)
    night.passes(9 * MINUTE)
    assert parent.symptoms() == []
    assert after_a_while(parent) == STALL
    assert "nothing has woken the agent" in night.messages()[0]
    parent.prompt("Well?")
    parent.reply("There are 12.")
    assert after_a_while(parent) == []


@pytest.mark.parametrize("news", [COMPLETED, activity("completed")])
def test_a_codex_sub_agent_that_was_waited_for(parent, news):
    spawn(parent).reply("12")
    parent.write(news)
    parent.wait(1)
    parent.reply("There are 12.")
    assert after_a_while(parent) == []


def test_a_codex_sub_agent_that_was_stopped(parent):
    child = spawn(parent)
    parent.reply("A helper is counting.")
    child.wait(MINUTE)
    child.call("exec_command", {"cmd": "wc"}, "12")
    child.write(INTERRUPT)
    assert after_a_while(parent) == []
    parent.write(notification("shutdown"))
    assert after_a_while(parent) == []


def test_a_turn_that_the_operator_stopped_waits_for_nothing(parent):
    child = spawn(parent)
    look_at_command(parent)
    parent.write(INTERRUPT)
    child.wait(MINUTE)
    child.reply("12")
    parent.write(COMPLETED, command_ends())
    assert after_a_while(parent) == []


@pytest.mark.parametrize("closes_it", [True, False])
def test_a_headless_run_that_cuts_its_sub_agent_off(night, closes_it):
    run = Transcript(night, "codex")
    run.scripted_prompt("Count the leads.")
    child = spawn(run)
    if closes_it:
        run.write(notification("shutdown"))
    run.reply("A helper is counting.")
    child.write(INTERRUPT)
    assert (after_a_while(run) == []) == closes_it
    assert closes_it or "without waiting for its sub-agent" in night.messages()[0]


@pytest.mark.parametrize(
    ("news", "expected"),
    [
        ([command_ends()], STALL),
        ([command_ends(2, "npm run build && pytest tests/test_serve.py")], STALL),
        ([codex("event_msg", type="exec_command_end", process_id="7")], STALL),
        ([], []),
        ([command_ends(137)], []),
        ([command_ends(0, "npm run dev")], []),
        ([command_ends(1, "python -m http.server")], []),
    ],
)
def test_codex_is_never_woken_for_a_command(building, news, expected):
    building.write(*news)
    assert after_a_while(building) == expected


@pytest.mark.parametrize(("looks_again", "expected"), [(True, STALL), (False, [])])
def test_a_command_counts_only_if_the_latest_turn_saw_it_run(
    building, looks_again, expected
):
    building.prompt("And now?")
    if looks_again:
        look_at_command(building)
    building.reply("Nothing new.")
    building.wait(MINUTE)
    building.write(command_ends())
    assert after_a_while(building) == expected


def test_a_command_that_ends_within_the_turn(parent):
    look_at_command(parent)
    parent.write(command_ends())
    parent.reply("It is built.")
    assert after_a_while(parent) == []


def test_work_that_took_all_night_is_reported_and_never_rotated(world, night, building):
    command = script(world.root / "rotate", "")
    world.add_agent("desk", "codex", auto_rotate=True, rotate_command=command)
    night.passes(9 * HOUR, step=3 * HOUR)
    building.write(command_ends())
    assert after_a_while(building) == STALL
    assert runs(world.root / "rotate") == []


@pytest.mark.parametrize(("is_open", "expected"), [(True, STALL), (False, [])])
def test_codexs_lock_shows_whether_the_thread_is_open(world, night, is_open, expected):
    locks = world.root / "codex/thread-writer-locks"
    locks.mkdir(parents=True)
    world.add_agent("desk", "codex", transcripts=world.root / "codex/sessions")
    if is_open:
        (locks / "main.lock").touch()
    session = Transcript(night, "codex")
    session.prompt("Build it.")
    look_at_command(session)
    session.reply("I will report when it ends.")
    session.write(command_ends())
    assert after_a_while(session) == expected


def test_without_locks_the_end_of_its_process_closes_a_session(world, building):
    program = world.root / "codex"
    program.symlink_to(sys.executable)
    code = "import sys; held = open(sys.argv[1]); print(flush=True); sys.stdin.read()"
    building.write(command_ends())
    with subprocess.Popen(
        [program, "-c", code, world.logs("desk") / "main.jsonl"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        process.stdout.readline()
        assert building.symptoms() == []
    assert building.symptoms() == []
    assert after_a_while(building) == []


@pytest.fixture
def generic(night):
    """A generic session that has ended its turn while its sub-agent works."""
    session = Transcript(night, "generic")
    session.prompt("Count the leads.")
    night.say("automation", "Count.", "desk", "child", parent="main")
    session.reply("A helper is counting.")
    session.wait(5 * MINUTE)
    return session


@pytest.mark.parametrize("event", [None, "idle", "error"])
def test_a_generic_sub_agent_whose_end_wakes_nobody(night, generic, event):
    assert after_a_while(generic) == []
    night.say("agent", "12", "desk", "child", event=event)
    assert after_a_while(generic) == STALL
    generic.hook_message("The helper says 12.")
    generic.reply("There are 12.")
    assert after_a_while(generic) == []


@pytest.mark.parametrize(
    ("session", "line"),
    [
        ("main", {"speaker": "automation", "text": "Noted.", "event": "idle"}),
        ("main", {"speaker": "automation", "text": "", "event": "reset"}),
        ("child", {"speaker": "agent", "text": "Once more.", "event": "working"}),
    ],
)
def test_lines_after_which_a_generic_parent_needs_no_word(
    night, generic, session, line
):
    night.say("agent", "12", "desk", "child")
    night.say(**line, agent="desk", session=session)
    assert after_a_while(generic) == []


def test_a_generic_parent_may_wait_for_the_last_of_its_sub_agents(night, generic):
    night.say("agent", "12", "desk", "other", ago=5 * MINUTE, parent="main")
    night.say("agent", "Or 13.", "desk", "other")
    assert after_a_while(generic) == []


def test_a_generic_sub_agent_that_began_after_the_turn_is_not_awaited(night):
    session = Transcript(night, "generic")
    session.prompt("Hello.")
    session.reply("Hello.")
    session.wait(HOUR)
    night.say("agent", "I have tidied the notes.", "desk", "child", parent="main")
    assert after_a_while(session) == []


@pytest.mark.parametrize("runtime", ["codex", "generic"])
def test_a_sub_agent_that_waits_for_hours_is_told_once(night, request, runtime):
    if runtime == "codex":
        session = request.getfixturevalue("parent")
        spawn(session)
        session.reply("A helper is counting.")
    else:
        session = request.getfixturevalue("generic")
    child = Transcript(night, runtime, "child")
    child.ask_permission()
    night.passes(HOUR, step=HOUR)
    assert night.messages() == []
    night.passes(9 * HOUR, step=3 * HOUR)
    (alert,) = night.messages()
    assert "a sub-agent of session main has stood at a permission prompt" in alert
    child.call("shell", {}, "ok")
    assert session.symptoms() == []


@pytest.mark.parametrize("is_nested", [True, False])
@pytest.mark.parametrize(
    "course", ["unheard", "heard", "ANNOUNCE_SKIP", "unwanted", "cron", "replaced"]
)
def test_an_openclaw_sub_agent_for_which_its_parent_did_not_yield(
    world, night, course, is_nested
):
    session = Transcript(night, "openclaw")
    child = Transcript(night, "openclaw", "child")
    index = {CHILD_KEY: {"sessionId": "child"}}
    if course == "cron":
        index["agent:main:cron:j1"] = {"sessionId": "main"}
    else:
        index["agent:main:main"] = {"sessionId": "main"}
    (world.logs("desk") / "sessions.json").write_text(json.dumps(index))
    accepted = {
        "mode": "run",
        "childSessionKey": CHILD_KEY,
        "expectsCompletionMessage": course != "unwanted",
    }
    session.prompt("Count the leads.")
    if is_nested:
        session.write(
            claw_message("custom", "", details={"result": {"details": accepted}})
        )
    else:
        session.write(claw_message("toolResult", "", details=accepted))
    session.reply("A helper is counting.")
    child.prompt("Count.")
    night.passes(MINUTE)
    child.reply(course)
    if course == "replaced":
        index["agent:main:main"] = {"sessionId": "new"}
        (world.logs("desk") / "sessions.json").write_text(json.dumps(index))
        Transcript(night, "openclaw", "new").reply("There are 12.")
    if course == "heard":
        session.wait(5)
        session.reply("There are 12.")
    assert (after_a_while(session) == STALL) == (course == "unheard")


class ClawCommand(Transcript):
    """An OpenClaw session with a background command, and the gateway's table of tasks."""

    def __init__(self, night, key=MAIN_KEY, line="make"):
        self.state = night.world.root / "claw"
        folder = self.state / "agents/main/sessions"
        night.world.add_agent("desk", "openclaw", transcripts=folder)
        super().__init__(night, "openclaw")
        self.index = {}
        self.list_session(key, sessionId="main")
        (self.state / "state").mkdir()
        self.sql(
            "CREATE TABLE task_runs (run_id, task, status, error, created_at, ended_at)"
        )
        self.prompt("Build it.")
        self.add_task(line)
        self.look()
        self.reply("I will report when it ends.")
        self.wait(5 * MINUTE)

    def list_session(self, key, **entry):
        self.index[key] = entry
        (self.night.world.logs("desk") / "sessions.json").write_text(
            json.dumps(self.index)
        )

    def sql(self, statement, *values):
        file = self.state / "state/openclaw.sqlite"
        with closing(sqlite3.connect(file)) as database, database:
            database.execute(statement, values)

    def add_task(self, line):
        self.sql(
            "INSERT INTO task_runs VALUES ('exec:calm-reef', ?, 'running', NULL, ?, NULL)",
            line,
            int(self.night.now * 1000) - 1,
        )

    def look(self):
        details = {"status": "running", "sessionId": "calm-reef"}
        self.write(claw_message("toolResult", "Still running.", details=details))

    def ends(self, status="succeeded", error=None):
        self.sql(
            "UPDATE task_runs SET status = ?, error = ?, ended_at = ? "
            "WHERE rowid = (SELECT max(rowid) FROM task_runs)",
            status,
            error,
            int(self.night.now * 1000),
        )
        self.wait(1)


def test_an_openclaw_command_whose_end_wakes_nobody(night):
    session = ClawCommand(night)
    night.passes(25 * MINUTE, step=10 * MINUTE)
    assert session.symptoms() == []
    session.ends()
    night.passes(9 * MINUTE)
    assert session.symptoms() == []
    assert after_a_while(session) == STALL
    (alert,) = night.messages()
    assert "background work of session agent:main:main ended" in alert
    session.prompt("Well?")
    session.reply("It is built.")
    assert after_a_while(session) == []


@pytest.mark.parametrize(
    ("line", "status", "error", "expected"),
    [
        ("make", "failed", "Command failed (exit code 2)", STALL),
        ("make", "timed_out", "Command timed out", STALL),
        ("make", "lost", "backing session missing", STALL),
        ("make", "cancelled", "Cancelled by operator", []),
        ("npm run dev", "timed_out", "Command timed out", []),
    ],
)
def test_how_an_openclaw_command_ended(night, line, status, error, expected):
    session = ClawCommand(night, line=line)
    session.ends(status, error)
    assert after_a_while(session) == expected


def test_openclaw_has_woken_the_agent(night):
    session = ClawCommand(night)
    session.ends()
    assert session.symptoms() == []
    session.hook_message("[OpenClaw exec completion]")
    session.reply("NO_REPLY")
    assert after_a_while(session) == []


@pytest.mark.parametrize(("seconds_ago", "expected"), [(0, []), (MINUTE, STALL)])
def test_openclaw_may_wake_the_agent_in_an_isolated_session(
    night, seconds_ago, expected
):
    session = ClawCommand(night)
    session.ends()
    woken_at = (night.now - seconds_ago) * 1000
    session.list_session(f"{MAIN_KEY}:heartbeat", sessionId="b", updatedAt=woken_at)
    assert after_a_while(session) == expected


@pytest.mark.parametrize(
    ("course", "expected"), [("no look", []), ("look", STALL), ("poll to its end", [])]
)
def test_an_openclaw_command_in_a_later_turn(night, course, expected):
    session = ClawCommand(night)
    session.prompt("And now?")
    if course != "no look":
        session.look()
    if course == "poll to its end":
        session.ends()
    session.reply("That is how it stands.")
    session.wait(MINUTE)
    if course != "poll to its end":
        session.ends()
    assert after_a_while(session) == expected


@pytest.mark.parametrize(
    ("shared", "own", "expected"),
    [(False, None, []), (True, False, []), (False, True, STALL)],
)
def test_the_operator_may_switch_openclaws_wake_off(night, shared, own, expected):
    session = ClawCommand(night)
    config = {
        "tools": {"exec": {"notifyOnExit": shared}},
        "agents": {"entries": {"main": {"tools": {"exec": {"notifyOnExit": own}}}}},
    }
    (session.state / "openclaw.json").write_text(json.dumps(config))
    session.ends()
    assert after_a_while(session) == expected


@pytest.mark.parametrize("course", ["cron", "reset", "same name", "old version"])
def test_other_ends_of_an_openclaw_command_that_are_no_stall(night, course):
    if course == "cron":
        session = ClawCommand(night, key="agent:main:cron:j1")
    else:
        session = ClawCommand(night)
    if course == "reset":
        session.write({"type": "reset"})
        session.wait(1)
    elif course == "same name":  # of another session's command
        session.add_task("ls")
    session.ends()
    if course == "old version":
        session.sql("DROP TABLE task_runs")
    assert after_a_while(session) == []


class HermesTerminal(Transcript):
    """An open session at Hermes's terminal, with a command or a sub-agent in the background."""

    def __init__(self, night, work, **result):
        super().__init__(night, "hermes")
        self.work = work
        self.listing = self.profile.home / "processes.json"
        self.prompt("Build it.")
        self.profile.execute(
            "CREATE TABLE async_delegations (parent_session_id, delegation_id, completed_at, delivery_state)"
        )
        if work == "command":
            started = {"session_id": "proc_1", "notify_on_complete": True}
            self.call("terminal", {"command": "make"}, started | result)
            self.listing.write_text('[{"session_id": "proc_1"}]')
        else:
            started = {"status": "dispatched", "delegation_id": "d1"}
            self.call("delegate_task", {"goal": "Build it."}, started)
        notes.write(self.profile.home, "main", "idle")

    def ends_turn(self):
        self.reply("I will report when it ends.")
        self.wait(5 * MINUTE)

    def work_ends(self):
        if self.work == "command":
            self.listing.write_text("[]")
            os.utime(self.listing, (self.night.now, self.night.now))
        else:
            self.profile.execute(
                "INSERT INTO async_delegations VALUES ('main', 'd1', ?, 'pending')",
                self.night.now,
            )


@pytest.mark.parametrize("work", ["command", "sub-agent"])
def test_work_at_hermess_terminal_whose_end_wakes_nobody(night, work):
    session = HermesTerminal(night, work)
    session.ends_turn()
    assert after_a_while(session) == []
    session.work_ends()
    night.passes(9 * MINUTE)
    assert session.symptoms() == []
    assert after_a_while(session) == STALL
    session.work_ends()  # as when another Hermes writes the list anew
    assert session.symptoms() == STALL
    assert len(night.messages()) == 1
    session.prompt("Well?")
    session.reply("It is built.")
    assert after_a_while(session) == []


@pytest.mark.parametrize("work", ["command", "sub-agent"])
@pytest.mark.parametrize("course", ["woken", "closed", "killed", "not connected"])
def test_ended_work_at_hermess_terminal_that_is_no_stall(night, work, course):
    session = HermesTerminal(night, work)
    home = session.profile.home
    session.ends_turn()
    session.work_ends()
    assert session.symptoms() == []
    if course == "woken":
        session.hook_message("The work has ended.")
        session.reply("It is built.")
    elif course == "closed":
        session.profile.execute("UPDATE sessions SET ended_at = ?", night.now)
    elif course == "killed":
        code = f"import pathlib, {notes.__name__} as n; n.write(pathlib.Path({str(home)!r}), 'main', 'idle')"
        subprocess.run([sys.executable, "-c", code], check=True)
    else:
        shutil.rmtree(home / "cache")
    assert after_a_while(session) == []


@pytest.mark.parametrize(("status", "expected"), [("exited", []), ("running", STALL)])
def test_a_command_that_the_agent_polled_at_hermess_terminal(night, status, expected):
    session = HermesTerminal(night, "command")
    poll = {"action": "poll", "session_id": "proc_1"}
    session.call("process", poll, {"session_id": "proc_1", "status": status})
    session.ends_turn()
    session.work_ends()
    assert after_a_while(session) == expected


@pytest.mark.parametrize(
    "result",
    [{"notify_on_complete": False}, {"pid": os.getpid()}],
    ids=["a server", "unlisted but running"],
)
def test_a_command_at_hermess_terminal_that_owes_no_news(night, result):
    session = HermesTerminal(night, "command", **result)
    session.ends_turn()
    session.work_ends()
    assert after_a_while(session) == []
