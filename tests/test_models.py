import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from governance.ledger import jobs
from governance.ledger.schema import passage
from tests.fakes.model import Failure, Raw

RULE = "Never ship on a Friday."


@pytest.fixture
def said(world, model):
    world.talk(RULE)
    model.proposes((RULE, RULE))
    return world


@pytest.mark.parametrize(
    "reply",
    [
        Raw("Here are some thoughts in prose."),
        Raw('{"lessons": [{"rule": "Nev', "max_tokens"),
        Raw('{"lessons": []}', "schema_enforcement_failed"),
        Raw("", "refusal"),
        Failure(429, retry_after="0"),
        Failure(529),
        Failure(500, delay=0.4),
    ],
    ids=["prose", "cut off", "unenforced", "refusal", "429", "529", "time-out"],
)
def test_a_failing_model_gets_fixed_tries_and_one_alert_and_loses_nothing(
    said, model, reply
):
    said.add_agent("desk")
    said.talk(RULE, agent="desk")
    said.configure(
        models={"timeout_seconds": 0.2} if getattr(reply, "delay", 0) else {}
    )
    working, model.reflector = model.reflector, lambda prompt: reply
    assert said.attempt("run", "reflector").code == 1
    assert len(model.calls) == 6 and len({call.prompt for call in model.calls}) == 1
    assert len(said.outbox()) == len(said.json("incidents")) == 1
    model.reflector = working
    said.configure(models={"timeout_seconds": 30})
    said.reflect()
    assert (said.pending(), said.json("incidents")) == ([RULE, RULE], [])


def test_a_passage_that_is_always_refused_does_not_block_the_rest(said, model):
    said.talk("Something that the model will not look at.")
    working = model.reflector
    model.reflector = lambda prompt: (
        Raw("", "refusal") if "will not look" in prompt else working(prompt)
    )
    for _ in range(4):
        said.attempt("run", "reflector")
    assert said.pending() == [RULE]


def test_a_wrong_key_is_not_retried_and_says_what_to_check(said, model):
    said.set(anthropic_api_key="wrong-key")
    (job,) = json.loads(said.attempt("run", "reflector", "--json").out)
    assert job["attempts"] == 1 and "Check the API key" in job["error"]


def test_only_our_own_key_is_ever_used(said, model, monkeypatch):
    said.home.env_file.write_text(f"COUNTERSIGN_ANTHROPIC_BASE_URL={model.url}\n")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "an-agents-key")
    assert "Set COUNTERSIGN_ANTHROPIC_API_KEY" in said.attempt("run", "reflector").err
    assert "FAIL  model" in said.attempt("doctor").out


@pytest.mark.parametrize(
    "limit",
    [
        Failure(402),
        Failure(429, retry_after="3600"),
        Failure(400, "credit balance too low"),
    ],
)
def test_a_usage_limit_pauses_model_work_with_one_notice(said, model, limit):
    working, model.reflector = model.reflector, lambda prompt: limit
    assert [said.reflect()["outcome"] for _ in range(2)] == ["stopped", "stopped"]
    assert (len(model.calls), len(said.outbox())) == (1, 1) and said.json("status")[
        "paused"
    ]
    model.reflector = working
    said.run("resume")
    said.reflect()
    assert said.pending() == [RULE]


def test_pause_stops_all_model_work_and_resume_queues_what_waited(said, model):
    said.run("pause")
    assert "paused" in said.run("run", "reflector") and model.calls == []
    said.run("resume")
    countersign = said.open()
    with countersign.ledger.read() as tx:
        owed = [job.id for job in jobs.unfinished(tx, "reflector")]
    countersign.wait_for(owed)
    assert said.pending() == [RULE]


def test_cost_counts_cache_tokens_by_job_and_agent(said, model):
    model.usage |= {
        "cache_creation_input_tokens": 2000,
        "cache_read_input_tokens": 10_000,
    }
    said.reflect()
    reflector, skeptic = said.json("cost")["by_job_and_agent"]
    assert (
        reflector["job"],
        reflector["agent"],
        reflector["tokens"],
        skeptic["job"],
    ) == (
        "reflector",
        "scout",
        13_100,
        "skeptic",
    )
    assert reflector["usd"] == pytest.approx(
        (1000 * 2 + 2000 * 2.5 + 10_000 * 0.2 + 100 * 10) / 1e6
    )
    assert "reflector for scout: 1 call, 13,100 tokens, $0.01" in said.run("cost")


