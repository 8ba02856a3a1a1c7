"""Providers that cut, refuse or ration in ways of their own."""

import json

import pytest

from governance.models.cut_prompts import was_cut
from governance.models.protocol import (
    TooLong,
    Unavailable,
    UsageLimit,
    error_for_status,
)
from tests.fakes.model import Failure, Raw

RULE = "Never ship on a Friday."
UPGRADE = "Need more tokens? Upgrade at https://console.example.com/settings/billing"


@pytest.fixture
def local(world, model):
    world.set(openai_base_url=f"{model.url}/v1")
    world.configure(models={"provider": "openai", "reflector": "m", "skeptic": "m"})
    return world


def talk_at_length(world):
    for number in range(30):
        words = " ".join(f"w{number}x{each}" for each in range(40))
        world.talk(f"No, never put report {number} there again: {words}.")
    world.talk(RULE)


def reflect_until_done(world):
    world.attempt("run", "reflector")
    assert "to reflect on" not in world.run("status")


@pytest.mark.parametrize(
    ("status", "wait", "detail", "kind"),
    [
        (429, "7", f"Rate limit reached for tokens per minute. {UPGRADE}", Unavailable),
        (429, "", "Check your plan and billing. RESOURCE_EXHAUSTED", Unavailable),
        (413, "9", f"Request too large for model. {UPGRADE}", TooLong),
        (429, "", "Request too large for m on tokens per min", TooLong),
        (429, "5400", f"Rate limit reached for tokens per day. {UPGRADE}", UsageLimit),
        (429, "", 'Check your billing. "code": "insufficient_quota"', UsageLimit),
        (400, "", "billing_hard_limit_reached", UsageLimit),
    ],
)
def test_an_error_is_known_by_its_status_and_code(status, wait, detail, kind):
    assert type(error_for_status(status, {"retry-after": wait}, detail)) is kind


@pytest.mark.parametrize(
    ("words", "tokens", "is_cut"),
    [
        (6000, 2050, True),
        (4500, 4096, True),
        (9000, 3000, True),
        (2000, 2050, False),
        (6000, 7400, False),
        (6000, 0, False),
        (6000, 31, False),
    ],
)
def test_a_cut_prompt_is_told_from_a_whole_or_a_cached_one(words, tokens, is_cut):
    assert was_cut("word " * words, tokens) is is_cut


@pytest.mark.parametrize("refuses", [False, True], ids=["cuts", "refuses"])
def test_a_small_window_gets_shorter_pages_and_nothing_is_lost(local, model, refuses):
    read = []

    def reflector(prompt):
        if len(prompt) > 7000:
            model.usage["input_tokens"] = 2050
            return Failure(413, UPGRADE) if refuses else {"lessons": []}
        model.usage["input_tokens"] = len(prompt) + 1500
        read.append(prompt)
        return {"lessons": [{"rule": RULE, "quote": RULE}] * (RULE in prompt)}

    model.reflector = reflector
    talk_at_length(local)
    reflect_until_done(local)
    assert all(f"report {number} there" in "".join(read) for number in range(30))
    assert local.pending() == [RULE] and not local.json("status")["paused"]
    (incident,) = local.json("incidents")
    assert "OLLAMA_CONTEXT_LENGTH" in incident["detail"]


def test_a_window_too_small_for_any_page_is_reported_and_erases_nothing(local, model):
    model.reflector = lambda prompt: Failure(400, "exceeds the context size")
    local.talk(RULE)
    assert local.attempt("run", "reflector").code == 1
    assert "1 passage to reflect on" in local.run("status")
    assert [each["symptom"] for each in local.json("incidents")] == ["model_failing"]


def test_a_model_that_reasons_first_is_given_room_and_keeps_it(local, model):
    def reflector(prompt):
        if model.calls[-1].max_tokens < 20_000:
            return Raw("", "max_tokens")
        return {"lessons": [{"rule": RULE, "quote": RULE}]}

    model.reflector = reflector
    local.talk(RULE)
    local.reflect()
    assert local.pending() == [RULE]
    local.talk("Never deploy at night.")
    local.reflect()
    caps = [call.max_tokens for call in model.calls if call.role == "reflector"]
    assert caps == [6000, 14_000, 31_000, 31_000]


def test_the_room_stays_within_the_budget(local, model):
    local.configure(models={"daily_budget_tokens": 20_000})
    model.reflector = lambda prompt: Raw("", "max_tokens")
    local.talk(RULE)
    local.attempt("run", "reflector")
    assert 6000 < max(call.max_tokens for call in model.calls) < 14_000


def test_room_that_the_server_refuses_is_given_up(local, model):
    replies = [
        Raw("", "max_tokens"),
        Failure(400, "max_tokens must be at most 8192"),
        {"lessons": [{"rule": RULE, "quote": RULE}]},
    ]
    model.reflector = lambda prompt: replies.pop(0)
    local.talk(RULE)
    local.reflect()
    assert local.pending() == [RULE]
    assert [call.max_tokens for call in model.calls[:3]] == [6000, 14_000, 6000]


def test_low_effort_is_asked_of_a_reasoning_model_unless_it_refuses(local, model):
    local.configure(models={"reflector": "gpt-5-chat-latest"})
    replies = [Failure(400, "Unknown parameter: reasoning_effort"), {"lessons": []}]
    model.reflector = lambda prompt: replies.pop(0)
    local.talk(RULE)
    assert json.loads(local.run("run", "reflector", "--json"))[0]["attempts"] == 1
    assert [call.effort for call in model.calls] == ["low", None]
