"""Puts approved skills where their host loads them, and takes undone ones out. Each step can be repeated."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from governance.config.fleet import Fleet
from governance.errors import CountersignError
from governance.history import files
from governance.history.commits import History
from governance.hosts.repository import checkout_of
from governance.ledger import audit, key_values
from governance.ledger.database import Ledger, Tx
from governance.ledger.schema.patrol import watched_file
from governance.review import proposals
from governance.review.proposals import Proposal
from governance.skills import drafting, installed
from governance.skills.harvester import KIND

JOB = "shelf"


@dataclass(slots=True)
class Outcome:
    done: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    waiting_for_room: list[str] = field(default_factory=list)  # ids


@dataclass(frozen=True, slots=True)
class SkillInstaller:
    ledger: Ledger
    fleet: Fleet
    history: History

    def reconcile(self) -> Outcome:
        with self.ledger.read() as tx:
            own = [skill for skill in waiting(tx) if self.fleet.is_here(skill.agent)]
            approved = [skill for skill in own if skill.state == "approved"]
            undone = [skill for skill in own if skill.state == "undone"]
            placed = [(skill, key_values.get(tx, _key(skill))) for skill in undone]
        outcome = Outcome()
        for skill, path in placed:
            try:
                outcome.done.append(self._take_out(skill, Path(path)))
            except (CountersignError, OSError) as error:
                if files.is_disk_full(error):
                    outcome.waiting_for_room.append(skill.id)
                    continue
                outcome.problems.append(
                    f"{skill.id} is still in {path}: {_cause(error)}."
                )
        for skill in approved:
            try:
                outcome.done.append(self._install(skill))
            except (CountersignError, OSError) as error:
                if files.is_disk_full(error):  # that passes, so the approval stands
                    outcome.waiting_for_room.append(skill.id)
                    continue
                self._return_to_pending(skill, error)
                outcome.problems.append(
                    f"{skill.id} is not installed: {_cause(error)}. Fix that, then apply it again."
                )
        return outcome

    def follow(self, name: str) -> list[str]:
        """Moves the agent's skills to its present workspace. Returns what could not be done."""
        folder = Path(os.path.realpath(installed.folder_for(self.fleet.agents[name])))
        with self.ledger.read() as tx:
            skills = proposals.find(tx, "done", kind=KIND, agents=[name])
            placed = [(skill, key_values.get(tx, _key(skill))) for skill in skills]
        problems = []
        for skill, old_path in placed:
            path = folder / skill.payload["name"] / installed.FILE
            if old_path in (None, str(path)):
                continue
            try:
                self._take_out(skill, Path(old_path))
                if not path.exists():  # otherwise it came with the folder
                    self._install(skill)
                with self.ledger.write() as tx:
                    key_values.put(tx, _key(skill), str(path))
            except (CountersignError, OSError) as error:
                problems.append(f"{skill.id} did not move: {_cause(error)}.")
        return problems

    def _install(self, skill: Proposal) -> str:
        agent = self.fleet.agents.get(skill.agent)
        name = skill.payload["name"]
        content: bytes = skill.payload["text"].encode()
        if agent is None or not agent.workspace.is_dir():
            raise CountersignError(
                f"the workspace of {skill.agent} is missing, or not in fleet.yaml"
            )
        if name != drafting.valid_name(name, "", set()) and not name[-1].isdigit():
            raise CountersignError("its name is not a valid one")
        folder = Path(os.path.realpath(installed.folder_for(agent))) / name
        path = folder / installed.FILE
        not_ours = CountersignError(f"{folder} holds a skill that I did not write")
        is_anothers = _has_visible_files(folder) and not path.exists()
        is_linked = folder.is_symlink() or path.is_symlink()
        if is_linked or is_anothers or files.read(path) not in (b"", content):
            raise not_ours

        def edit(found: bytes) -> bytes:
            if found not in (b"", content):
                raise not_ours
            return content

        with self.ledger.write() as tx:
            # noted first, so a crash leaves no stray skill
            key_values.put(tx, _key(skill), str(path))
        files.make_folders(folder)
        checkout = checkout_of(folder)
        if checkout and not path.exists():
            checkout.ignore_locally(path)
        message = f"Install {skill.id} for {skill.agent}\n\n{name}\n\nApproved by {skill.decided_by}."
        commit = self.history.change(path, edit, message)
        self._tell_patrol(skill, path, content)
        with self.ledger.write() as tx:
            audit.record(tx, "skill.installed", skill.id, path=str(path), commit=commit)
            proposals.move(tx, skill, "done")
        return f"✅ Installed {skill.id} for {skill.agent}: {path}"

    def _return_to_pending(self, skill: Proposal, error: Exception) -> None:
        obstacle = {"kind": "unwritable", "path": "", "detail": _cause(error)}
        with self.ledger.write() as tx:
            proposals.return_to_pending(tx, skill, obstacle)

    def _take_out(self, skill: Proposal, path: Path) -> str:
        content = skill.payload["text"].encode()

        def edit(found: bytes) -> bytes:
            if found == content:
                return b""
            return found

        is_ours = files.read(path) in (b"", content)
        if is_ours:
            if path.exists():
                self.history.change(path, edit, f"Take out {skill.id}")
                path.unlink()
            with suppress(OSError):
                path.parent.rmdir()
            if checkout := checkout_of(path.parent):
                checkout.stop_ignoring(path)
            self._tell_patrol(skill, path, None)
        if is_ours:
            event = "skill.removed"
        else:
            event = "skill.left"
        with self.ledger.write() as tx:
            key_values.drop(tx, _key(skill))
            audit.record(tx, event, skill.id, path=str(path))
        if not is_ours:
            return f"{skill.id} is undone, but somebody has edited {path} since, so I left it there."
        return f"↩️ Took out {skill.id}, the skill {skill.payload['name']} of {skill.agent}."

    def _tell_patrol(self, skill: Proposal, path: Path, content: bytes | None) -> None:
        """Records the file as patrol's baseline, so that patrol does not report an approved change."""
        blob = self.history.record({path: content}, f"Record {skill.id}")[path]
        with self.ledger.write() as tx:
            row = {
                "node": self.fleet.here,
                "path": str(path),
                "agent": skill.agent,
                "role": "skill",
                "edits": 0,
                "baseline": blob,
                "seen": blob,
            }
            tx.upsert(watched_file, row)


def waiting(tx: Tx) -> list[Proposal]:
    """The skills that have to go in or come out."""
    approved = proposals.find(tx, "approved", kind=KIND)
    undone = proposals.find(tx, "undone", kind=KIND)
    still_installed = [skill for skill in undone if key_values.get(tx, _key(skill))]
    return [*approved, *still_installed]


def _has_visible_files(folder: Path) -> bool:
    if not folder.exists():
        return False
    return any(not path.name.startswith(".") for path in folder.iterdir())


def _key(skill: Proposal) -> str:
    return f"skill_file:{skill.id}"


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
