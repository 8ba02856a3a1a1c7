"""Agents' bearer tokens. Each is derived from a key in the home; the ledger holds only its hash."""

import hashlib
import hmac
import os
import secrets

import sqlalchemy as sa

from governance.config.home import Home
from governance.ledger import audit, key_values
from governance.ledger.database import Tx
from governance.ledger.prepared import Prepared
from governance.ledger.schema import token as table

_ORIGIN = "token_origin:"  # with the name of an agent that was renamed
_AGENT_OF = Prepared(
    sa.select(table.c.agent).where(table.c.digest == sa.bindparam("digest"))
)


def issue(tx: Tx, home: Home, agent: str, purpose: str = "api") -> str:
    """The same token each time, until it is revoked. Hooks get one of their own, with purpose `hook`."""
    name, generation = _origin(tx, agent)
    subject = f"{name}\0{purpose}\0{generation}".encode()
    token = "csa_" + hmac.new(_key(home), subject, "sha256").hexdigest()[:48]
    if tx.insert_new(
        table, {"digest": _digest(token), "agent": agent, "purpose": purpose}
    ):
        audit.record(tx, "token.issued", f"agent:{agent}", purpose=purpose)
    return token


def revoke(tx: Tx, agent: str, actor: str) -> None:
    tx.change(table.delete().where(table.c.agent == agent))
    _start_afresh(tx, agent)
    audit.record(tx, "token.revoked", f"agent:{agent}", actor)


def carry_over(tx: Tx, old: str, new: str) -> None:
    """A renamed agent keeps its tokens, and a later agent of the old name gets others."""
    if tx.count(table, table.c.agent == old):
        key_values.put(tx, _ORIGIN + new, _origin(tx, old))
        _start_afresh(tx, old)


def agent_of(tx: Tx, token: str) -> str | None:
    for (agent,) in _AGENT_OF.rows(tx, digest=_digest(token)):
        return str(agent)
    return None


def _origin(tx: Tx, agent: str) -> tuple[str, int]:
    """The name and the generation from which the agent's tokens are derived."""
    own = (agent, key_values.get(tx, f"counter:token:{agent}", 0))
    name, generation = key_values.get(tx, _ORIGIN + agent, own)
    return name, generation


def _start_afresh(tx: Tx, agent: str) -> None:
    key_values.drop(tx, _ORIGIN + agent)
    key_values.next_number(tx, f"token:{agent}")


def _key(home: Home) -> bytes:
    # callers hold the ledger's write lock, so only one creates it
    path = home.root / "token.key"
    if not path.exists() or not path.stat().st_size:
        with open(
            path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)
        ) as file:
            file.write(secrets.token_bytes(32))
    return path.read_bytes()


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
