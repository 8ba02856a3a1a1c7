"""With the real hosts, a check stops the call that breaks its rule."""

import pytest

from tests.hosts import drive_checks
from tests.hosts.lab.scenario import in_jail
from tests.hosts.marks import needs_hosts

pytestmark = needs_hosts
HOSTS = ["claude-code", "codex", "openclaw", "hermes", "opencode"]


@pytest.mark.parametrize("host", HOSTS)
def test_a_correction_becomes_a_check_that_stops_the_next_session(host):
    assert in_jail(drive_checks.correct, host) == {
        "card": True,
        "check": drive_checks.CHECK,
        "ran": False,
        "told": True,
        "ran_on_the_repeat": True,
    }


@pytest.mark.parametrize("host", HOSTS)
def test_a_check_reads_each_hosts_own_way_to_write_a_file(host):
    assert in_jail(drive_checks.edit, host) == {"written": False, "told": True}
