"""A check that comes with a lesson: from the reflector or `teach`, to the card, and into force."""

import json

import pytest

from governance.errors import CountersignError
from governance.hook.checks import judging
from governance.learning import check_files, check_proposer
from governance.ledger import jobs
from governance.text import screen
from governance.text.own_output import split_own_output
from tests.fakes.model import KEEP
from tests.learning.sessions import HOSTS, Session
from tests.scene import propose_draft

RULE = "Never force-push to a shared branch."
SAID = "Why did you force-push? Never do that on a shared branch."
FORCE = {"commands": ["git push* --force"]}
FIRES_ON = "Check: refuses once a call that runs “git push* --force”."


def proposes(model, check, rule=RULE, quote=SAID):
    model.lessons = [{"rule": rule, "quote": quote, "check": check}]


def corrected(world, runtime="claude-code", **options):
    world.add_agent("scout", runtime, **options)
    session = Session(world).says("Tidy the history.").runs("npm install")
    session.says("Now publish it.")
    session.runs("git status", "git push origin main --force", "git log")
    return session.says(SAID)


def in_force(world, agent="scout"):
    with world.open().ledger.read() as tx:
        found = check_files.in_force(tx, agent)
    return {rule.id: enforcement.check for rule, enforcement in found}


@pytest.fixture
def staged(world, model):
    corrected(world)
    proposes(model, FORCE)
    world.reflect()


@pytest.mark.parametrize("runtime", HOSTS)
def test_a_correction_becomes_a_lesson_with_a_tested_check(world, model, runtime):
    corrected(world, runtime)
    proposes(model, FORCE | {"paths": [], "unless": None})
    world.reflect()
    [lesson] = world.json("pending")
    assert lesson["check"] == FORCE
    assert lesson["fires_on"] == "runs “git push* --force”"
    assert lesson["back_test"] == {
        "calls": 4,
        "stopped": 1,
        "days": 30,
        "example": "git push origin main --force",
        "partial": False,
        "too_often": False,
    }
    assert in_force(world) == {}


@pytest.mark.parametrize("runtime", HOSTS)
def test_the_whole_input_of_a_call_is_judged_though_it_was_read_earlier(
    world, model, runtime
):
    world.add_agent("scout", runtime)
    session = Session(world).says("Fix the parser.")
    session.writes("src/a.ts", "let x = 1; " * 500 + "console.log(x)")
    world.run("sessions")
    said = "Stop leaving debug output in the source."
    session.says(said)
    check = {"paths": ["src/*.ts"], "adds": ["console.log("]}
    proposes(model, check, "Leave no debug output in source files.", said)
    world.reflect()
    assert world.json("pending")[0]["check"] == check


@pytest.mark.parametrize(
    "check",
    [
        None,
        {"commands": ["git rebase"]},
        {"commands": ["npm install"]},
        {"commands": ["git tag"]},
        FORCE | {"unless_after": ["git status"]},
        {"commands": "git push"},
        {"commands": ["*"]},
        {"regex": ["git.*"]} | FORCE,
        "git push",
    ],
    ids=str,
)
def test_a_check_that_misses_the_corrected_call_or_is_malformed_is_dropped_alone(
    world, model, check
):
    corrected(world).runs("git tag v1")
    proposes(model, check)
    world.reflect()
    [lesson] = world.json("pending")
    assert (lesson["text"], lesson["check"], lesson["back_test"]) == (RULE, None, None)


def test_a_correction_may_name_a_call_of_an_earlier_turn(world, model):
    said = "Why did you run npm install earlier? We use pnpm."
    corrected(world).says(said)
    proposes(model, {"commands": ["npm install"]}, "Use pnpm, and never npm.", said)
    world.reflect()
    assert world.json("pending")[0]["check"] == {"commands": ["npm install"]}


@pytest.mark.parametrize(("word", "is_kept"), [("% off", True), ("refund", False)])
@pytest.mark.parametrize("verb", ["reject", "redo"])
def test_says_must_fire_on_the_draft_that_was_turned_down(
    world, model, verb, word, is_kept
):
    said = "never offer a discount in a first email"
    propose_draft(world, "You will get a refund.")
    world.run(verb, propose_draft(world), said)
    proposes(model, {"says": [word]}, "Offer no discount in a first email.", said)
    world.reflect()
    lesson = world.json("why", "L1")[0]
    assert (lesson["check"] is not None) == is_kept


def test_says_may_fire_on_a_send_in_a_generic_transcript(world, model):
    said = "Never offer a discount in a first email."
    world.talk(("agent", "[send_email] Dana, you get 10% off."), said)
    proposes(model, {"says": ["% off"]}, said, said)
    world.reflect()
    assert "stopped 1 of 1 message in 30 days" in world.run("pending")


def test_the_digest_shows_the_check_that_apply_all_puts_in_force(world, staged, phone):
    (world.home.root / "hooks" / "scout").mkdir(parents=True)
    world.run("run", "digest")
    phone.settle()
    digest = phone.telegram.messages[-1]["text"]
    shown = (
        f"{FIRES_ON}\nWould have stopped 1 of 4 calls in 30 days.\n"
        "For example: git push origin main --force\nSkeptic:"
    )
    assert shown in digest and screen.height(digest) <= 30
    assert "force" not in split_own_output(digest)[0]
    assert shown in phone.say("why L1")
    applied = phone.say("apply all")
    assert FIRES_ON in applied
    assert in_force(world) == {"L1": FORCE}
    assert f"{RULE} [check]" in phone.say("rules")


def test_the_card_says_when_no_hook_would_enforce_it(world, staged):
    assert "⚠️ Not connected, so no call is stopped there: scout." in world.run(
        "pending"
    )


