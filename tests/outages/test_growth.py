"""No table grows for ever unless somebody has said why."""

import re

import sqlalchemy as sa

from governance.ledger import key_values, schema
from governance.memory import usage
from tests.world import ROOT

DAY = 86_400


def test_the_manual_says_what_bounds_each_table():
    page = (ROOT / "docs/reference/home-and-stack.md").read_text()
    section = page.partition("## Retention")[2].partition("\n## ")[0]
    named = set(re.findall(r"`(\w+)`", section))
    assert set(schema.metadata.tables) - named == set()


def test_old_rows_go_and_those_that_decide_something_stay(world):
    (world.root / "scout/MEMORY.md").write_text("A note.\n")
    (world.root / "scout/USER.md").write_text("Ann.\n")
    world.run("run", "drift")
    (world.root / "scout/MEMORY.md").unlink()
    world.run("run", "drift")
    world.run("pending")
    world.run("keep", "C1")
    ledger = world.open().ledger
    with ledger.write() as tx:
        long_ago = tx.now - 500 * DAY
        usage.note_active(tx, "scout", [long_ago - day * DAY for day in range(50)])
        for state in ("listed", "ignored"):
            row = {"agent": "scout", "seen_at": long_ago, "state": state}
            tx.insert(schema.ungated_tool, name=state, **row)
        empty = {"occurrences": [], "outline": [], "outcome": "not worth it"}
        tx.insert(schema.evals.workflow, agent="scout", at=long_ago, **empty)
        key_values.put(tx, "purged:D9", True)
    world.run("run", "retention")
    with ledger.read() as tx:
        assert tx.count(schema.active_day) == usage.TIERS["cold"] + 1
        assert tx.values(sa.select(schema.ungated_tool.c.name)) == ["ignored"]
        assert not tx.count(schema.evals.workflow)
        assert not key_values.under(tx, "purged:")
        assert tx.count(schema.patrol.watched_file) == 2  # C1 can still be reverted

    with ledger.write() as tx:
        tx.change(schema.proposal.update().values(decided_at=long_ago))
    world.run("run", "retention")
    with ledger.read() as tx:
        (path,) = tx.values(sa.select(schema.patrol.watched_file.c.path))
    assert path.endswith("USER.md")


def test_an_old_card_stays_until_it_shows_its_decision(world, phone, scout):
    scout.draft()
    phone.settle()
    phone.stop()
    with world.open().ledger.write() as tx:
        tx.change(schema.outbox.update().values(created_at=tx.now - 40 * DAY))
    world.run("reject", "D1")
    world.run("run", "retention")
    phone.start()
    phone.say("cost")
    assert "rejected" in phone.card("D1")["text"]
    world.run("run", "retention")
    assert not any("D1 · scout" in text for text in world.outbox())
