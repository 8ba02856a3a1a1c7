"""A rename carries all that the agent has, whether the command makes it or only completes it."""

import json
import re

import pytest
import sqlalchemy as sa

from governance.connect.connections import Connections
from governance.ledger import jobs, schema
from governance.roster import change
from tests.evals.fleet import INVOICES, drafter, work
from tests.gates.test_standing import TO, grant, news
from tests.hooks.hosts import EMAIL, Host
from tests.roster.lived_in import RULE, live, rename_by_hand

DRAFT = {"channel": "email", "to": "a@example.com", "body": "Hello."}
# Words for people, which tell what was true at the time.
PROSE = {"outbox.text", "outbox.buttons", "job.receipt", "incident.detail"}


def traces_of(world, name):
    """The columns that still hold the name, other than in a path."""
    pattern = re.compile(rf"(?<![\w/-]){name}(?![\w/-])")
    found = set()
    with world.open().ledger.read() as tx:
        for table in schema.metadata.sorted_tables:
            for row in tx.rows(sa.select(table)):
                for column, value in row.items():
                    if pattern.search(json.dumps(value, default=repr)):
                        label = f"{table.name}.{column}"
                        if table is schema.fact:
                            label = row["key"]
                        elif table is schema.audit:
                            label = row["action"]
                        found.add(label)
    return found - PROSE


def test_a_rename_carries_everything(world, scout, client_of):
    live(world, scout)
    world.run("freeze", "scout")
    said = world.run("agent", "rename", "Scout", "ranger", "--yes")
    assert "Renamed scout to ranger" in said
    assert traces_of(world, "scout") == {
        "agent.renamed",
        "counter:token:scout",
        "known_agents",
        "token_origin:ranger",
    }
    assert scout.http.post("/v1/drafts", json=DRAFT).status_code == 423
    world.run("unfreeze", "ranger")

    assert world.run("token", "ranger").strip() == scout.token
    assert {entry["agent"] for entry in world.json("pending")} == {"ranger"}
    assert scout.redeem("D1").status_code == 200
    found = scout.post("recall", query="When does the supplier ship?")["memories"]
    assert found[0]["text"] == "The supplier ships on Tuesdays."
    assert "L1" in world.run("history", "ranger")
    assert world.reflect()["outcome"] != "staged" and len(world.json("rules")) == 2
    world.run("undo", "L1")
    assert RULE not in world.rule_file("ranger").read_text()

    folder = world.root / "another"
    folder.mkdir()
    options = ("--runtime", "generic", "--workspace", folder, "--transcripts", folder)
    world.run("agent", "add", "scout", *map(str, options), "--yes")
    other = client_of("scout")
    assert other.token != scout.token
    assert other.http.get("/v1/proposals/D2").status_code == 404
    assert scout.state("D2") == "pending"


def test_a_rename_by_hand_is_noticed_and_mended(world, scout):
    live(world, scout)
    before = [text.replace("scout", "ranger") for text in world.pending()]
    rename_by_hand(world, "scout", "ranger")
    command = "countersign agent rename scout ranger"
    doctor = world.attempt("doctor")
    assert doctor.code and command in doctor.out
    assert command in world.attempt("status").out
    assert "countersign doctor" in scout.http.get("/v1/proposals/D2").text
    for job in ("patrol", "patrol", "sweep", "rulebook"):
        world.run("run", job)
    assert sum(command in text for text in world.outbox()) == 1

    world.run(*command.split()[1:], "--yes")
    assert command not in world.attempt("doctor").out
    assert "agent_missing" not in str(world.json("incidents"))
    world.run("run", "reflector")
    assert world.pending() == before and scout.state("D2") == "pending"
    assert world.rule_file("ranger").read_text().count(RULE) == 1


def test_two_agents_swap_names_by_way_of_a_third(world):
    world.add_agent("clerk")
    world.run("teach", "scout", RULE)
    rule_file = world.rule_file("scout")
    for old, new in [("scout", "spare"), ("clerk", "scout"), ("spare", "clerk")]:
        world.run("agent", "rename", old, new, "--yes")
    assert world.json("why", "L1")[0]["agent"] == "clerk"
    assert world.rule_file("clerk") == rule_file and RULE in rule_file.read_text()
    assert "agent rename" not in world.attempt("doctor").out


def test_an_agent_taken_out_by_hand_gets_both_ways_out(world):
    world.run("teach", "scout", RULE)
    del world.config["agents"]["scout"]
    world.add_agent("clerk")
    said = world.attempt("doctor").out
    assert "agent rename scout NEW" in said and "agent remove scout" in said
    world.run("agent", "remove", "scout", "--yes")
    assert "agent remove" not in world.attempt("doctor").out


