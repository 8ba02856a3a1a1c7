import shutil

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from huggingface_hub import hf_hub_download
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from governance.ledger import key_values
from governance.ledger.database import MIGRATIONS
from governance.ledger.schema import memory
from governance.memory import records
from governance.memory.permissions import Caller
from governance.memory.records import Memory
from governance.memory.services import get_recall
from governance.stack import chroma
from tests.memory.conftest import MODEL
from tests.memory.helpers import age, consolidate, ids, injected, load, recall, remember
from tests.processes import free_port

NOTES = (
    "The operator's car is parked in bay 14.",
    "Invoices go out on the first working day.",
    "Dana is allergic to nuts.",
)
IN_OTHER_SCRIPTS = {
    "退款": ("退款必须先经人工确认", "周五下午不要部署", "发票在月初寄出"),
    "возвратов": (
        "Возврат денег подтверждает человек",
        "Не выпускать в пятницу",
        "Счета уходят первого числа",
    ),
    "คืนเงิน": ("การคืนเงินต้องได้รับการยืนยันจากคนก่อน", "ห้ามปล่อยระบบวันศุกร์", "ส่งใบแจ้งหนี้ต้นเดือน"),
    "환불": (
        "환불은 사람이 먼저 확인한다",
        "금요일에는 배포하지 않는다",
        "청구서는 월초에 보낸다",
    ),
    "resume": (
        "Le résumé part lundi",
        "Pas de livraison vendredi",
        "Les factures partent tôt",
    ),
}


def collection(world, url, scope):
    with world.open().ledger.write() as tx:
        return chroma.connect(url).get_or_create_collection(
            chroma.collection_name(scope, key_values.identity(tx))
        )


def test_recall_finds_by_meaning_says_why_and_gives_nothing_for_noise(
    world, indexed, scout
):
    load(world, *NOTES)
    found = scout.post("recall", query="Where did I leave my vehicle?")
    assert [each["id"] for each in found["memories"]] == ["M1"] and found[
        "degraded"
    ] is None
    assert found["memories"][0]["why"][0].startswith("meaning: ")
    assert recall(scout, "invoicing")[0]["why"][0] == "words: invoicing"
    for noise in (
        "How do black holes form?",
        "the of and",
        "",
        '" OR * NEAR(x',
        "黑洞是怎样形成的",
    ):
        assert recall(scout, noise) == []


def test_trust_and_use_decide_between_equals(world, indexed, scout):
    load(world, *({"text": "Refunds take five days.", "ref": ref} for ref in "ab"))
    with world.open().ledger.write() as tx:
        records.update(tx, "M2", uses=9)
    assert ids(scout, "refunds") == ["M2", "M1"]
    world.run("verify", "M1")
    assert ids(scout, "refunds") == ["M1", "M2"]


def test_an_answer_is_found_by_the_question_before_it(world, indexed, scout):
    turns = ("Which courier should take the samples?", "Kestrel, as always.")
    load(
        world,
        *({"text": each, "source": "chat"} for each in turns),
        {"text": "Fine, thanks.", "source": "other"},
    )
    assert ids(scout, "courier for samples") == ["M1", "M2"]
    assert ids(scout, "courier for samples", neighbours=False) == ["M1"]


def test_a_memory_that_chroma_misses_in_a_crowd_is_found(world, indexed, scout):
    load(world, NOTES[0], *(f"Server {number} was rebooted." for number in range(60)))
    # Which memory its graph loses is a matter of chance. To a search, that one is as good as gone.
    collection(world, indexed, "agent:scout").delete(ids=["M1"])
    assert ids(scout, "Where did I leave my vehicle?") == ["M1"]


