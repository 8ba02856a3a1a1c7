"""What was learned of a model's limits: the room that it needs to reason, and how long a prompt it reads.

Both are forgotten after a week, since the operator may have changed the model's server.
"""

from governance.ledger import key_values
from governance.ledger.database import Tx

# Tokens added to the cap of a reply. OpenAI advises 25,000 for a reasoning model.
_ROOMS = (0, 8000, 25_000)
_REMEMBERED_SECONDS = 7 * 24 * 3600
_KEY = "model_limits"


def room(tx: Tx, model: str) -> int:
    return _known(tx, f"room:{model}") or 0


def widen_room(tx: Tx, model: str, too_little: int) -> None:
    wider = next((size for size in _ROOMS if size > too_little), _ROOMS[-1])
    _remember(tx, f"room:{model}", max(wider, room(tx, model)))


def narrow_room(tx: Tx, model: str) -> None:
    _remember(tx, f"room:{model}", 0)


def page_chars(tx: Tx, model: str) -> int | None:
    """None unless the model has found a page too long."""
    return _known(tx, f"page:{model}")


def shorten_pages(tx: Tx, model: str, chars: int) -> None:
    _remember(tx, f"page:{model}", chars)


def _known(tx: Tx, name: str) -> int | None:
    value, _ = _fresh(tx).get(name, (None, 0))
    return value


def _remember(tx: Tx, name: str, value: int) -> None:
    key_values.put(tx, _KEY, {**_fresh(tx), name: (value, tx.now)})


def _fresh(tx: Tx) -> dict[str, tuple[int, float]]:
    return {
        name: (value, at)
        for name, (value, at) in key_values.get(tx, _KEY, {}).items()
        if tx.now - at < _REMEMBERED_SECONDS
    }
