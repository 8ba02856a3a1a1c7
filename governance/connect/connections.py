"""The fleet's connections to their hosts: kept current, used to wake an agent, and checked."""

from dataclasses import dataclass
from typing import Any

from governance.config.fleet import Fleet
from governance.config.home import Home
from governance.config.settings import Settings
from governance.ledger.database import Ledger


@dataclass(frozen=True, slots=True)
class Connections:
    home: Home
    settings: Settings
    fleet: Fleet
    ledger: Ledger

    def refresh(self) -> None:
        return None

    def is_connected(self, agent: str) -> bool:
        return False

    def wake(self, agent: str, session: str | None, text: str, payload: dict[str, Any]) -> bool:
        return False

    def checks(self) -> list[tuple[str, str, str, str]]:
        return []
