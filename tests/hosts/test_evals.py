import pytest

from tests.hosts import drive_evals
from tests.hosts.lab.scenario import in_jail
from tests.hosts.marks import needs_hosts

pytestmark = needs_hosts
HOSTS = ["claude-code", "codex", "openclaw", "hermes"]


@pytest.mark.parametrize("host", [*HOSTS[:2], "opencode"])
def test_a_real_agent_competes_with_its_rules_without_tools_and_teaches_nothing(host):
    assert in_jail(drive_evals.contest, host) == {
        "score": 100,
        "how": f"through {host}",
        "rule": True,
        "tools": [],
        "new_transcripts": 0,
        "learned": [],
    }


@pytest.mark.parametrize("host", [*HOSTS, "opencode"])
def test_an_approved_skill_is_in_the_hosts_next_request(host):
    assert in_jail(drive_evals.skill, host) == {"apply": True, "undo": False}


@pytest.mark.parametrize("host", HOSTS)
def test_a_rule_is_seen_loaded_once_the_host_has_loaded_it(host):
    assert in_jail(drive_evals.loading, host) == {"before": None, "after": True}
