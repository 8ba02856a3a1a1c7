"""Joining, and keeping nodes from disagreeing silently."""

import pytest

from governance.errors import ConfigError
from governance.gates import payloads
from governance.gates.services import get_gate_service
from governance.ledger import membership
from governance.stack import joining, node_watch, programs
from governance.stack.endpoints import Endpoints
from tests.fakes.telegram import OPERATOR, TOKEN
from tests.machines.machines import FAR, WorkerMachine
from tests.world import World

SECRET = "ghp_" + "a1B2" * 9


def disagreement(pair):
    own = pair.attic.open()
    node_watch.check_agreement(own.home, own.settings, own.fleet, own.ledger)
    return " ".join(each["detail"] for each in pair.main.json("incidents"))


def test_joining_is_remembered_and_brings_the_configuration(world, attic):
    world.set(telegram_operators=OPERATOR)
    attic.set(telegram_token=TOKEN)
    world.open()
    joining.take_role(attic.home, "Worker", " Attic")
    own = attic.open()
    assert (own.fleet.here, list(own.fleet.local.agents)) == ("attic", ["far"])
    assert own.fleet.agents["far"].workspace == attic.root / "far"
    assert own.settings.telegram_operators == (OPERATOR,)
    config = programs.supervisord_config(own.settings, Endpoints(None, None, None))
    assert "programs=workers,api\n" in config


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--role worker", "A worker node needs a name"),
        ("--role wroker --node attic", "Did you mean worker?"),
        ("--role main --node attic", "Only the main node is called main"),
        (
            "--node atic",
            "names no node atic. Give an agent `node: atic` there. Did you mean attic?",
        ),
        ("--node a/b", "a node's name is up to 32"),
    ],
)
def test_a_wrong_way_to_join_says_why_and_changes_nothing(attic, options, cause):
    before = attic.home.env_file.read_text()
    assert cause in attic.attempt("up", *options.split()).err
    assert (
        attic.home.env_file.read_text() == before and not attic.home.fleet_file.exists()
    )


def test_nodes_need_all_three_servers(world, shared):
    world.configure(agents={"far": FAR})
    world.home.env_file.write_text("")
    assert "needs its ledger in PostgreSQL" in world.attempt("up").err
    world.set(database_url=shared["database_url"])
    assert (
        "Set COUNTERSIGN_REDIS_URL, COUNTERSIGN_CHROMA_URL in"
        in world.attempt("up").err
    )


def test_a_name_belongs_to_one_running_home(pair, shared):
    twin = WorkerMachine(pair.main.root / "twin", **shared)
    assert (
        f"Node attic is running already, from {pair.attic.home.root}"
        in twin.attempt("up", "--node", "attic").err
    )
    second_main = World(pair.main.root / "second")
    second_main.set(**shared)
    assert "--role worker" in second_main.attempt("status").err
    assert list(pair.attic.open().fleet.agents) == ["scout", "far"]
    pair.silence("attic")
    joining.take_role(twin.home, "worker", "attic")
    assert twin.open().fleet.here == "attic"


def test_a_worker_follows_the_main_nodes_file_and_sets_its_own_edit_aside(pair):
    pair.main.configure(supervision={"stall_after": "3m"})
    pair.main.open()
    assert (
        pair.attic.open().fleet.supervision.stall_after == 180
        and not membership.set_aside(pair.attic.home)
    )
    pair.attic.home.fleet_file.write_text(
        edited := pair.attic.home.fleet_file.read_text().replace("3m", "9m")
    )
    assert pair.attic.open().fleet.supervision.stall_after == 180
    assert [each.read_text() for each in membership.set_aside(pair.attic.home)] == [
        edited
    ]
    assert "Make that edit on the main node" in pair.attic.attempt("doctor").out


def test_a_wrong_file_is_not_published(pair):
    pair.main.configure(supervision={"stall_after": "soon"})
    with pytest.raises(ConfigError):
        pair.main.open()
    assert pair.attic.open().fleet.supervision.stall_after == 600


def test_a_file_with_a_secret_stays_out_of_the_ledger_and_is_compared_instead(pair):
    pair.main.configure(sources={"bank": {"command": ["ask", SECRET]}})
    pair.main.open()
    assert "Copy it to" in disagreement(pair)
    with pair.ledger.read() as tx:
        assert SECRET not in repr(membership.published(tx))
    pair.attic.home.fleet_file.write_text(pair.main.home.fleet_file.read_text())
    assert disagreement(pair) == "" and "bank" in pair.attic.open().fleet.sources


def test_other_settings_that_differ_are_an_incident_and_keep_shared_work_away(
    pair, monkeypatch
):
    assert disagreement(pair) == ""
    pair.main.configure(models={"provider": "anthropic"})
    pair.main.open()
    pair.attic.set(embedding_model="other/model")
    monkeypatch.setattr(membership, "_RELEASE", "9.9")
    own = pair.attic.open()
    assert (
        len(joining.check_before_start(own.home, own.settings, own.fleet, own.ledger))
        == 3
    )
    told = disagreement(pair)
    for cause in (
        "It embeds with model, and the main node",
        "ANTHROPIC_API_KEY",
        "It runs Countersign 9.9",
    ):
        assert cause in told
    assert not own.runner.run(pair.add("skeptic", "scout"))


def test_a_node_that_differs_cannot_join(world, attic):
    attic.set(embedding_model="other/model")
    assert (
        "Node attic cannot join yet.\nIt embeds with model"
        in attic.attempt("up", "--node", "attic").err
    )
    assert world.json("status")["nodes"]["attic"] == "not joined"


def test_a_payment_is_not_confirmed_at_a_workers_terminal(pair):
    asked = {
        "payee": "Acme",
        "amount": "49.00",
        "currency": "USD",
        "purpose": "Hosting",
    }
    get_gate_service(pair.attic.open()).propose(
        "far", payloads.payment_request(asked, {}), None, None, ()
    )
    pair.attic.run("show", "P1")
    assert (
        "confirmed on the main node" in pair.attic.attempt("confirm", "P1", "49.00").err
    )
