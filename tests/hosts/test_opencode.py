"""The real OpenCode, against a mock model. See README.md."""

from tests.hosts import drive_opencode
from tests.hosts.drive_learning import RULE
from tests.hosts.drive_opencode import TAKEN_BACK
from tests.hosts.lab.scenario import in_jail
from tests.hosts.marks import needs_hosts

pytestmark = needs_hosts


def test_the_whole_loop_runs_across_a_rename_and_claude_md_stays_loaded():
    assert in_jail(drive_opencode.whole_loop, "opencode") == {
        "cards": [RULE],
        "loaded": {"rule": True, "own": True},
        "held": [[], "pending"],
        "released": [["Hello."], "done"],
        "checked": True,
        "quiet": [[], {}],
        "hung": ["stall"],
        "same_bytes": True,
    }


def test_a_sub_agent_is_gated_a_damaged_plugin_refuses_and_a_skipped_one_is_loud():
    assert in_jail(drive_opencode.switched_off, "opencode") == {
        "sub-agent": [[], "pending", True, "ok"],
        "damaged": [[], True, "failed"],
        "pure": [["PURE"], ["scout ungated"]],
    }


def test_at_the_terminal_a_prompt_is_the_operators_and_a_question_is_no_stall():
    assert in_jail(drive_opencode.terminal, "opencode") == {
        "held": [[], "pending"],
        "at_a_prompt": [[], "waiting"],
        "doubts": [None],
    }


def test_an_undone_prompt_teaches_nothing_and_a_forks_copy_counts_once():
    assert in_jail(drive_opencode.undoing, "opencode") == {
        "said": [TAKEN_BACK, RULE],
        "undone": [RULE],
        "redone": [TAKEN_BACK, RULE],
        "deleted and forked": [RULE],
        "quotes": 1,
    }


def test_empty_replies_and_a_refused_login_are_loud_and_healthy_waits_are_not():
    assert in_jail(drive_opencode.health, "opencode") == {
        "empty": [True],
        "recovered": [],
        "login": [True],
        "heard": True,
        "at_a_prompt": ["waiting", []],
    }


def test_audit_and_init_take_no_skills_words_for_the_operators():
    assert in_jail(drive_opencode.auditing, "opencode") == {
        "audited": ["opencode", 3],
        "repeated": [True, False],
        "cards": [RULE],
    }


def test_a_failing_job_a_long_wait_and_a_rewritten_persona_are_loud():
    assert in_jail(drive_opencode.unattended, "opencode") == {
        "job": [True],
        "healthy": [],
        "short wait": [],
        "long wait": [True],
        "drift": True,
    }
