"""`init` asks five questions at most, and a second run changes only what is new."""

import re
from contextlib import closing

import pytest
import typer

from governance.cli.choosing_agents import chosen_by
from governance.config.fleet import Models
from governance.connect import record
from governance.errors import CountersignError
from tests.fakes.model import KEY
from tests.fakes.telegram import TOKEN, FakeTelegram
from tests.runtimes.records import claude_typed
from tests.world import append, make_repository

NAMES = ["blog", "docs", "shop", "wiki"]


def work_in(world, folder):
    folder.mkdir(exist_ok=True)
    project = re.sub(r"[^A-Za-z0-9]", "-", str(folder))
    append(
        world.root / ".claude/projects" / project / "one.jsonl",
        claude_typed(f"Never deploy {folder.name} on Fridays.", cwd=str(folder)),
    )


@pytest.fixture
def questions(world, monkeypatch):
    """The prompts that were shown, hidden ones too. Answers go into `questions.answers`."""

    class Questions(list):
        answers = []

    asked = Questions()

    def answer(text, default=None, **_):
        asked.append(text)
        if not asked.answers:
            raise typer.Abort  # as at Ctrl-C, or at the end of input
        given = asked.answers.pop(0)
        return default if given == "" else given

    monkeypatch.setattr("typer.prompt", answer)
    monkeypatch.setattr("typer.confirm", answer)
    world.home.fleet_file.unlink()
    for name in NAMES:
        work_in(world, world.root / name)
    work_in(world, world.root)
    return asked


def agents(world):
    return list(world.open().fleet.agents)


def test_one_list_is_ticked_and_connected_and_the_home_folder_is_no_agent(
    world, questions
):
    make_repository(world.root)  # dotfiles
    questions.answers = ["not 2", "anthropic", KEY, "", False]
    said = world.run("init")
    assert "Found 4 agents" in said and len(questions) == 5
    assert agents(world) == list(record.load(world.home).links)
    assert agents(world) == ["blog", "shop", "wiki"]
    assert "Connected blog, shop, wiki." in said


@pytest.mark.parametrize(
    ("answers", "server"),
    [
        (["qwen3 http://localhost:11434/v1", "", False], "http://localhost:11434/v1"),
        (["big, small", "sk-made-up", ""], "https://api.openai.com/v1"),
    ],
)
def test_a_server_of_ones_own_takes_five_questions_too(
    world, questions, answers, server
):
    questions.answers = ["", "openai", *answers]
    assert "Learning starts from now" in world.run("init")
    assert len(questions) == 5 and world.open().settings.openai_base_url == server
    assert world.open().fleet.models.reflector in answers[0]


def test_without_its_key_the_history_waits_and_nothing_fails(world, questions):
    questions.answers = ["", "anthropic", "", ""]
    result = world.attempt("init")
    assert (result.code, result.err) == (0, "")
    assert result.out.count("Set COUNTERSIGN_ANTHROPIC_API_KEY") == 1
    status = world.attempt("status").out
    assert status.count("1 passage to reflect on") == 4 and "I1" not in status


def test_a_second_run_changes_only_what_is_new(world, questions):
    questions.answers = ["1-3", "none", "", True]
    world.run("init")
    world.run("disconnect", "blog", "--yes")
    world.home.fleet_file.write_text("# Mine.\n" + world.home.fleet_file.read_text())
    before = world.home.fleet_file.read_text()
    assert "You left out wiki" in world.run("init", "--yes")
    assert world.home.fleet_file.read_text() == before

    work_in(world, world.root / "news")
    questions.answers = ["", "", True]
    said = world.run("init")
    assert "[x]  1  news" in said and "[ ]  2  wiki" in said
    assert agents(world) == ["blog", "docs", "shop", "news"]
    assert set(before.splitlines()) < set(
        world.home.fleet_file.read_text().splitlines()
    )
    assert list(record.load(world.home).links) == ["docs", "shop", "news"]
    assert len(world.pending()) == 4

    world.run("init", "--yes", "--provider", "claude-cli")
    assert world.open().fleet.models.provider == "claude-cli"