def test_hooks_follow_and_a_running_session_stays_gated(world, host, api):
    host.connect()
    world.run("teach", "desk", "Never use npm.", "--check", '{"commands": ["npm"]}')
    running = host.command()
    world.run("agent", "rename", "desk", "front", "--yes")
    world.run("agent", "rename", "front", "lobby", "--yes")
    assert " desk " not in host.hooks_file.read_text()
    renamed = Host(world, host.runtime, "lobby")
    renamed.workspace = host.workspace
    assert "Held as D4" in renamed.call(*EMAIL).reason
    assert "Held as D4" in host.feed(host.event(*EMAIL), running).reason
    npm = host.event("Bash", {"command": "npm i"})
    assert "[L1]" in host.feed(npm, running).reason
    world.run("freeze", "lobby")
    assert not host.feed(host.event("Read", {"file_path": "a"}), running).runs
    checks = {
        check["name"]: check
        for check in json.loads(world.attempt("doctor", "--json").out)
    }
    assert checks["hook of lobby"]["status"] != "failed"
    world.run("disconnect", "lobby", "--yes")
    assert not host.hooks_file.exists()


def test_a_rename_that_was_cut_short_is_completed(world, claude, api, monkeypatch):
    claude.connect()
    with monkeypatch.context() as patch:
        patch.setattr(Connections, "rename", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            world.run("agent", "rename", "desk", "front", "--yes")
    assert "Held as D4" in claude.call(*EMAIL).reason
    world.run("run", "roster")
    assert " front " in claude.hooks_file.read_text()


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("scuot", "x", "Did you mean scout?"),
        ("scout", "Clerk", "There is an agent clerk already"),
        ("scout", "../x", "will not do"),
        ("scout", "all", "stands for every agent"),
        ("scout", "scout", "already"),
        ("scout", "gone", "has left its history"),
    ],
)
def test_a_wrong_rename_changes_nothing(world, old, new, error):
    world.add_agent("clerk")
    world.add_agent("gone")
    world.run("teach", "gone", RULE)
    world.run("agent", "remove", "gone", "--yes")
    before = world.home.fleet_file.read_bytes()
    result = world.attempt("agent", "rename", old, new, "--yes")
    assert result.code == 1 and error in result.err
    assert world.home.fleet_file.read_bytes() == before


def test_a_name_that_the_ledger_uses_for_other_things(world):
    world.add_agent("digest")
    world.add_agent("Digest2")
    world.run("teach", "all", RULE)
    world.run("agent", "rename", "digest", "main", "--yes")
    world.run("agent", "rename", "main", "digest", "--yes")
    world.run("undo", "L1")
    assert RULE not in (world.root / "digest/AGENTS.md").read_text()


def test_it_waits_for_a_job_that_works_on_the_agent(world, monkeypatch):
    monkeypatch.setattr(change, "_WAIT_SECONDS", 0)
    with world.open().ledger.write() as tx:
        jobs.claim(tx, jobs.add(tx, "reflector", "scout"))
    result = world.attempt("agent", "rename", "scout", "ranger", "--yes")
    assert "The job reflector is still running" in result.err
    assert list(world.open().fleet.agents) == ["scout"]


def test_a_history_is_never_given_to_another_agent(world):
    world.add_agent("clerk")
    world.run("teach", "scout", RULE)
    rename_by_hand(world, "scout", "ranger")
    mistyped = world.attempt("agent", "rename", "scout", "clerk", "--yes")
    assert "Run `countersign agent rename scout ranger`" in mistyped.err

    world.run("agent", "rename", "scout", "ranger", "--yes")
    world.run("agent", "remove", "ranger", "--yes")
    turned_round = world.attempt("agent", "rename", "ranger", "clerk", "--yes")
    assert "ranger was removed" in turned_round.err
    assert world.json("why", "L1")[0]["agent"] == "ranger"


def test_a_standing_approval_follows(world, scout):
    grant(world, lambda: scout.draft(news(), TO))
    world.run("agent", "rename", "scout", "ranger", "--yes")
    assert "ranger" in world.run("standing")
    assert scout.state(scout.draft(news(), TO)) == "approved"


def test_a_skill_and_a_check_follow_a_rename_and_a_move(world, model, api):
    model.drafter = drafter
    world.add_agent("coder", "claude-code")
    work(world, "a", INVOICES, "October")
    work(world, "b", INVOICES, "November")
    world.run("run", "harvester", "--agent", "coder")
    world.run("show", "S1")
    world.run("apply", "S1")
    check = '{"commands": ["npm i"]}'
    world.run("teach", "coder", "Never use npm.", "--check", check)
    Host(world, "claude-code", "coder").connect()

    world.run("agent", "rename", "coder", "builder", "--yes")
    assert traces_of(world, "coder") == {
        "agent.renamed",
        "counter:token:coder",
        "known_agents",
        "token_origin:builder",
    }
    host = Host(world, "claude-code", "builder")
    host.workspace = world.root / "new"
    host.workspace.mkdir()
    world.run("agent", "move", "builder", str(host.workspace), "--yes")
    assert "Never use npm." in host.call("Bash", {"command": "npm i left-pad"}).reason
    (skill,) = world.root.glob("*/.claude/skills/*/SKILL.md")
    assert skill.is_relative_to(host.workspace)
    world.run("undo", "S1")
    assert not skill.exists()
