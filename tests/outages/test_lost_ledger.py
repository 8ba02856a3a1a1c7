"""A ledger that is damaged, empty or gone is never replaced, and one that cannot be used reaches the phone."""

import sqlite3
import sys
import time
from contextlib import closing

import pytest

from governance.errors import LedgerDamaged
from governance.review import operators
from governance.stack import ledger_watch
from governance.stack.ledger_watch import LedgerWatch
from governance.stack.process_monitor import ProcessMonitor
from tests.fakes.telegram import OPERATOR, TOKEN, refusal
from tests.processes import process
from tests.stopped_writer import holding_the_lock
from tests.world import eventually

pytestmark = pytest.mark.sqlite
RULE = "Never deploy on Fridays."


def spoil_one_table(path):
    with closing(sqlite3.connect(path)) as ledger:
        (size,) = ledger.execute("PRAGMA page_size").fetchone()
        listing = "SELECT rootpage FROM sqlite_master WHERE name = 'proposal'"
        (page,) = ledger.execute(listing).fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)


def spoil_all_but_the_header(path):
    content = path.read_bytes()
    path.write_bytes(content[:4096] + b"\xff" * (len(content) - 4096))


DAMAGES = {
    "deleted": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:20_000]),
    "garbage": lambda path: path.write_bytes(b"garbage" * 1000),
    "pages": spoil_all_but_the_header,
    "one table": spoil_one_table,
}


@pytest.fixture
def paired(world, telegram):
    """The operator is known only to the ledger."""
    world.home.env_file.write_text("")
    world.set(telegram_token=TOKEN, telegram_api_url=telegram.url)
    with world.open().ledger.write() as tx:
        operators.try_code(tx, OPERATOR, "Ann", operators.new_code(tx))
    world.run("teach", "scout", RULE)


@pytest.fixture
def watch(world, paired, monkeypatch):
    monkeypatch.setattr(ledger_watch, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(ledger_watch, "ALARM_AFTER_SECONDS", 0.05)
    return LedgerWatch(world.home, world.open().ledger)


def content_of(path):
    return path.read_bytes() if path.exists() else None


@pytest.mark.parametrize("damage", DAMAGES)
def test_it_is_loud_and_changes_nothing_until_a_restore(
    world, paired, telegram, damage
):
    world.run("backup")
    (backup,) = (world.home.root / "backups").iterdir()
    DAMAGES[damage](world.home.ledger_file)
    found = content_of(world.home.ledger_file)
    commands = ("rules", "doctor", "remember It rains.", "backup", "init --yes", "up")
    for command in commands:
        result = world.attempt(*command.split(" ", 1))
        assert result.code == 1 and f"countersign restore {backup}" in result.err
    assert content_of(world.home.ledger_file) == found
    (alarm,) = telegram.messages
    assert str(backup) in alarm["text"] and alarm["chat"]["id"] == OPERATOR

    world.run("restore", str(backup), "--yes")
    world.run("teach", "scout", "Always cite your sources.")
    first, second = (rule["id"] for rule in world.json("rules"))
    assert first == "L1" != second


def test_a_home_of_an_earlier_release_is_known_by_its_history(world):
    world.run("teach", "scout", RULE)
    (world.home.root / "operators.json").unlink()
    world.home.ledger_file.unlink()
    assert "There is no backup" in world.attempt("rules").err
    assert not world.home.ledger_file.exists()


@pytest.mark.parametrize("damage", ["deleted", "empty"])
def test_a_running_process_makes_no_new_one(world, watch, telegram, damage):
    ledger = world.open().ledger
    content = world.home.ledger_file.read_bytes()
    watch.look()
    DAMAGES[damage](world.home.ledger_file)
    watch.look()
    watch.look()
    ledger.close()
    with pytest.raises(LedgerDamaged), ledger.write():
        pass
    assert len(telegram.messages) == 1 and not content_of(world.home.ledger_file)
    world.home.ledger_file.write_bytes(content)
    watch.look()
    assert "The ledger works again" in world.outbox()[-1]


@pytest.mark.parametrize("lock", ["BEGIN IMMEDIATE", "BEGIN EXCLUSIVE"])
def test_a_stopped_holder_of_the_lock_is_named_once(world, watch, telegram, lock):
    other = LedgerWatch(world.home, world.open().ledger)
    with holding_the_lock(world.home.ledger_file, lock) as holder:
        watch.look()
        assert telegram.messages == []
        telegram.faults["sendMessage"] = lambda _: refusal(502, "Bad Gateway")
        time.sleep(0.1)
        watch.look()
        telegram.faults.clear()
        for each in (watch, other, other, watch):
            each.look()
            time.sleep(0.06)
    (alarm,) = telegram.messages
    assert f"kill -CONT {holder.pid}" in alarm["text"] and "locked" in alarm["text"]
    watch.look()
    other.look()
    assert sum("The ledger works again" in text for text in world.outbox()) == 1


def test_no_part_is_blamed_for_the_ledgers_outage(world, paired):
    app = world.open()
    clock = iter(range(0, 10_000, 100))
    monitor = ProcessMonitor(is_bot=False, uptime=lambda: next(clock))
    (world.home.root / "ledger.damaged").touch()
    for _ in range(3):
        monitor.look(app.ledger, app.fleet, app.home, app.settings)
    assert world.json("incidents") == []


def test_a_database_server_that_is_down_is_told(world, paired, telegram):
    pytest.importorskip("psycopg")
    world.set(database_url="postgresql://user:hunter2@127.0.0.1:1/fleet")
    assert world.attempt("up").code == 1
    (alarm,) = telegram.messages
    assert "cannot be reached" in alarm["text"] and "hunter2" not in alarm["text"]


def test_a_job_that_starts_while_the_server_restarts_sounds_no_alarm(
    world, paired, telegram
):
    pytest.importorskip("psycopg")
    world.set(database_url=f"postgresql:///fleet?host={world.root}")
    with process(world, sys.executable, "-m", "workers.helper") as helper:
        assert helper.wait(60) == 1
    assert "cannot be reached" in helper.log.read_text() and not telegram.messages


def test_the_bot_outlasts_it_and_then_answers(world, phone, monkeypatch):
    monkeypatch.setattr("bot.service.LEDGER_RETRY_SECONDS", 0.05)
    phone.say("status")
    (world.home.root / "ledger.damaged").touch()
    polls = len(phone.telegram.polls)
    phone.telegram.say(f"teach scout: {RULE}")
    eventually(lambda: len(phone.telegram.polls) > polls + 2)
    assert phone.telegram.updates
    (world.home.root / "ledger.damaged").unlink()
    phone.settle()
    assert RULE in world.rule_file().read_text()


def test_the_journal_mode_is_left_as_another_process_has_set_it(world):
    with closing(sqlite3.connect(world.home.ledger_file)) as other:
        other.execute("PRAGMA journal_mode = WAL")
        other.execute("SELECT count(*) FROM proposal").fetchall()
        world.run("teach", "scout", RULE)
    assert ", WAL" in world.attempt("doctor").out