def test_a_run_that_was_cut_short_is_completed_by_the_next(world, questions):
    questions.answers = ["shop", "none"]
    stopped = world.attempt("init")
    assert stopped.code == 1 and "`countersign init` again" in stopped.err
    questions.answers = ["", "", True]
    assert "Connected shop." in world.run("init") and len(world.pending()) == 1


def test_an_agent_that_was_left_out_can_be_taken_later(world, questions):
    questions.answers = ["none", "none", ""]
    world.run("init")
    questions.answers = ["", ""]
    assert "[ ]  3  shop" in world.run("init") and agents(world) == []
    questions.answers = ["3", "", False]
    assert "Connected shop." in world.run("init") and agents(world) == ["shop"]


def test_a_removed_agent_comes_back_with_its_name_and_its_rules(world, questions):
    questions.answers = ["shop", "none", "", False]
    world.run("init")
    world.run("agent", "rename", "shop", "store", "--yes")
    world.run("teach", "store", "Never use emoji.")
    world.run("agent", "remove", "store", "--yes")
    questions.answers = ["store", "", False]
    assert "Connected store." in world.run("init")
    assert world.rule_file("store").read_text().count("Never use emoji.") == 1


def test_another_provider_does_not_get_the_models_of_ones_own_server(world, questions):
    questions.answers = ["none", "openai", "qwen3 http://localhost:11434/v1", ""]
    world.run("init")
    world.run("init", "--yes", "--provider", "claude-cli")
    assert world.open().fleet.models == Models(provider="claude-cli")


def test_a_wrong_token_is_asked_for_again_and_never_saved(
    world, questions, monkeypatch
):
    monkeypatch.setattr("governance.cli.pairing._start_bot", lambda home: None)
    monkeypatch.setattr("governance.cli.pairing._await_pairing", lambda *_: "Ann")
    mistyped = TOKEN[:-1] + "x"
    with closing(FakeTelegram()) as telegram:
        world.set(telegram_api_url=telegram.url, telegram_token=TOKEN[:-1] + "z")
        questions.answers = ["none", "none", mistyped, TOKEN]
        result = world.attempt("init")
    assert "the token that is saved" in result.err and "try again" in result.err
    assert "Paired with Ann" in result.out and mistyped not in result.out + result.err
    assert world.open().settings.telegram_token.get_secret_value() == TOKEN


def test_a_new_agent_is_offered_once_in_the_digest(world, questions):
    questions.answers = ["blog", "none", "", False]
    world.run("init")
    assert "To govern" not in world.run("run", "digest")
    world.deliver_outbox()
    work_in(world, world.root / "news")
    said = world.run("run", "digest")
    assert "countersign agent add news --runtime claude-code --workspace ~/news" in said
    assert "No agent claims" not in said
    world.deliver_outbox()
    assert "To govern" not in world.run("run", "digest")


@pytest.mark.parametrize(
    ("answer", "chosen"),
    [
        ("", "blog docs shop"),
        ("Y", "blog docs shop"),
        ("ALL", "blog docs shop wiki"),
        ("n", ""),
        ("1,4", "blog wiki"),
        ("2 - 4", "docs shop wiki"),
        ("Shop and 1.", "blog shop"),
        ("all but docs", "blog shop wiki"),
        ("not docs", "blog shop"),
        ("-1 -2", "shop"),
    ],
)
def test_ways_to_tick(answer, chosen):
    assert chosen_by(answer, NAMES, NAMES[:3]) == chosen.split()


@pytest.mark.parametrize("answer", ["5", "3-1", "shopp", "1 ²"])
def test_a_wrong_tick_is_named(answer):
    with pytest.raises(CountersignError, match="is not in the list"):
        chosen_by(answer, NAMES, NAMES)
