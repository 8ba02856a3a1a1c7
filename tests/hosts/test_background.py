"""What the real hosts do when work ends after the turn that started it, and what patrol makes of that."""

from tests.hosts import drive_background
from tests.hosts.lab.scenario import in_jail
from tests.hosts.marks import needs_hosts

pytestmark = needs_hosts


def test_codex_wakes_nobody_and_patrol_says_so():
    assert in_jail(drive_background.codex, "codex") == {
        "SPAWN": True,
        "BUILD": True,
        "healthy": [],
        "closed": [],
        "cut_off": [True],
    }


def test_codexs_second_protocol_for_sub_agents_wakes_nobody_either():
    assert in_jail(drive_background.codex_second_protocol, "codex") == {
        "unheard": True,
        "afterwards": [],
    }


def test_openclaw_wakes_a_parent_that_did_not_yield():
    assert in_jail(drive_background.openclaw, "openclaw") == {
        "told": True,
        "followed": True,
        "incidents": [],
    }


def test_hermes_tells_of_a_commands_end_unless_its_gateway_restarts():
    assert in_jail(drive_background.hermes, "hermes") == {
        "told": True,
        "healthy": [],
        "running": [],
        "unheard": True,
    }


def test_openclaw_tells_of_a_commands_end_unless_it_succeeds_silently():
    assert in_jail(drive_background.openclaw_commands, "openclaw") == {
        "told": True,
        "healthy": [],
        "silent": True,
        "running": [],
    }


def test_openclaw_may_tell_of_a_commands_end_in_an_isolated_session():
    assert in_jail(drive_background.openclaw_isolated_heartbeats, "openclaw") == {
        "told": True,
        "incidents": [],
    }


def test_hermes_at_a_terminal_tells_of_ended_work_unless_a_dialog_is_open():
    assert in_jail(drive_background.hermes_terminal, "hermes") == {
        "told": True,
        "healthy": [],
        "BUILD": True,
        "afterwards": [],
        "SPAWN": True,
        "closed": [],
    }
