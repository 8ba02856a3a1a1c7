"""Gives the agent scout some of everything."""

RULE = "Never deploy on Fridays."


def live(world, scout):
    world.teach(RULE, "Always cite your sources.")
    world.run("pending")
    world.run("apply", "L1")
    world.run("teach", "all", "Never use emoji.")
    scout.draft(to="one@example.com")
    scout.draft(to="two@example.com")
    scout.pay()
    scout.post("memories", text="The supplier ships on Tuesdays.")
    scout.post("memories", text="Invoices are due in thirty days.", scope="fleet")
    scout.post("recall", query="supplier", session="main")
    scout.post("heartbeat", session="main", state="idle")
    scout.post("tasks", title="Reconcile the March invoices", session="main")
    world.run("pending")
    world.run("send", "D1")
    world.run("tell", "scout", "Take your time.")
    world.run("mute", "scout")
    for job in ("patrol", "drift", "track", "rollup", "readings", "digest"):
        world.run("run", job)


def rename_by_hand(world, old, new):
    world.config["agents"][new] = world.config["agents"].pop(old)
    world.configure()
