"""Briefings, the topology, mandates and task switching on the real hosts. See README.md."""

import pytest

from tests.hosts import drive_context
from tests.hosts.lab.scenario import in_jail
from tests.hosts.marks import needs_hosts

pytestmark = needs_hosts
on_each_host = pytest.mark.parametrize(
    "host", ["claude-code", "codex", "openclaw", "hermes", "opencode"]
)


@on_each_host
def test_a_host_gets_its_briefing_and_is_refused_a_fourth_child(host):
    assert in_jail(drive_context.children, host) == {
        "briefed": True,
        "children": ["Counted 1.", "Counted 2.", "Counted 3."],
        "fourth_refused": True,
        # whose sub-agents have no spawn tool to be refused
        "grandchild_refused": host not in ("codex", "hermes", "opencode"),
        "slots_freed": True,
    }


@on_each_host
def test_a_mandate_runs_as_a_fresh_turn_and_its_report_is_pushed(host):
    assert in_jail(drive_context.mandate, host) == {
        "briefings": 1,
        "state": "reported",
        "report": "It holds 1,240.50 EUR.",
        "too_deep": True,
        "pushed": True,
        "learned": [],
    }


@on_each_host
def test_an_interruption_runs_in_a_fresh_session_and_the_first_task_is_restored(host):
    assert in_jail(drive_context.switch, host) == {
        "clean": True,
        "restored_in_its_own_session": True,
        "unfinished": ["K1"],
    }
