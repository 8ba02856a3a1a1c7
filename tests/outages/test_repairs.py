"""What a power cut, a typo, a new host name or a step of the clock leaves behind."""

import errno
import os
import socket
import time

import psutil
import pytest

from governance.history.commits import History
from governance.ledger import process_heartbeats, process_identity, schema
from governance.reloading import ReloadingApp
from governance.stack import chroma, supervisor
from tests.processes import running_stack
from tests.world import eventually

RULE = "Never deploy on Fridays."
SECRET = "correct-horse-battery"


def objects(world):
    return sorted((world.home.root / "history/.git/objects").glob("??/*"))


def overwrite(paths, content):
    for path in paths:
        path.chmod(0o600)
        path.write_bytes(content(path.read_bytes()))


DAMAGES = {
    "empty objects": lambda world: overwrite(objects(world), lambda _: b""),
    "cut objects": lambda world: overwrite(objects(world), lambda found: found[:12]),
    "zeroed objects": lambda world: overwrite(objects(world), lambda _: bytes(60)),
    "lost objects": lambda world: [path.unlink() for path in objects(world)],
    "zeroed branch": lambda world: overwrite(
        [world.home.root / "history/.git/refs/heads/main"], lambda _: bytes(41)
    ),
    "zeroed settings": lambda world: overwrite(
        [world.home.root / "history/.git/config"], lambda _: bytes(41)
    ),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_history_is_set_aside_and_the_lesson_is_finished(world, damage):
    world.run("teach", "scout", RULE)
    world.run("run", "drift")
    DAMAGES[damage](world)
    assert world.json("teach", "scout", "Always cite sources.")[0]["state"] == "done"
    assert world.commits()[-1] == "Apply L2 for scout"
    world.run("run", "drift")
    world.run("undo", "L1")
    assert RULE not in world.rule_file().read_text() and world.pending() == []
    assert sum("started a new one" in text for text in world.outbox()) == 1
    assert len(list(world.home.root.glob("history-replaced-*"))) == 1


@pytest.mark.parametrize(
    "steps",
    [
        [{"notes": b"1"}, {"notes/may": b"2"}, {"notes": None}],
        [{"notes": b"1"}, {"notes/may": b"2", "notes": None}],
        [{"notes/may": b"1"}, {"notes": b"2"}, {"notes/may": None}],
        [{"notes/may": b"1"}, {"notes": b"2", "notes/may": None}],
    ],
)
def test_a_file_that_trades_places_with_a_folder_is_no_damage(world, steps):
    world.run("teach", "scout", RULE)
    history = History(world.home)
    blobs = []
    for step in steps:
        contents = {world.root / name: content for name, content in step.items()}
        blobs += history.record(contents, "Record").values()

    assert [history.blob(blob) for blob in blobs if blob] == [b"1", b"2"]
    assert "Apply L1 for scout" in world.commits()


def test_an_approval_outlasts_a_full_disk_in_the_workspace(world, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    world.talk(RULE)
    world.run("run", "reflector")
    world.run("pending")
    with monkeypatch.context() as full:
        full.setattr("governance.history.files._write_durably", no_room)
        result = world.attempt("apply", "L1")
    assert "L1 is saved, but the disk is full" in result.out + result.err

    world.run("run", "rulebook")
    assert RULE in world.rule_file().read_text()
    assert world.json("why", "L1")[0]["state"] == "done"


def test_every_typo_in_the_fleet_is_told(world, monkeypatch):
    monkeypatch.setenv("COUNTERSIGN_HOME", str(world.home.root))
    right = world.home.fleet_file.read_text()
    app = ReloadingApp()
    for _ in range(5):
        world.home.fleet_file.write_text("agents: [")
        with app.current(fresh=True).ledger.read() as tx:
            [incident] = tx.rows(
                schema.patrol.incident.select().filter_by(resolved_at=None)
            )
        assert incident["alert_id"]
        world.home.fleet_file.write_text(right)
        app.current(fresh=True)


def test_a_deleted_script_comes_back_executable(world):
    folder = world.root / "scout/skills/tidy"
    folder.mkdir(parents=True)
    for name, mode in (("run.sh", 0o755), ("SKILL.md", 0o644)):
        (folder / name).write_text(f"echo {name}\n")
        (folder / name).chmod(mode)
    world.run("run", "drift")
    for path in list(folder.iterdir()):
        path.unlink()
    world.run("run", "drift")
    world.run("pending")
    world.run("revert", "C1", "C2")
    assert os.access(folder / "run.sh", os.X_OK)
    assert not (folder / "SKILL.md").stat().st_mode & 0o111


def test_purge_names_the_backups_that_hold_the_secret(world):
    clean = world.json("backup")["path"]
    (world.root / "scout/MEMORY.md").write_text(f"The door opens to {SECRET}.\n")
    world.run("run", "drift")
    in_history = world.json("backup")["path"]
    said = world.run("purge", SECRET)
    assert f"The backup {in_history} holds it" in said and clean not in said


def test_the_stack_starts_from_the_last_good_fleet_file(world, monkeypatch):
    monkeypatch.setenv("COUNTERSIGN_HOME", str(world.home.root))
    world.run("rules")
    world.home.fleet_file.write_text("agnets: {}\n")
    live = ReloadingApp()
    assert list(live.current(fresh=True).fleet.agents) == ["scout"]
    assert "Did you mean agents?" in world.attempt("rules").err
    world.configure()
    assert "Did you mean agents?" in world.outbox()[0]
    live.current()
    assert world.json("incidents") == []


def test_a_process_keeps_its_identity_through_a_new_host_name_and_a_clock_step(
    monkeypatch,
):
    owner = process_identity.identify()
    boot = psutil.boot_time()
    monkeypatch.setattr(socket, "gethostname", lambda: "another-name")
    monkeypatch.setattr(psutil._psplatform, "boot_time", lambda: boot + 3600)
    assert process_identity.is_alive(owner) and process_identity.identify() == owner


@pytest.mark.parametrize("step", [3600, -3600])
def test_a_clock_step_changes_the_age_of_no_heartbeat(world, monkeypatch, step):
    ledger = world.open().ledger
    with ledger.write() as tx:
        for name in ("bot", "scheduler"):
            process_heartbeats.beat(tx, name)
        hung = schema.part.update().where(schema.part.c.name == "bot")
        tx.change(hung.values(seen_at=tx.now - 100))
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + step)
    ledger.clock = time.time
    with ledger.read() as tx:
        assert process_heartbeats.heartbeat(tx, "scheduler").alive
        assert not process_heartbeats.heartbeat(tx, "bot").alive


@pytest.mark.stack
@pytest.mark.slow
def test_a_typo_and_a_damaged_index_stop_nothing(world, telegram):
    world.run("remember", "The office closes at six.")
    (world.home.root / "chroma").mkdir()
    (world.home.root / "chroma/chroma.sqlite3").write_bytes(b"garbage" * 9000)
    world.home.fleet_file.write_text("agnets: {}\n")
    with running_stack(world) as stack:
        eventually(lambda: telegram.containing("I rebuilt it from the ledger"), 90)
        assert telegram.containing("go on with the last good one")
        assert chroma.answers(stack.endpoints.chroma_url)
        supervisor.parts(world.home)["api"].suspend()
        assert world.run("down") == "Stopped.\n" and not supervisor.parts(world.home)
