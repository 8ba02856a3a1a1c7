"""A rule for all agents is written, and taken out, by each node."""

from governance.cli import terminal
from governance.learning import teaching

RULE = "never quote prices in a first email"


def holders(pair, lesson_id):
    rule_files = {
        "scout": pair.main.rule_file(),
        "far": pair.attic.root / "far" / "AGENTS.md",
    }
    return [
        agent
        for agent, path in rule_files.items()
        if path.exists() and f"[{lesson_id}]" in path.read_text()
    ]


def test_a_fleet_rule_reaches_every_node_and_leaves_it(pair):
    assert "L1 · all agents" in pair.say(f"teach all: {RULE}")
    assert holders(pair, "L1") == ["scout", "far"]
    assert pair.attic.commits() == ["Apply L1 for far"]
    for phrase in ("apply L1", "restore L1"):
        (pair.attic.root / "far" / "AGENTS.md").write_text("")
        pair.say(phrase)
        assert holders(pair, "L1") == ["scout", "far"]
    pair.run("rulebook")
    assert pair.main.json("incidents") == []
    said = pair.say("undo L1")
    assert "out on node main" in said and "out on node attic" in said
    assert holders(pair, "L1") == []


def test_a_rule_of_another_node_is_shared_and_given_back(pair):
    pair.say(f"teach far: {RULE}")
    assert holders(pair, "L1") == ["far"]
    pair.say("share L1")
    assert holders(pair, "L1") == ["scout", "far"]
    pair.say("undo share L1.")
    assert holders(pair, "L1") == ["far"]
    pair.say("undo L1")
    assert holders(pair, "L1") == []


def test_a_check_reaches_another_node_and_its_stops_come_back(pair):
    folder = pair.attic.home.root / "hooks" / "far"
    (folder / "journal").mkdir(parents=True)
    pair.say("teach all: never force-push")
    said = pair.say('enforce L1 {"commands": ["git push --force"]}')
    assert "L1 is enforced" in said and "back-test" in said
    assert "git push" in (folder / "checks.json").read_text()
    note = '{"event": "stopped", "rule": "L1", "what": "git push --force"}'
    (folder / "journal" / "1.json").write_text(note)
    pair.run("check_journal")
    assert "stopped 1 call: 1 heeded" in pair.say("why L1")
    pair.say("relax L1")
    assert not (folder / "checks.json").exists()


def test_a_taught_check_reaches_the_hook_of_another_node(pair):
    published = pair.attic.home.root / "hooks" / "far" / "checks.json"
    published.parent.mkdir(parents=True)
    pair.say(f"teach far: {RULE}")
    main = pair.main.open(pair.ledger)
    intent = teaching.with_check(
        main, "far", RULE, '{"commands": ["quote"]}', strict=False
    )
    with pair.ledger.write() as tx:
        answer = main.dialogue.act(tx, terminal.operator(), intent)
    assert "Transcripts on other nodes were not tried: far." in answer.messages[-1].text
    pair.work()
    assert '"quote"' in published.read_text()
