"""Makes the rule files match the operator's decisions. Every step can be repeated after a crash."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from governance.config.fleet import ALL_AGENTS, Fleet
from governance.errors import CountersignError
from governance.history import files
from governance.history.block import RuleDocument
from governance.history.commits import History
from governance.hosts.protocol import RuleFile
from governance.hosts.repository import checkout_of
from governance.learning import (
    blocked_rules,
    checks,
    lessons,
    placements,
    rule_checks,
    sharing,
)
from governance.learning.blocked_rules import Obstacles
from governance.learning.lessons import IN_FORCE
from governance.learning.placements import Placement
from governance.learning.rule_edits import (
    NotLoaded,
    Obstacle,
    cause_of,
    make_fit,
    remove_if_only_ours,
    rule_ids_in,
)
from governance.learning.rule_files import RuleFiles, real
from governance.ledger import audit, incidents
from governance.ledger.database import Ledger, Tx
from governance.ledger.incidents import FLEET, About
from governance.ledger.jobs import Receipt
from governance.ledger.schema import memory, proposal
from governance.memory import records
from governance.review import proposals
from governance.review.proposals import Proposal
from governance.text.paths import short_path

Placed = set[tuple[str, Path]]  # a lesson's id, and a file that it was written to
_RESTORE = ("Restore", "restore {id}")


class Failure(NamedTuple):
    """A rule in force that could not be copied to a file."""

    lesson: Proposal
    path: Path
    error: Exception

    @property
    def kind(self) -> str:
        if isinstance(self.error, Obstacle):
            return self.error.kind
        return "unwritable"


class Problem(NamedTuple):
    """What an incident says, and its button."""

    detail: str
    action: tuple[str, str]


class Rulebook:
    def __init__(
        self, ledger: Ledger, fleet: Fleet, rule_files: RuleFiles, history: History
    ) -> None:
        self._ledger = ledger
        self._fleet = fleet.local
        self._whole_fleet = fleet
        self._files = rule_files
        self._history = history
        self._is_here = fleet.is_here  # each node writes the files of its own agents
        # the approved lessons that met a full disk
        self.waiting_for_room: list[str] = []

    def reconcile(self) -> Receipt:
        self._files.publish()
        self._take_out_retired()  # first, since that may be what makes room
        with self._ledger.read() as tx:
            approved = proposals.find(tx, "approved", kind=lessons.KIND)
        applied = []
        for lesson in approved:
            if self._is_ours(lesson) and self._apply(lesson.id):
                applied.append(lesson.id)
        self._take_out_retired()
        return {"applied": applied, "copied": self._copy_to_new_files()}

    def look_again(self, ids: Sequence[str]) -> None:
        """Checks that these rules are still in their files. The node that got the `apply` could not look."""
        with self._ledger.write() as tx:
            for lesson_id in ids:
                lesson = proposals.require(tx, lesson_id)
                if lesson.state == "done":
                    forget_if_missing(tx, self._whole_fleet, lesson.id)

    def leave_old_files(self, agent: str) -> list[str]:
        """Takes the agent's rules out of the files that it no longer loads. Returns what could not be done."""
        loaded = {path for path, _ in self._targets(agent, self._files.main(agent))}
        with self._ledger.read() as tx:
            placed = placements.find(tx)
        problems = []
        for placement in placed:
            is_left = placement.agent == agent and placement.path not in loaded
            # A fleet rule that other agents load from that file is then written there again, for them.
            if is_left and (problem := self._take_out(placement)):
                problems.append(problem.removesuffix(" I keep trying."))
        return problems

    def _is_ours(self, lesson: Proposal) -> bool:
        return lesson.agent == ALL_AGENTS or self._is_here(lesson.agent)

    def _apply(self, lesson_id: str) -> bool:
        with self._ledger.read() as tx:
            lesson = proposals.require(tx, lesson_id)
            replaced = [old.id for old in lessons.replaced_by(tx, lesson)]
        if lesson.state != "approved":
            return False
        if lesson.agent == ALL_AGENTS:
            # It is copied to each file afterwards, so that one agent's obstacle stops no other.
            return self._mark_done(lesson, None)

        path = None
        if lesson.agent in self._fleet.agents:
            path = self._files.main(lesson.agent)
        try:
            if path is None or not self._has_workspace(lesson.agent):
                raise Obstacle(
                    "unwritable",
                    f"the workspace of {lesson.agent} is missing, or not in fleet.yaml",
                )
            limits = self._files.limits(lesson.agent)
            self._write(lesson, lesson.agent, path, limits, replaced)
        except (CountersignError, OSError) as error:
            if files.is_disk_full(error):  # that passes, so the approval stands
                self.waiting_for_room.append(lesson.id)
            else:
                self._return_to_pending(lesson, path, error)
            return False
        return self._mark_done(lesson, path)

    def _mark_done(self, lesson: Proposal, path: Path | None) -> bool:
        with self._ledger.write() as tx:
            if not proposals.move(tx, lesson, "done"):
                # undone meanwhile; its placement is known, so it comes out again
                return False
            # it may have been shared meanwhile
            lesson = proposals.require(tx, lesson.id)
            for old in lessons.replaced_by(tx, lesson):
                if lessons.rewords(tx, lesson, old):
                    checks.inherit(tx, lesson, old)
                proposals.move(tx, old, "superseded", superseded_by=lesson.id)
            if lesson.agent == ALL_AGENTS:
                sharing.supersede_twins(tx, lesson)
            lessons.set_rule_to_retire(tx, lesson.id, None)
            records.add(tx, lessons.as_memory(tx, lesson, path))
        return True

    def _return_to_pending(
        self, lesson: Proposal, path: Path | None, error: Exception
    ) -> None:
        obstacle = self._obstacle(path, error)
        with self._ledger.write() as tx:
            proposals.return_to_pending(tx, lesson, obstacle)
            lessons.set_rule_to_retire(tx, lesson.id, None)

    def _obstacle(self, path: Path | None, error: Exception) -> dict[str, str]:
        obstacle = {"kind": "unwritable", "path": "", "detail": cause_of(error)}
        if isinstance(error, Obstacle):
            obstacle["kind"] = error.kind
        if isinstance(error, NotLoaded):
            path = error.path
        if path:
            obstacle["path"] = self._fleet.located(path)
        return obstacle

    def _has_workspace(self, agent: str) -> bool:
        return self._fleet.agents[agent].workspace.is_dir()

    def _write(
        self,
        lesson: Proposal,
        agent: str,
        path: Path,
        limits: Sequence[RuleFile],
        replaced: Sequence[str],
    ) -> None:
        def edit(content: bytes) -> bytes:
            document = RuleDocument(content)
            document.add(lesson.id, lesson.payload["rule"])
            for old in replaced:
                document.remove(old)
            make_fit(document, content, limits, self._files.budget_chars(agent))
            return document.content()

        if unloaded := self._files.unloaded(agent, path):
            raise NotLoaded(unloaded)
        checkout = checkout_of(path)
        if (
            checkout
            and checkout.tracks(path)
            and not self._may_edit_tracked(agent, path)
        ):
            raise Obstacle("tracked", "git tracks it")
        # find out that it does not fit before anything is touched
        edit(files.read(path))
        with self._ledger.write() as tx:
            placements.begin(tx, lesson, agent, path)
        if not path.exists():
            files.make_folders(path.parent)
            if checkout and not checkout.tracks(path):
                checkout.ignore_locally(path)

        subject = f"Apply {lesson.id} for {agent}"
        if replaced:
            subject += f", replacing {', '.join(replaced)}"
        message = (
            f"{subject}\n\n{lesson.payload['rule']}\n\nApproved by {lesson.decided_by}."
        )
        commit = self._history.change(path, edit, message)
        with self._ledger.write() as tx:
            placements.finish(tx, lesson, agent, path, commit)
            audit.record(tx, "rule.written", lesson.id, path=str(path), commit=commit)

    def _may_edit_tracked(self, agent: str, path: Path) -> bool:
        with self._ledger.read() as tx:
            return self._fleet.agents[agent].edit_tracked_files or lessons.has_consent(
                tx, self._fleet.located(path)
            )

    def _take_out_retired(self) -> None:
        with self._ledger.write() as tx:
            retired = sa.select(proposal.c.id).where(proposal.c.state.not_in(IN_FORCE))
            is_stale = (memory.c.state == "live", memory.c.id.in_(retired))
            still_live = sa.select(memory.c.id).where(*is_stale)
            for memory_id in tx.values(still_live):
                records.retire(tx, memory_id)
            unwanted = placements.to_take_out(tx, IN_FORCE)

        stuck = []
        for placement in unwanted:
            if not self._is_within_reach(placement):
                continue
            if problem := self._take_out(placement):
                stuck.append(problem)

        with self._ledger.write() as tx:
            if stuck:
                detail = self._fleet.on_node(stuck[0])
                incidents.report(
                    tx, FLEET, self._fleet.own("rule_stuck"), detail, urgent=True
                )
            else:
                incidents.resolve(
                    tx,
                    FLEET,
                    self._fleet.own("rule_stuck"),
                    "The retired rule is out of its file now.",
                )

    def _is_within_reach(self, placement: Placement) -> bool:
        """False while the agent's workspace is missing: its disk may come back with the rule still on it."""
        agent = self._fleet.agents.get(placement.agent)
        return self._is_here(placement.agent) and (
            agent is None or agent.workspace.is_dir()
        )

    def _take_out(self, placement: Placement) -> str | None:
        lesson_id = placement.lesson_id
        path = placement.path

        def edit(content: bytes) -> bytes:
            document = RuleDocument(content)
            document.remove(lesson_id)
            return document.content()

        commit = None
        try:
            if path.exists():
                commit = self._history.change(path, edit, f"Take out {lesson_id}")
            remove_if_only_ours(path)
        except (CountersignError, OSError) as error:
            return f"{lesson_id} is still in {path}: {cause_of(error)}. I keep trying."
        with self._ledger.write() as tx:
            placements.drop(tx, placement)
            audit.record(tx, "rule.removed", lesson_id, path=str(path), commit=commit)
        return None

    def _copy_to_new_files(self) -> int:
        """Put the rules in force where they have not been written yet.

        That is a worktree made since, a file that the host has come to prefer, and each agent's file for a fleet rule.
        """
        with self._ledger.write() as tx:
            placed = self._written_here(tx)
            live = proposals.find(
                tx, "done", kind=lessons.KIND, agents=list(self._fleet.agents)
            )
        rules_of = defaultdict[str, list[Proposal]](list)
        for lesson in live:
            for agent in self._fleet.agents_meant(lesson.agent):
                rules_of[agent].append(lesson)

        placed_before = len(placed)
        problems: dict[str, Problem] = {}
        obstacles: dict[str, Obstacles] = {}
        for agent, rules in rules_of.items():
            failures = self._copy_for(agent, rules, placed)
            obstacles[agent] = self._fleet_obstacles(agent, failures)
            if problem := self._problem(agent, rules, placed, failures):
                problems[agent] = problem
        with self._ledger.write() as tx:
            for agent in self._fleet.agents:
                blocked_rules.store(tx, agent, obstacles.get(agent, {}))
                _update_incident(tx, agent, problems.get(agent))
        return len(placed) - placed_before

    def _written_here(self, tx: Tx) -> Placed:
        """Forgets removed worktrees, so that one made at the same path later starts afresh."""
        placed = set()
        is_folder = cache(Path.is_dir)
        for placement in placements.find(tx):
            if not self._is_here(placement.agent):
                continue
            if not is_folder(placement.path.parent) and self._is_within_reach(
                placement
            ):
                placements.drop(tx, placement)
            elif placement.commit_id:
                placed.add((placement.lesson_id, placement.path))
        return placed

    def _copy_for(
        self, agent: str, rules: Sequence[Proposal], placed: Placed
    ) -> list[Failure]:
        """Adds what it writes to `placed`, so that a file which agents share gets a rule once."""
        main = self._files.main(agent)
        if not self._has_workspace(agent):
            missing = Obstacle("unwritable", f"the workspace of {agent} is missing")
            return [
                Failure(lesson, main, missing)
                for lesson in rules
                if (lesson.id, main) not in placed
            ]
        failures = []
        for path, limits in self._targets(agent, main):
            for lesson in rules:
                if (lesson.id, path) in placed:
                    continue
                try:
                    self._write(lesson, agent, path, limits, ())
                    placed.add((lesson.id, path))
                except (CountersignError, OSError) as error:
                    failure = Failure(lesson, path, error)
                    # A tracked file in another worktree gets the rule from git.
                    if path == main or failure.kind != "tracked":
                        failures.append(failure)
        return failures

    def _fleet_obstacles(self, agent: str, failures: Sequence[Failure]) -> Obstacles:
        obstacles = {}
        for lesson, path, error in failures:
            if lesson.agent == ALL_AGENTS and path == self._files.main(agent):
                obstacles[lesson.id] = self._obstacle(path, error)
        return obstacles

    def _problem(
        self,
        agent: str,
        rules: Sequence[Proposal],
        placed: Placed,
        failures: Sequence[Failure],
    ) -> Problem | None:
        if not self._has_workspace(agent):
            return None
        if unloaded := self._files.unloaded(agent):
            path = short_path(str(unloaded.path))
            detail = f"Its rules do not reach it, since {path} is not loaded: {unloaded.reason}."
            return Problem(detail, ("Try again", "restore {id}"))
        main = self._files.main(agent)
        in_main_file = [lesson for lesson in rules if (lesson.id, main) in placed]
        # An obstacle can last, and must not hide that other rules were tampered with.
        faults = self._faults(agent, in_main_file)
        if faults and not failures:
            return Problem(faults, _RESTORE)
        if not failures:
            return None
        failure = failures[0]
        lesson_id = failure.lesson.id
        detail = f"{lesson_id} is not in {failure.path}: {cause_of(failure.error)}."
        if faults or failure.lesson.agent != ALL_AGENTS:
            return Problem(f"{detail} {faults}".rstrip(), _RESTORE)
        return Problem(detail, ("Try again", f"apply {lesson_id}"))

    def _targets(self, agent: str, main: Path) -> list[tuple[Path, list[RuleFile]]]:
        """Each file that should hold the agent's rules, with the limits on its size."""
        targets = [(main, self._files.limits(agent))]
        for rule_file in self._files.in_other_worktrees(agent):
            targets.append((real(rule_file.path), [rule_file]))
        return targets

    def _faults(self, agent: str, placed: Sequence[Proposal]) -> str:
        """What an editor, a host or a `git pull` has done to rules that were written."""
        path = self._files.main(agent)
        if not placed:
            return ""
        try:
            document = RuleDocument(files.read(path))
            found = rule_checks.faults(
                document, placed, self._files.limits(agent), str(path)
            )
        except (CountersignError, OSError) as error:
            return f"Its rules in {path} cannot be checked: {cause_of(error)}."
        if not found:
            return ""
        found.append(f"“restore {agent}” fixes that; “undo” and its id retires a rule.")
        return " ".join(found)

    def restore_all(self, actor: str) -> list[str]:
        """Restores the rules of each agent on this node. Returns what stopped it for any of them."""
        problems = []
        for agent in self._fleet.agents:
            try:
                self.restore(agent, actor)
            except CountersignError as error:
                problems.append(str(error))
        return problems

    def restore(self, agent: str, actor: str) -> str:
        """Put an agent's rules back as approved, where its host loads them. Raises CountersignError if it cannot."""
        with self._ledger.read() as tx:
            live = proposals.find(tx, "done", kind=lessons.KIND, agents=[agent])
            # A fleet rule that cannot go in must not keep the others from being restored.
            blocked = blocked_rules.of_agent(tx, agent)
        live = [lesson for lesson in live if lesson.id not in blocked]
        path = self._files.main(agent)
        limits = self._files.limits(agent)
        unchanged = (
            f"The rules of {agent} stand as you approved them, so nothing changed."
        )
        if blocked:
            unchanged = f"{', '.join(blocked)} has not reached {agent} yet. Its other rules stand, so nothing changed."
        if not live:
            return unchanged

        def edit(content: bytes) -> bytes:
            document = RuleDocument(content)
            written = document.rules()
            for lesson in live:
                if lesson.id not in written or rule_checks.is_altered(written, lesson):
                    document.remove(lesson.id)
                    document.add(lesson.id, lesson.payload["rule"])
            make_fit(document, content, limits, self._files.budget_chars(agent))
            return document.content()

        try:
            if not self._has_workspace(agent):
                raise CountersignError("its workspace is missing")
            if unloaded := self._files.unloaded(agent):
                path = unloaded.path
                raise NotLoaded(unloaded)
            before = files.read(path)
            if edit(before) == before:
                return unchanged
            checkout = checkout_of(path)
            if (
                checkout
                and checkout.tracks(path)
                and not self._may_edit_tracked(agent, path)
            ):
                raise CountersignError(
                    f"git tracks it. Set agents.{agent}.edit_tracked_files to allow that"
                )
            files.make_folders(path.parent)
            commit = self._history.change(
                path, edit, f"Restore the rules of {agent}\n\nAsked by {actor}."
            )
        except (CountersignError, OSError) as error:
            raise CountersignError(
                f"The rules of {agent} cannot be restored in {path}: {cause_of(error)}."
            ) from None
        with self._ledger.write() as tx:
            audit.record(
                tx,
                "rules.restored",
                f"agent:{agent}",
                actor,
                path=str(path),
                commit=commit,
            )
        return f"✅ The rules of {agent} are back as you approved them, where its host loads them."


def _update_incident(tx: Tx, agent: str, problem: Problem | None) -> None:
    if problem is None:
        incidents.resolve(tx, agent, rule_checks.SYMPTOM)
        return
    about = About(actions=(problem.action,))
    incidents.report(
        tx, agent, rule_checks.SYMPTOM, problem.detail, urgent=False, about=about
    )


def forget_if_missing(tx: Tx, fleet: Fleet, lesson_id: str) -> bool:
    """If somebody has deleted the rule from a file on this node, have it written there again."""
    was_missing = False
    for placement in placements.of_lesson(tx, lesson_id):
        if not fleet.is_here(placement.agent):
            continue
        ids = rule_ids_in(placement.path)
        if ids is not None and lesson_id not in ids:
            placements.drop(tx, placement)
            was_missing = True
    return was_missing
