import pytest

from tests.hosts.test_real_hosts import in_jail, pytestmark  # noqa: F401

HOSTS = ["claude-code", "codex", "openclaw"]


@pytest.mark.parametrize("host", HOSTS[:2])
def test_a_real_agent_competes_with_its_rules_without_tools_and_teaches_nothing(host):
    assert in_jail("contest", host, driver="drive_evals.py") == {
        "score": 100,
        "how": f"through {host}",
        "rule": True,
        "tools": [],
        "new_transcripts": 0,
        "learned": [],
    }


@pytest.mark.parametrize("host", HOSTS)
def test_an_approved_skill_is_in_the_hosts_next_request(host):
    assert in_jail("skill", host, driver="drive_evals.py") == {"apply": True, "undo": False}


@pytest.mark.parametrize("host", HOSTS)
def test_a_rule_is_seen_loaded_once_the_host_has_loaded_it(host):
    assert in_jail("loading", host, driver="drive_evals.py") == {"before": None, "after": True}