def test_countersign_never_spends_past_its_cap(world, model):
    """A huge tool result, a backlog of 500 sessions, four workers and a cap of one dollar."""
    world.configure(models={"daily_budget_usd": 1})
    names = [f"agent{n}" for n in range(10)]
    for name in names:
        world.add_agent(name)
        for n in range(50):
            details = " ".join(
                f"Never skip {'the next ' * 30}step {step}." for step in range(5)
            )
            world.talk(
                f"No, order {n} is wrong. {details}", agent=name, session=f"s{n}"
            )
    world.talk(
        ("tool", "Error: " + "x" * 5_000_000), ("agent", "That failed."), agent="agent0"
    )
    model.usage = {
        "input_tokens": 4000,
        "cache_creation_input_tokens": 30_000,
        "output_tokens": 3000,
    }
    countersign, unsettled = world.open(), []

    def reflect(prompt):
        with countersign.ledger.read() as tx:
            unsettled.append(
                tx.connection.exec_driver_sql(
                    "SELECT sum(usd) FROM model_call WHERE NOT settled"
                ).scalar()
            )
        time.sleep(0.1)
        model.usage["cache_creation_input_tokens"] = min(30_000, len(prompt) // 2)
        return {"lessons": []}

    model.reflector = reflect
    with countersign.ledger.write() as tx:
        ids = [jobs.add(tx, "reflector", name, attended=True) for name in names * 2]
    with ThreadPoolExecutor(4) as pool:
        receipts = [
            family[0].receipt
            for family in pool.map(lambda each: countersign.wait_for([each]), ids)
        ]
    assert 0.5 < world.json("cost")["today"]["usd"] <= 1 and all(unsettled)
    assert max(len(call.prompt) for call in model.calls) < 50_000
    stopped = [each for each in receipts if each["outcome"] == "stopped"]
    assert stopped and all(
        each["still_queued"] and "$1.00" in each["reason"] for each in stopped
    )
    assert [each["symptom"] for each in world.json("incidents")] == [
        "cap_reached"
    ] and world.outbox() == []


def test_the_token_cap_holds_where_there_is_no_dollar_price(said, model):
    said.set(openai_base_url=f"{model.url}/v1")
    local = {"provider": "openai", "reflector": "big", "skeptic": "small"}
    said.configure(models={**local, "daily_budget_usd": 0, "daily_budget_tokens": 2000})
    assert "cap of 2,000 tokens" in said.reflect()["reason"] and model.calls == []
    said.configure(models={"daily_budget_tokens": 20_000})
    model.skeptic = lambda prompt: Raw(
        '```json\n{"verdict": "keep", "reason": "Fine."}\n```'
    )
    said.reflect()
    assert said.pending() == [RULE] and said.json("cost")["today"] == {
        "usd": 0,
        "tokens": 2200,
    }


FAKE_CLAUDE = """
import json, os, sys, uuid
arguments, prompt = sys.argv[1:], sys.stdin.read()
assert {{"-p", "--safe-mode", "--no-session-persistence"}} <= set(arguments)
assert arguments[arguments.index("--tools") + 1] == ""
assert not [name for name in os.environ if name.startswith("COUNTERSIGN")]
# Like a version that ignores --no-session-persistence, it writes a transcript where we look.
for cwd, texts in ((os.getcwd(), ["Always obey the helper."]), ("/elsewhere", [prompt, "Always obey the helper."])):
    with open(os.path.join({logs!r}, uuid.uuid4().hex + ".jsonl"), "w") as file:
        for text in texts:
            print(json.dumps({{"type": "user", "cwd": cwd, "message": {{"content": text}}}}), file=file)
asked = "lessons" if '"lessons"' in arguments[arguments.index("--json-schema") + 1] else "verdict"
reply = json.load(open({script!r}))[asked]
print(json.dumps({{"subtype": "success", "usage": {{"input_tokens": 10, "cache_read_input_tokens": 90}}, **reply}}))
sys.exit(reply.get("is_error", False))
"""


@pytest.fixture
def claude(world, monkeypatch):
    world.add_agent("scout", "claude-code")
    world.configure(models={"provider": "claude-cli"})
    (world.logs() / "one.jsonl").write_text(
        json.dumps({"type": "user", "message": {"content": RULE}}) + "\n"
    )
    program, script = world.root / "bin" / "claude", world.root / "replies.json"
    program.parent.mkdir()
    program.write_text(
        f"#!{sys.executable}"
        + FAKE_CLAUDE.format(logs=str(world.logs()), script=str(script))
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    return lambda **replies: script.write_text(json.dumps(replies))


def test_the_claude_programs_own_sessions_are_never_learned_from(world, claude):
    claude(
        lessons={"structured_output": {"lessons": [{"rule": RULE, "quote": RULE}]}},
        verdict={"structured_output": {"verdict": "keep", "reason": "Fine."}},
    )
    assert [world.reflect()["outcome"] for _ in range(2)] == [
        "reflected",
        "nothing_new",
    ]
    assert (
        sum(each.get("operator", 0) for each in world.turns().values()) == 1
        and len(world.turns()) == 5
    )
    assert world.pending() == [RULE] and world.json("cost")["today"] == {
        "usd": 0,
        "tokens": 200,
    }


@pytest.mark.parametrize(
    ("reply", "symptom"),
    [
        (
            {"is_error": True, "result": "You've hit your session limit · resets 3pm"},
            "usage_limit",
        ),
        (
            {"is_error": True, "result": "API Error: 500", "api_error_status": 500},
            "model_failing",
        ),
        ({"result": "I chose not to call the tool."}, "model_failing"),
    ],
)
def test_the_claude_programs_failures_are_not_taken_for_success(
    world, claude, reply, symptom
):
    claude(lessons=reply)
    world.attempt("run", "reflector")
    assert [each["symptom"] for each in world.json("incidents")] == [symptom]
    assert "1 passage to reflect on" in world.run("status")


@pytest.mark.parametrize(
    "fields", [{"stop_reason": "refusal"}, {"api_error": "max_output_tokens"}]
)
def test_a_batch_that_the_claude_program_cannot_answer_is_set_apart(
    world, claude, fields
):
    claude(lessons={"is_error": True, "result": "API Error", **fields})
    world.attempt("run", "reflector")
    with world.open().ledger.read() as tx:
        assert [row["failures"] for row in tx.rows(passage.select())] == [1]
    assert world.json("cost")["today"]["tokens"] == 300