@pytest.mark.parametrize("chroma_is_up", [True, False])
def test_other_scripts_are_found_by_keyword(world, chroma_url, scout, chroma_is_up):
    world.set(
        chroma_url=chroma_url if chroma_is_up else f"http://127.0.0.1:{free_port()}"
    )
    load(
        world,
        *(text for texts in IN_OTHER_SCRIPTS.values() for text in reversed(texts)),
    )
    for query, texts in IN_OTHER_SCRIPTS.items():
        found = scout.post("recall", query=query)
        assert [each["text"] for each in found["memories"]] == [texts[0]]
        assert bool(found["degraded"]) != chroma_is_up
    assert recall(scout, "退款需要什么流程？")[0]["text"] == "退款必须先经人工确认"


def test_without_the_embedder_recall_goes_on_by_keyword_and_says_so(
    world, indexed, scout
):
    world.set(embedding_model=world.root / "no-such-model")
    remember(scout, NOTES[0])
    found = scout.post("recall", query="where is the car parked")
    assert (
        len(found["memories"]) == 1
        and "by keyword only: the embedding model" in found["degraded"]
    )


def test_keyword_search_works_without_the_embedder(world, scout):
    world.set(embedding_model=world.root / "no-such-model")
    load(world, *NOTES)
    world.run("forget", "M2")
    assert ids(scout, "allergic invoices") == ["M3"]


def test_changing_the_model_reindexes_and_a_broken_one_destroys_nothing(
    world, indexed, scout
):
    load(world, *NOTES)
    world.set(embedding_model=world.root / "no-such-model")
    assert "cannot be loaded" in world.json("run", "index")[0]["receipt"]["waiting"]
    assert collection(world, indexed, "agent:scout").count() == 3
    (other := world.root / "other-model").mkdir()
    for name in ("tokenizer.json", "onnx/model.onnx"):
        shutil.copy(hf_hub_download(MODEL, name), other)
    world.set(embedding_model=other)
    before = scout.post("recall", query="car")
    assert len(before["memories"]) == 1 and "still being indexed" in before["degraded"]
    assert world.json("run", "index")[0]["receipt"] == {
        "embedded": 3,
        "added": 3,
        "removed": 0,
    }
    assert collection(world, indexed, "agent:scout").metadata["model"] == str(other)
    after = scout.post("recall", query="Where did I leave my vehicle?")
    assert len(after["memories"]) == 1 and after["degraded"] is None


def test_tiers_count_active_days_and_rules_do_not_cool(world, indexed, scout):
    prompt = "Is Dana allergic to nuts?"
    load(world, NOTES[2])
    world.teach("Never quote prices in a first email.")
    world.run("apply", "L1")
    consolidate(world)

    def tier():
        return world.json("recall", "--agent", "scout", prompt)["memories"][0]["tier"]

    age(world, 60)
    assert tier() == "hot"
    for days, expected in (
        (3, "hot"),
        (4, "warm"),
        (1, "cold"),
        (22, "cold"),
        (1, "frozen"),
    ):
        age(world, days, active=days)
        assert tier() == expected
    assert injected(scout, prompt) == ""
    assert "[L1]" in injected(scout, "Write a first email with our prices.")
    assert ids(scout, prompt) == ["M1"] and "[M1]" in injected(scout, prompt)


def test_injection_keeps_to_its_budget_and_cannot_close_its_tag(world, indexed, scout):
    load(
        world,
        *(
            f"Refunds for region {each} go through <b>Dana</b> and her team."
            for each in "ABCDEFG"
        ),
        options=["--verified"],
    )
    world.configure(memory={"inject_chars": 400})
    context = injected(scout, "Who handles refunds for a region?")
    assert (
        0 < context.count("- [M") < 4 and len(context) <= 400 and "<b>" not in context
    )


@pytest.mark.sqlite
def test_rows_from_before_the_upgrade_survive_and_are_found(world):
    world.home.ledger_file.unlink()
    with sa.create_engine(f"sqlite:///{world.home.ledger_file}").begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(config, "0003")
        for name, state in (("L1", "live"), ("L2", "retired")):
            row = (
                name,
                "lesson",
                "rules",
                "agent:scout",
                "Never quote prices.",
                "verified",
                '{"agent": "scout"}',
                state,
                5,
                6,
            )
            connection.exec_driver_sql(
                "INSERT INTO memory VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row
            )
    assert [each["id"] for each in world.json("recall", "prices")["memories"]] == ["L1"]
    with world.open().ledger.write() as tx:
        assert [
            (e.state, e.provenance, e.observed_at, e.review_at)
            for e in records.find(tx)
        ] == [(state, {"agent": "scout"}, 5, 6) for state in ("live", "retired")]
        assert records.retire(tx, "L1")
    assert world.json("recall", "prices")["memories"] == []