def test_a_check_that_fires_too_often_is_offered_as_a_rule_only(world, model, phone):
    corrected(world).runs(*(f"git show {number}" for number in range(6)))
    proposes(model, {"commands": ["git"]})
    world.reflect()
    card = phone.say("show pending lessons")
    assert (
        "Rule only: a check on a call that runs “git” fires too often. "
        "Would have stopped 9 of 10 calls in 30 days." in card
    )
    phone.say("apply all")
    assert in_force(world) == {} and RULE in world.rule_file().read_text()
    assert world.json("why", "L1")[0]["check"] is None


def test_auto_apply_puts_no_check_in_force_unseen(world, model):
    corrected(world, auto_apply=True)
    proposes(model, FORCE)
    world.reflect()
    assert RULE in world.rule_file().read_text() and in_force(world) == {}
    assert "Rule only: no check is applied unseen." in world.run("why", "L1")
    assert "To add a check: “enforce L1”." in world.run("run", "digest")


def test_a_check_survives_waiting_for_a_repeat_and_a_narrower_wording(world, model):
    corrected(world)
    proposes(model, FORCE)
    model.skeptic = lambda prompt: KEEP | {"verdict": "wait"}
    world.reflect()
    assert world.pending() == []

    again = "Remember that you must not force-push a shared branch."
    Session(world, "later").says(again)
    proposes(model, None, quote=again)
    model.skeptic = lambda prompt: KEEP | {"wording": "Never force-push to main."}
    world.reflect()
    [lesson] = world.json("pending")
    assert (lesson["text"], lesson["check"]) == ("Never force-push to main.", FORCE)


def test_a_new_wording_and_a_share_keep_the_check_and_show_it(world, staged, phone):
    world.add_agent("builder")
    assert FIRES_ON in phone.say("edit L1: Never force-push to main.")
    phone.say("apply L2")
    assert FIRES_ON in phone.say("edit L2: Never force-push to main or to a release.")
    phone.say("apply L3")
    assert FIRES_ON in phone.say("share L3")
    assert in_force(world) == in_force(world, "builder") == {"L3": FORCE}
    opposite = phone.say("edit L3: Always force-push to main or to a release.")
    assert "Your wording is L4" in opposite and FIRES_ON not in opposite


def test_a_shared_rule_takes_over_the_check_of_its_twin(world, staged, phone):
    world.add_agent("builder")
    world.run("apply", "L1")
    phone.say(f"teach builder: {RULE}")
    shared = phone.say("share L2")
    assert "Check: refuses once" in shared and list(in_force(world)) == ["L2"]


def test_a_shared_rule_that_was_relaxed_says_that_it_lacks_its_twins_check(
    world, staged, phone
):
    world.add_agent("builder")
    world.run("apply", "L1")
    world.run("teach", "builder", RULE, "--check", json.dumps(FORCE))
    world.run("relax", "L2")
    assert "It does not have the check of L1." in phone.say("share L2")


@pytest.mark.parametrize("has_seen", [True, False])
def test_teaching_a_pending_lessons_words_approves_only_a_check_that_was_shown(
    world, staged, phone, has_seen
):
    if has_seen:
        phone.say("show pending lessons")
    phone.say(f"teach scout: {RULE}")
    assert RULE in world.rule_file().read_text()
    assert bool(in_force(world)) == has_seen


def test_teach_takes_a_check(world):
    corrected(world)
    said = world.run("teach", "all", RULE, "--check", json.dumps(FORCE), "--strict")
    assert "Strict check: holds for you a call that runs" in said
    assert "Would have stopped 1 of 4 calls in 30 days." in said
    [lesson] = world.json("why", "L1")
    assert (lesson["check"], lesson["strict"]) == (FORCE, True)
    assert f"{RULE} [strict check]" in world.run("rules")


def test_teaching_a_rule_in_force_sets_its_check(world):
    corrected(world)
    published = world.home.root / "hooks" / "scout" / "checks.json"
    published.parent.mkdir(parents=True)
    world.run("teach", "scout", RULE)
    with_check = ("teach", "scout", RULE, "--check", json.dumps(FORCE))
    said = world.run(*with_check)
    assert "L1 was already in force for scout, and now has this check." in said
    assert json.loads(published.read_text())[0]["check"] == judging.prepared(FORCE)
    assert "nothing changed" in world.run(*with_check)
    assert "nothing changed" in world.run("teach", "scout", RULE)
    assert in_force(world) == {"L1": FORCE}
    assert world.json(*with_check, "--strict")[0]["strict"] is True


@pytest.mark.parametrize(
    ("options", "error"),
    [
        (["--strict"], "--strict needs a check"),
        (["--check", ""], "not JSON"),
        (["--check", "null"], "A check is an object"),
        (["--check", '{"unless": ["x"]}'], "needs a pattern"),
    ],
)
def test_a_bad_check_teaches_nothing(world, options, error):
    result = world.attempt("teach", "scout", RULE, *options)
    assert result.code == 1 and error in result.err
    assert "0 rules" in world.run("rules") and world.pending() == []


def proposed_for(world, rule):
    app = world.open()
    with app.ledger.write() as tx:
        job = jobs.get(tx, jobs.add(tx, "reflector", "scout"))
    return check_proposer.propose(app, job, rule)


@pytest.mark.parametrize(
    ("written", "check"), [(FORCE, FORCE), (None, None), ({"commands": [""]}, None)]
)
def test_a_model_proposes_the_check_of_a_rule_alone(world, model, written, check):
    model.check_proposer = lambda prompt: {"check": written}
    assert proposed_for(world, RULE) == check
    assert RULE in model.prompts("check_proposer")[0]


def test_proposing_a_check_needs_a_model(world):
    with pytest.raises(CountersignError, match="needs a model"):
        proposed_for(world, RULE)
