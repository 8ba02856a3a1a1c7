"""With the real hosts, a freeze stops every call, and the operator's message reaches the model."""

import pytest

from tests.hosts import drive_control
from tests.hosts.lab.scenario import in_jail
from tests.hosts.marks import needs_hosts

pytestmark = needs_hosts
HOSTS = ["claude-code", "codex", "openclaw", "hermes", "opencode"]


@pytest.mark.parametrize("host", HOSTS)
def test_a_frozen_host_runs_no_tool_with_the_stack_down(host):
    assert in_jail(drive_control.freeze, host) == {
        "ran": False,
        "told": True,
        "asked_the_api": False,
        "incidents": [],
        "ran_afterwards": True,
    }


@pytest.mark.parametrize("host", HOSTS)
def test_a_message_wakes_the_host_or_comes_with_its_next_prompt(host):
    assert in_jail(drive_control.tell, host) == {
        "woken": True,
        "waits": True,
        "with_next_prompt": True,
        "delivered": [2],
    }