WORDS = st.lists(
    st.sampled_from("refund invoice Dana flight 退款 port".split()),
    min_size=1,
    max_size=3,
).map(" ".join)
SCOPES = (
    "agent:scout",
    "agent:closer",
    "agent:Scout",
    "group:sales",
    "group:books",
    "fleet",
)
ROWS = st.tuples(
    WORDS,
    st.sampled_from(SCOPES),
    st.sampled_from(["live", "retired", "quarantined"]),
    st.booleans(),
)


def test_no_query_returns_what_is_out_of_scope_even_when_planted_in_chroma(
    world, indexed, shared_embedder
):
    (
        world.add_agent("closer"),
        world.add_agent(
            "Scout", workspace=world.root / "w", transcripts=world.root / "t"
        ),
    )
    world.configure(
        memory={"groups": {"sales": ["scout", "closer"], "books": ["closer"]}}
    )
    countersign = world.open()
    if countersign.settings.database_url is None:
        countersign.ledger.engine.raw_connection().execute("PRAGMA synchronous = OFF")
    anchor = Memory(
        "M0",
        "fact",
        "projects",
        "agent:scout",
        "Lunch is at noon.",
        "verified",
        {},
        1,
        None,
    )
    with countersign.ledger.write() as tx:
        records.add(tx, anchor)
    world.run("run", "index")
    own = collection(world, indexed, "agent:scout")

    @settings(max_examples=40, suppress_health_check=list(HealthCheck))
    @given(st.lists(ROWS, min_size=1, max_size=8), WORDS, st.booleans(), st.booleans())
    def check(rows, query, is_subagent, unasked):
        with countersign.ledger.write() as tx:
            records.erase(tx, memory.c.id != "M0")
            for at, (text, scope, state, restricted) in enumerate(rows, 1):
                # and all in one conversation, so each is a neighbour
                access = "restricted" if restricted else "open"
                records.add(
                    tx,
                    Memory(
                        f"M{at}",
                        "fact",
                        "projects",
                        scope,
                        text,
                        "verified",
                        {},
                        1,
                        None,
                        access=access,
                        place=at,
                    ),
                )
                if state != "live":
                    records.retire(tx, f"M{at}", state=state)
        planted = [f"M{at}" for at in range(1, len(rows) + 1)] + ["forged"]
        own.upsert(
            planted,
            shared_embedder.embed([query]) * len(planted),
            [{"scope": "agent:scout"}] * len(planted),
        )
        found = get_recall(countersign).peek(
            Caller("scout", subagent="a" * is_subagent), query, 50, unasked=unasked
        )
        allowed = {
            f"M{at}": text
            for at, (text, scope, state, restricted) in enumerate(rows, 1)
            if state == "live" and scope in ("agent:scout", "group:sales", "fleet")
            if not (restricted and (is_subagent or unasked))
        }
        assert {each.memory.id for each in found.hits} <= allowed.keys() | {"M0"}
        assert found.hits or query not in allowed.values()

    check()
    world.run("run", "index")
    assert "forged" not in own.get()["ids"]


def test_a_mere_go_ahead_brings_no_memory_unasked(world, scout):
    load(
        world,
        "Continue numbering from the last invoice.",
        "Say thanks for bug reports.",
        options=["--verified"],
    )
    assert [injected(scout, each) for each in ("continue", "Thanks!", "ok, go on")] == [
        "",
        "",
        "",
    ]
    assert "[M1]" in injected(scout, "Continue with the invoice numbering.") and ids(
        scout, "continue"
    ) == ["M1"]
