"""The audit trail, retention and uninstalling."""

import pytest

from governance.history import commits
from governance.keeping.retention import Pruner
from governance.ledger import schema
from governance.stack import service
from tests.world import git, make_repository

RULE, DAY = "Never deploy on Fridays.", 86_400


def test_log_searches_by_id_words_agent_and_time(world, scout):
    world.add_agent("clerk")
    world.teach(RULE)
    world.teach("Всегда указывай источник на 100%.", agent="clerk")
    world.run("apply", "L1")
    scout.pay(payee="Acme Ltd")
    assert [each["action"] for each in world.json("log", "l1")][:2] == ["proposal.staged", "proposal.approved"]
    (line,) = world.run("log", "FRIDAYS", "approved").splitlines()
    assert "L1" in line and "by the terminal" in line and RULE in line
    assert "49.00 USD Acme Ltd" in world.run("log", "acme")
    for search in (["--agent", "Clerk"], ["ИСТОЧНИК"], ["%"]):
        assert {each["subject"] for each in world.json("log", *search)} == {"L2"}
    assert len(world.json("log", "-n", "2", "--since", "1h")) == 2 and world.json("log", "L10") == []
    assert "should be a span" in world.attempt("log", "--since", "soon").err


def prune(world, days_later):
    countersign = world.open()
    moment = countersign.ledger.clock() + days_later * DAY
    countersign.ledger.clock = lambda: moment
    return Pruner(countersign.ledger, world.home, countersign.fleet.retention).run()["dropped"]


def test_retention_drops_the_old_and_keeps_all_that_still_decides(world, scout, monkeypatch):
    (world.root / "scout" / "a.txt").write_text("Attached.")
    world.teach(RULE, "Always sign as the team.")
    world.run("apply", "L1")
    scout.post("memories", text="The supplier ships on Tuesdays.")
    sent = scout.call("mail__send_email", to="a@example.com", body="Hi", attachments=["a.txt"])["id"]
    open_draft, payment = scout.draft(), scout.pay()
    world.run("reject", sent)
    world.run("reject", payment)
    world.deliver_outbox()
    why, history = world.run("why", "L1"), world.commits()
    assert prune(world, 29) == {}
    assert prune(world, 31).keys() >= {"outbox", "attachment"} and not any((world.home.root / "attachments").iterdir())
    monkeypatch.setattr(commits, "_MOST_LOOSE_OBJECTS", 1)
    assert prune(world, 366)["proposal"] == 1
    assert world.run("why", "L1") == why and world.commits() == history
    assert not list((world.home.root / "history" / ".git" / "objects").glob("??/*"))
    assert {each["id"] for each in world.json("pending")} == {"L2", open_draft} and scout.state(payment) == "rejected"
    assert world.json("run", "consolidator")[0]["receipt"]["quarantined"] == []
    assert scout.draft(to="new@example.com") == "D3"
    world.run("apply", "L2")
    with world.open().ledger.read() as tx:
        assert tx.count(schema.audit, schema.audit.c.subject == sent) == 0


@pytest.fixture
def installed(world):
    world.add_agent("coder", "claude-code")
    make_repository(world.root / "coder")
    world.rule_file().write_bytes(b"Mine.\r\n")
    world.teach(RULE)
    world.run("apply", "L1")
    world.attempt("connect", "coder", "--yes")
    service.install(world.home, unit := service.unit_for(world.home))
    return unit


def test_uninstall_leaves_the_agents_as_they_were_and_keeps_the_data(world, installed):
    assert "Nothing was changed" in world.attempt("uninstall", typed="n\n").err and installed.path.exists()
    assert "Restart the host of coder" in world.run("uninstall", "--yes")
    assert world.rule_file().read_bytes() == b"Mine.\r\n" and not installed.path.exists()
    assert git(world.root / "coder", "status", "--short", "--ignored") == ""
    assert "Nothing is installed" in world.run("uninstall")
    world.run("run", "rulebook")
    assert RULE in world.rule_file().read_text()


def test_uninstall_deletes_only_its_own_data_and_only_when_told(world, installed):
    (world.home.root / "notes.txt").write_text("Mine.")
    world.run("backup")
    assert "notes.txt" in world.run("uninstall", "--delete-data", "--yes")
    assert [each.name for each in world.home.root.iterdir()] == ["notes.txt"]


def test_a_block_that_cannot_be_removed_keeps_the_data(world, installed):
    world.rule_file().write_text(world.rule_file().read_text().replace("<!-- countersign:end -->", ""))
    failed = world.attempt("uninstall", "--delete-data", "--yes")
    assert failed.code == 1 and "AGENTS.md" in failed.err and len(world.json("rules")) == 1
    assert not installed.path.exists()
