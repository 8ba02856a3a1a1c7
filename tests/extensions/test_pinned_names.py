"""Names that installed hooks, units, containers and ledgers hold. Each may be added to, and none may change."""

import ast
import importlib.util

import pytest
import yaml

from governance.wiring import load_features
from tests.extensions.test_shape import modules
from tests.world import ROOT

JOBS = """
    archive backup baseline chart claims consolidator deadlines digest dream dreams drift evals feed_rollup feeds
    handoff harvester hooks index patrol push readings realign recall reclaim recovery reflector release resources
    retention revert rollup rulebook scorecard shelf skeptic stand_in sweep traces track trial trials turn watch
    watchdog gate_check freeze tell tell_later
    check_journal check_proposal back_test
    compare_draft roster
""".split()
KINDS = {
    "lesson": "L",
    "draft": "D",
    "payment": "P",
    "change": "C",
    "memory": "M",
    "skill": "S",
    "revision": "R",
    "dream": "Z",
}
SYMPTOMS = """
    agent_silent backup_failing bad_configuration bloat bot_down cap_reached compaction_loop dead_link dead_process
    disk_full drift error_loop files_unwatched flood freshness_drill gateway_down idle_subagent indexing_waits
    memory_empty memory_growing memory_too_long model_failing node_disagrees node_down overflow part_down ping_failing
    private_key ram_critical ram_high recall_failing recovery_failed rule_missing rule_stuck secret_in_memory
    secret_in_remote stall telegram_conflict token_burn tool_loop undeliverable: unreadable usage_limit _crashed
    releases_held eval_drop contestant_broken feed_failing push_failing gate_off ungated
    check_failed agent_missing
""".split()
OUTBOX_KEYS = "cards: chart: digest incident: promise: reminder report:".split()
CONTAINER_COMMANDS = [
    "workers.scheduler",
    "workers local",
    "workers model",
    "bot",
    "governance.api",
]
ENTRY_POINTS = """
    governance.hook.__main__ governance.cli.__main__ governance.connect.__main__ governance.api.__main__
    governance.stack.probe workers.__main__ workers.scheduler workers.celery_app bot.__main__
""".split()


def test_jobs():
    assert set(JOBS) <= set(load_features().jobs())


def test_kinds_of_proposal_and_their_letters():
    assert (
        KINDS.items()
        <= {kind.name: kind.prefix for kind in load_features().kind_classes()}.items()
    )


def test_symptoms_and_outbox_keys():
    strings = set()
    for _, tree in modules("governance", "bot", "workers"):
        strings.update(
            node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)
        )
    assert set(SYMPTOMS + OUTBOX_KEYS) - strings == set()


@pytest.mark.parametrize("module", ENTRY_POINTS)
def test_entry_points(module):
    assert (
        importlib.util.find_spec(module).origin
        == f"{ROOT / module.replace('.', '/')}.py"
    )


def test_the_process_commands_of_compose():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())[
        "services"
    ].values()
    commands = {" ".join(service.get("command", ())) for service in services}
    assert {f"python -m {command}" for command in CONTAINER_COMMANDS} <= commands
