"""Erases a leaked secret from all that Countersign keeps, and says where else it is."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

import sqlalchemy as sa

from governance.backups import searching
from governance.backups.store import Backups
from governance.config.fleet import Fleet
from governance.config.home import Home
from governance.config.settings import Settings
from governance.errors import CountersignError
from governance.gates import attachment_transfer, holds, payloads
from governance.history import files
from governance.history import purge as git_history
from governance.hosts import sweep
from governance.learning import placements
from governance.ledger import audit, key_values, outbox, purge, schema
from governance.ledger.database import Ledger, Tx
from governance.memory import rebuilding, records
from governance.review import proposals
from governance.text.normalise import plural
from governance.text.own_output import BLOCK_BEGIN, BLOCK_END
from governance.text.redaction import MARKER

MIN_CHARS = 6
MAX_CHARS = 10_000
_OWN_BLOCK = re.compile(
    f"(?s){re.escape(BLOCK_BEGIN)}.*?{re.escape(BLOCK_END)}".encode()
)
_OWN_FOLDERS = ("logs", "hooks", "attachments", "scoped", "turns")


@dataclass(slots=True)
class Purge:
    home: Home
    settings: Settings
    fleet: Fleet
    ledger: Ledger
    secret: str
    erased: list[str] = field(default_factory=list)
    beyond_reach: list[str] = field(default_factory=list)

    @property
    def _spellings(self) -> list[str]:
        spellings = [
            self.secret,
            json.dumps(self.secret)[1:-1],
            json.dumps(self.secret, ensure_ascii=False)[1:-1],
            quote(self.secret, safe=""),
        ]
        return list(dict.fromkeys(spellings))

    @property
    def _pattern(self) -> str:
        # tags and keywords are kept in lower case
        return "(?i)" + "|".join(map(re.escape, self._spellings))

    def run(self, actor: str) -> None:
        """Each step can be repeated, so a purge that was cut short is simply run again."""
        has_valid_length = MIN_CHARS <= len(self.secret) <= MAX_CHARS
        if not has_valid_length or self.secret.lower() in MARKER:
            raise CountersignError(
                f"A secret to purge has {MIN_CHARS} to {MAX_CHARS:,} characters."
            )
        if self.secret.lower() in _names(self.fleet):
            raise CountersignError(
                "That is a name which the ledger depends on, so nothing was purged."
            )
        with self.ledger.write() as tx:
            self._in_ledger(tx)
            placed = {placement.path for placement in placements.find(tx)}
            exports = key_values.get(tx, "exports", [])
            audit.record(tx, "secret.purged", "ledger", actor)
        for path in sorted(placed):
            self._in_rule_file(path)
        self._in_history()
        self._in_own_files()
        self._in_chroma()
        if not purge.compact(self.ledger):
            self.beyond_reach.append(
                "The database server's old row versions and its log: run VACUUM FULL there"
            )
        self.beyond_reach += self._elsewhere(exports)
        self.beyond_reach += self._unsearched_places()

    def _in_chroma(self) -> None:
        waiting = rebuilding.rebuild(self.home, self.settings, self.ledger).get(
            "waiting"
        )
        if self.settings.chroma_url:
            if waiting:
                fate = f"could not be rebuilt ({waiting})"
            else:
                fate = "was rebuilt, but keeps deleted text"
            self.beyond_reach.append(
                f"Your own Chroma server {fate}: empty its folder, then run `memory rebuild`"
            )
        else:
            self.erased.append("Chroma's files, which are made anew")

    def _unsearched_places(self) -> Iterator[str]:
        for node in self.fleet.node_names:
            if node != self.fleet.here:
                yield f"The files, history and logs of node {node}: run the same purge there"
        if self.fleet.models.provider != "none":
            yield f"Whatever was sent to the model provider ({self.fleet.models.provider})"
        yield from self._in_backups()
        for path in sorted(self.home.root.glob("*-replaced-*")):
            yield f"{path}, which was set aside"
        yield "The disk's own free space"

    def _in_backups(self) -> Iterator[str]:
        backups = Backups(self.home, self.fleet.backup)
        pattern = re.compile(self._pattern.encode())
        holding = 0
        for backup in backups.find():
            try:
                if searching.holds(self.home, backup.path, pattern):
                    holding += 1
                    yield f"The backup {backup.path} holds it"
            except CountersignError:
                yield f"The backup {backup.path} could not be searched"
        if holding:
            yield "To replace those backups, run `countersign backup`, and then delete them"
        yield f"Backups that you keep outside {backups.folder}"

    def _in_ledger(self, tx: Tx) -> None:
        copies = attachment_transfer.fetch_all(tx, self.home)
        attachment_transfer.drop(
            tx, (name for name, copy in copies.items() if self._holds_it(copy))
        )
        messages = purge.holding(tx, schema.outbox, self._spellings)
        if sent := [row for row in messages if row["state"] == "sent"]:
            count = plural(len(sent), "message")
            self.beyond_reach.append(
                f"{count} already sent to Telegram: delete them in the chat"
            )
        self._block_releases(tx)
        for row in purge.holding(tx, schema.proposal, self._spellings):
            outbox.mark_cards_stale(tx, row["id"])
        touched = [
            row["id"] for row in purge.holding(tx, schema.memory, self._spellings)
        ]
        tx.change(
            schema.memory_vector.delete().where(
                schema.memory_vector.c.memory_id.in_(touched)
            )
        )
        # its vector was made from the secret too
        for row in purge.holding(tx, schema.remark, self._spellings):
            tx.upsert(schema.remark, {**row, "model": None, "vector": None})
        changed = purge.scrub_rows(
            tx, self._spellings, lambda text: re.sub(self._pattern, MARKER, text)
        )
        records.reset_keywords(tx)
        for table, rows in changed.items():
            self.erased.append(f"{plural(rows, 'row')} of the ledger's {table} table")

    def _block_releases(self, tx: Tx) -> None:
        """What is left of a purged draft or payment is not what was proposed, and must not go out."""
        for held in proposals.find(
            tx, "pending", "approved", "rejected", "expired", "failed", "undone"
        ):
            if held.kind not in payloads.KINDS or not self._is_in(held):
                continue
            key_values.put(tx, f"purged:{held.id}", True)
            if (
                held.state in ("pending", "approved")
                and not holds.get(tx, held.id).used_at
            ):
                holds.close(tx, held, "expired", "a secret in it was purged")
                self.erased.append(f"{held.id}, which can no longer go out")

    def _is_in(self, held: proposals.Proposal) -> bool:
        attachments = payloads.of(held).attachments
        if re.search(self._pattern, json.dumps(held.payload)):
            return True
        folder = self.home.root / "attachments"
        return any(self._holds_it(folder / file.sha256) for file in attachments)

    def _in_rule_file(self, path: Path) -> None:
        """Scrubs only within our block: the rest is the operator's, byte for byte."""
        if not self._holds_it(path):
            return
        with self.home.lock(f"file:{path}"):
            before, after = files.rewrite(path, self._scrub_own_blocks)
        if before != after:
            self.erased.append(f"the rules in {path}")

    def _scrub_own_blocks(self, content: bytes) -> bytes:
        return _OWN_BLOCK.sub(lambda block: self._scrub(block[0]), content)

    def _in_history(self) -> None:
        renamed = git_history.rewrite(self.home, self._scrub)
        with self.ledger.write() as tx:
            purge.follow_history(tx, renamed)
        if renamed:
            self.erased.append("the git history, which is rewritten")

    def _in_own_files(self) -> None:
        for name in _OWN_FOLDERS:
            for path in (self.home.root / name).rglob("*"):
                if self._holds_it(path):
                    self._overwrite(path)
                    self.erased.append(str(path))

    def _overwrite(self, path: Path) -> None:
        """Writes in place and at the same length, since a log is still being appended to."""
        with path.open("r+b") as file:
            pattern = self._pattern.encode()
            content = re.sub(pattern, lambda found: b"*" * len(found[0]), file.read())
            file.seek(0)
            file.write(content)

    def _in_transcripts(self, agent: str) -> Iterator[str]:
        session = schema.session.c
        query = sa.select(session.id, session.path).where(session.agent == agent)
        with self.ledger.read() as tx:
            paths = {row["id"]: row["path"] for row in tx.rows(query)}
        for session_id, turns in sweep.replay(self.ledger, self.fleet, agent, paths):
            if any(
                re.search(self._pattern, turn.text + turn.injected) for turn in turns
            ):
                yield f"A transcript of {agent}: {paths[session_id]}"

    def _elsewhere(self, exports: list[str]) -> Iterator[str]:
        for name, agent in self.fleet.local.agents.items():
            yield from self._in_transcripts(name)
            notes = (
                *agent.workspace.glob("*.md"),
                *agent.workspace.glob("memory/**/*.md"),
            )
            for path in notes:
                if self._holds_it(path):
                    yield f"{name}'s own file {path}: edit it, or patrol records it again"
        for folder in exports:
            if any(map(self._holds_it, Path(folder).rglob("*.md"))):
                yield f"The export in {folder}: run `memory export` there again"
        for path in (self.home.env_file, self.home.fleet_file):
            if self._holds_it(path):
                yield f"Your {path.name}"

    def _holds_it(self, path: Path) -> bool:
        try:
            return path.is_file() and bool(
                re.search(self._pattern.encode(), path.read_bytes())
            )
        except OSError:
            return False

    def _scrub(self, content: bytes) -> bytes:
        return re.sub(self._pattern.encode(), MARKER.encode(), content)


def _names(fleet: Fleet) -> str:
    """Words that rows are found and decided by. Blanking a part of one would break them."""
    states = "pending approved rejected expired failed unknown superseded undone queued running retired quarantined"
    names = (
        *states.split(),
        *records.KINDS,
        *records.LAYERS,
        *records.TRUSTS,
        *payloads.KINDS,
        *schema.metadata.tables,
        "operator",
        *fleet.agents,
        *fleet.freshness,
        *fleet.memory.groups,
    )
    return "\0".join(names).lower()
