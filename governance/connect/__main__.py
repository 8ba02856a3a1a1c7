"""`python -m governance.connect HOME AGENT` rebuilds one policy cache. The hook runs it when fleet.yaml changes."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from governance.config.home import Home
from governance.config.settings import load_settings
from governance.connect.connections import Connections
from governance.errors import CountersignError
from governance.hook.policy_cache import Broken, PolicyCache
from governance.ledger.membership import open_node


def rebuild(home: Home, agent: str) -> None:
    settings = load_settings(home)
    with suppress(Broken):
        agent = PolicyCache(str(home.root), agent).agent  # it may have been renamed
    with suppress(Broken):
        if (
            PolicyCache(str(home.root), agent).read().get("own_database")
            and not settings.database_url
        ):
            raise CountersignError(
                "COUNTERSIGN_DATABASE_URL is set for the stack but not here."
            )
    Connections(home, *open_node(home)).write_cache(agent)


if __name__ == "__main__":
    os.umask(0o077)
    try:
        rebuild(Home(Path(sys.argv[1])), sys.argv[2])
    except (CountersignError, OSError) as error:
        sys.exit(str(error))
