"""Countersign knows which rule files the real hosts load."""

import pytest

from tests.hosts import drive_rule_loading
from tests.hosts.lab.scenario import in_jail
from tests.hosts.marks import needs_hosts

pytestmark = needs_hosts


@pytest.mark.parametrize("host", drive_rule_loading.SET_UPS)
def test_a_rule_file_is_loaded_when_countersign_says_so(host):
    seen = in_jail(drive_rule_loading.compare, host)
    assert seen["foreseen"] == seen["sent"]
    assert set(seen["sent"].values()) == {True, False}
