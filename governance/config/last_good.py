"""A copy of the last fleet.yaml that loaded, from which the stack starts while the file itself is wrong."""

import os
from contextlib import suppress

from governance.config.fleet import Fleet
from governance.config.fleet_file import parse_fleet
from governance.config.home import Home
from governance.config.reading import read_config_text
from governance.errors import ConfigError

FILE_NAME = "fleet.last-good.yaml"


def keep(home: Home, text: str) -> None:
    path = home.root / FILE_NAME
    content = text.encode(errors="replace")
    with suppress(OSError):
        if path.read_bytes() == content:
            return
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    with suppress(OSError):  # on a full disk, the older copy stays
        with open(
            draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)
        ) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


def load(home: Home) -> Fleet | None:
    try:
        return parse_fleet(read_config_text(home.root / FILE_NAME), home.fleet_file)
    except ConfigError:
        return None
