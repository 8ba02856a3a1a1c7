"""The real Hermes Agent, against a mock model. See README.md."""

from tests.hosts import drive_hermes
from tests.hosts.drive_learning import RULE
from tests.hosts.lab.scenario import in_jail
from tests.hosts.marks import needs_hosts

pytestmark = needs_hosts


def test_the_whole_loop_runs_although_hermes_drops_agents_md():
    assert in_jail(drive_hermes.whole_loop, "hermes") == {
        "cards": [RULE],
        "unconnected": "pending",
        "loaded": {"rule": True, "own": False},
        "traced": True,
        "held": [[], "pending"],
        "released": [["Hello."], "done"],
        "checked": True,
        "undone": True,
        "quiet": [[], {}],
        "hung": ["stall"],
        "same_bytes": True,
        "left": [],
    }


def test_code_cron_jobs_its_own_command_and_sub_agents_are_gated():
    assert in_jail(drive_hermes.other_routes, "hermes") == {
        "sent": [],
        "held": 4,
        "scheduled": False,
        "batch_refused": True,
        "child_has_the_rule": True,
        "incidents": {},
    }


def test_replies_and_cron_reports_reach_others_only_after_approval():
    assert in_jail(drive_hermes.chats, "hermes") == {
        "held": [[], []],
        "to_owner": True,
        "approved": [["To a stranger"], ["From the job"]],
        "states": ["done", "done"],
        "memory": [True, False],
        "rule": [True, True, True],
    }


def test_a_damaged_plugin_refuses_and_a_disabled_one_is_loud():
    assert in_jail(drive_hermes.switched_off, "hermes") == {
        "guarded": [True, "ok"],
        "damaged": [[], True, "failed"],
        "disabled": [["DISABLED"], "failed", ["scout gate_off", "scout ungated"]],
        "enabled": "ok",
        "left": [None, ["crm"]],
    }


def test_failed_turns_are_a_loop_and_a_permission_prompt_is_no_stall():
    assert in_jail(drive_hermes.health, "hermes") == {
        "failing": ["error_loop"],
        "recovered": [],
        "tokens": 1200,
        "at_a_prompt": ["waiting", []],
    }


def test_a_failing_job_and_a_missing_login_are_told_until_the_job_works():
    assert in_jail(drive_hermes.silent_stops, "hermes") == {
        "twice": [],
        "failing": [True],
        "no_login": [True],
        "mended": [],
    }


def test_a_loop_of_calls_is_noticed():
    assert in_jail(drive_hermes.looping, "hermes") == ["tool_loop"]


def test_rules_and_gates_follow_a_rename_and_a_move():
    assert in_jail(drive_hermes.changing_fleet, "hermes") == {
        "rule": True,
        "held": [[], ["ranger"]],
        "left": [],
    }


def test_each_profile_has_its_own_rules_whichever_is_active():
    assert in_jail(drive_hermes.profiles, "hermes") == {
        "hermes": [True, False],
        "work": [False, True],
    }
