"""Puts the core and the features of `registration.py` together, for the doors to use."""

from functools import cached_property, partial
from importlib import import_module

from governance import core_feature, registration
from governance.app import App
from governance.backups.store import before_upgrade
from governance.config.home import Home
from governance.config.nodes import MAIN, of_node
from governance.conversation.catching_up import CatchingUp
from governance.conversation.delivery import DeliveryQueue
from governance.conversation.dialogue import Dialogue
from governance.conversation.phone import Phone
from governance.extension.feature import Features, Kinds
from governance.hosts import registry
from governance.ledger import jobs, key_values, membership
from governance.ledger.database import Ledger, Tx
from governance.ledger.jobs import Job
from governance.ledger.outbox import Message
from governance.ledger.runner import Runner
from governance.ledger.schedules import Interval, Timetable
from governance.review import proposals
from governance.review.proposals import Proposal
from governance.stack import alarm, endpoints, health


def load_features() -> Features:
    features = Features(
        import_module(f"{package}.feature").FEATURE for package in registration.FEATURES
    )
    features.insert(0, core_feature.build(features))
    features.check_names()
    return features


class Countersign(App):
    @classmethod
    def open(
        cls, home: Home, ledger: Ledger | None = None, *, falls_back: bool = False
    ) -> "Countersign":
        # A ledger is backed up before an upgrade even when the nightly backups are switched off.
        return cls(
            home,
            *membership.open_node(
                home,
                ledger,
                registry.check_claims,
                partial(before_upgrade, home),
                falls_back=falls_back,
            ),
        )

    @cached_property
    def features(self) -> Features:
        return load_features()

    @cached_property
    def dialogue(self) -> Dialogue:
        return Dialogue(self, self.features)

    @cached_property
    def phone(self) -> Phone:
        return Phone(self.ledger, self.settings, self.dialogue)

    @cached_property
    def delivery_queue(self) -> DeliveryQueue:
        return DeliveryQueue(self, self.features)

    @cached_property
    def catching_up(self) -> CatchingUp:
        return CatchingUp(self, self.features)

    @cached_property
    def runner(self) -> Runner:
        kinds = {name: spec.bind(self) for name, spec in self.features.jobs().items()}
        return Runner(self.ledger, kinds, self.fleet)

    @cached_property
    def schedules(self) -> list[Timetable | Interval]:
        # The core's come last, so that a digest is queued after the jobs that it waits for.
        core, *others = self.features
        schedules = [
            spec.schedule_for(self.fleet)
            for feature in (*others, core)
            for spec in feature.jobs
        ]
        return [schedule for schedule in schedules if schedule]

    @cached_property
    def identity(self) -> str:
        with self.ledger.write() as tx:
            return key_values.identity(tx)

    def kinds(self) -> Kinds:
        return self.features.kinds(self)

    def card(self, tx: Tx, proposal: Proposal) -> Message:
        return self.kinds().of(proposal).card(tx, proposal)

    def patrol_jobs(self) -> list[str]:
        return [spec.name for spec in self.features.jobs().values() if spec.in_patrol]

    def interval_jobs(self) -> list[str]:
        return [
            schedule.job
            for schedule in self.schedules
            if isinstance(schedule, Interval)
        ]

    def card_notes(self, tx: Tx, proposal_id: str) -> list[str]:
        proposal = proposals.require(tx, proposal_id)
        sources = [source for feature in self.features for source in feature.card_notes]
        return [line for source in sources for line in source(self, tx, proposal)]

    def why_notes(self, tx: Tx, proposal_id: str) -> list[str]:
        proposal = proposals.require(tx, proposal_id)
        sources = [source for feature in self.features for source in feature.why_notes]
        return [line for source in sources for line in source(self, tx, proposal)]

    def queue_name(self, queue: str, node: str = MAIN) -> str:
        """A queue's name in Redis, which other fleets may share."""
        return of_node(f"countersign.{self.identity}.{queue}", node or MAIN)

    def health(self) -> dict[str, str]:
        running = endpoints.current(self.home, self.settings)
        parts = health.of_stack(self.ledger, self.settings, running)
        if (
            alarm.is_on(self.home)
            and parts["scheduler"] == health.DOWN
            and running.supervisor
        ):
            parts["ledger"] = health.DOWN
        return parts

    def wait_for(self, job_ids: list[int]) -> list[Job]:
        """These jobs and all that they start: through Celery when the stack is up, here when it is not."""
        family = self.runner.wait(job_ids, self._workers_are_up)
        if not self._workers_are_up():
            self._run_follow_ups()
        return family

    def _run_follow_ups(self) -> None:
        specs = self.features.jobs().values()
        names = [
            spec.name
            for spec in specs
            if spec.after_command and spec.after_command(self.settings)
        ]
        with self.ledger.read() as tx:
            waiting = jobs.unfinished(tx, *names)
        for job in waiting:
            self.runner.run(job.id)

    def _workers_are_up(self) -> bool:
        with self.ledger.read() as tx:
            return health.workers_are_up(tx, self.fleet.here)
