"""Puts rules with checks in force, and reads their record."""

from governance.learning import check_files, checks
from governance.ledger import audit
from governance.review import proposals


def enforce(world, rule, check=None, *, strict=False, agent="scout"):
    rule_id = world.json("teach", agent, rule)[0]["id"]
    if check:
        set_check(world, rule_id, check, strict=strict)
    return rule_id


def set_check(world, rule_id, check, *, strict=False):
    app = world.open()
    with app.ledger.write() as tx:
        rule = proposals.require(tx, rule_id)
        checks.set_for(tx, rule, check, "Operator", strict=strict)
        check_files.publish(tx, app.home, app.fleet)


def events(world, rule_id):
    with world.open().ledger.read() as tx:
        trail = audit.trail(tx, rule_id)
    return [entry for entry in trail if entry["action"].startswith("check.")]


def record(world, rule_id):
    return [
        (entry["action"].removeprefix("check."), entry["detail"]["call"])
        for entry in events(world, rule_id)
    ]
