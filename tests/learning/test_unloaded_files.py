"""A rule is applied only to a file that its host loads, and no link is broken."""

import json
import os

import pytest

from tests.patrol.night import Night
from tests.runtimes.records import claude_typed
from tests.world import append

RULE = "Never quote prices in a first email."
CLAUDE_FILE = ".claude/rules/countersign.md"


@pytest.fixture
def vault(world):
    (world.root / "vault").mkdir()
    (world.root / "vault/AGENTS.md").write_text("Be brief.\n")
    return world.root / "vault"


@pytest.fixture
def codex_config(world, monkeypatch):
    (world.root / "codex").mkdir()
    monkeypatch.setenv("CODEX_HOME", str(world.root / "codex"))
    return world.root / "codex/config.toml"


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def teach(world):
    result = world.attempt("teach", "desk", RULE)
    return result.out + result.err


def doctor(world):
    checks = json.loads(world.attempt("doctor", "--json").out)
    return next(check for check in checks if check["name"] == "desk: rules")


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_openclaw_opens_no_link(world, vault, link):
    world.add_agent("desk", "openclaw")
    path = world.root / "desk/AGENTS.md"
    link(vault / "AGENTS.md", path)
    said = teach(world)
    assert "L1 is not applied" in said
    assert "desk/AGENTS.md is not loaded" in said
    assert path.samefile(vault / "AGENTS.md")
    assert path.read_text() == "Be brief.\n"
    assert doctor(world)["status"] == "failed"
    assert "link, and OpenClaw opens none" in world.attempt("audit").out

    path.unlink()
    path.write_text("Be brief.\n")
    assert "Applied" in world.run("apply", "L1")
    assert doctor(world)["status"] == "ok"


@pytest.mark.parametrize("runtime", ["codex", "opencode", "generic"])
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_other_hosts_follow_a_link_which_stays(world, vault, runtime, link):
    world.add_agent("desk", runtime)
    path = world.root / "desk/AGENTS.md"
    link(vault / "AGENTS.md", path)
    assert "Applied" in teach(world)
    assert RULE in (vault / "AGENTS.md").read_text()
    world.run("undo", "L1")
    assert path.samefile(vault / "AGENTS.md")
    assert path.read_text() == "Be brief.\n"
    assert not list(world.root.rglob("*.countersign-tmp"))


def test_claude_codes_file_may_be_a_hard_link(world, vault):
    world.add_agent("desk", "claude-code")
    path = world.root / "desk" / CLAUDE_FILE
    path.parent.mkdir(parents=True)
    os.link(vault / "AGENTS.md", path)
    assert "Applied" in teach(world)
    assert RULE in (vault / "AGENTS.md").read_text()


def test_agents_that_share_a_hard_link_share_their_rules(world, vault):
    world.add_agent("desk", "codex")
    for agent in ("desk", "scout"):
        os.link(vault / "AGENTS.md", world.root / agent / "AGENTS.md")
    assert "desk, scout" in teach(world)


def test_a_link_made_after_the_rule_opens_an_incident(world, vault):
    world.add_agent("desk", "openclaw")
    teach(world)
    path = world.root / "desk/AGENTS.md"
    path.replace(vault / "AGENTS.md")
    path.symlink_to(vault / "AGENTS.md")
    world.run("run", "rulebook")
    assert "it is a symlink" in Night(world).detail("rule_missing")
    assert doctor(world)["status"] == "failed"


def test_openclaw_can_be_told_to_load_nothing(world):
    world.add_agent("desk", "openclaw", transcripts=world.root / "claw/agents/main")
    config = {"agents": {"entries": {"main": {"contextInjection": "never"}}}}
    put(world.root / "claw/openclaw.json", json.dumps(config))
    assert doctor(world)["status"] == "warning"
    assert "contextInjection" in teach(world)


@pytest.mark.parametrize("linked", [".claude", ".claude/rules", CLAUDE_FILE])
@pytest.mark.parametrize(
    ("folder", "is_loaded"), [("vault", False), ("desk/docs", True)]
)
def test_claude_code_follows_no_link_out_of_the_workspace(
    world, linked, folder, is_loaded
):
    world.add_agent("desk", "claude-code")
    put(world.root / folder / CLAUDE_FILE, "")
    link = world.root / "desk" / linked
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(world.root / folder / linked)
    said = teach(world)
    assert ("Applied" in said) == is_loaded
    assert (f"{linked} is a symlink" in said) != is_loaded


@pytest.mark.parametrize(
    ("settings", "is_loaded"),
    [
        ({"claudeMdExcludes": ["**/.claude/rules/**"]}, False),
        ({"claudeMdExcludes": ["**/rules/*.{md,txt}"]}, False),
        ({"claudeMdExcludes": ["**/CLAUDE.md", "*.md", 7]}, True),
        ({"env": {"CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1"}}, False),
        ({"env": {"CLAUDE_CODE_DISABLE_CLAUDE_MDS": "0"}}, True),
        ([], True),
    ],
)
def test_claude_codes_settings_can_leave_the_file_out(world, settings, is_loaded):
    world.add_agent("desk", "claude-code")
    put(world.root / "desk/.claude/settings.json", json.dumps(settings))
    assert ("Applied" in teach(world)) == is_loaded


def test_front_matter_can_limit_the_file_to_some_paths(world):
    world.add_agent("desk", "claude-code")
    put(world.root / "desk" / CLAUDE_FILE, "---\npaths: ['src/**']\n---\n")
    assert "front matter" in teach(world)


@pytest.mark.parametrize(
    ("trust", "project_config", "cause"),
    [
        ("untrusted", "", "untrusted"),
        ("trusted", "project_doc_max_bytes = 0", "project_doc_max_bytes is 0"),
        ("trusted", "", "Applied"),
    ],
)
def test_codexs_settings(world, codex_config, trust, project_config, cause):
    world.add_agent("desk", "codex")
    workspace = world.root / "desk"
    codex_config.write_text(f'[projects."{workspace}"]\ntrust_level = "{trust}"\n')
    put(workspace / ".codex/config.toml", project_config)
    assert cause in teach(world)


def test_the_phone_says_what_is_in_the_way(world, phone, vault):
    world.add_agent("desk", "claude-code")
    (world.root / "desk/.claude").symlink_to(vault)
    append(world.logs("desk") / "main.jsonl", claude_typed(RULE))
    world.reflect("--agent", "desk")
    phone.say("show L1")
    said = phone.say("apply L1")
    print(said)
    assert "Replace the link with a copy" in said
