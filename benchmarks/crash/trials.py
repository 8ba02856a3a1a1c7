"""Faults that each have a promise of their own, which is checked at once."""

import json
import os
import random
import socket
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from benchmarks.crash import verdict
from benchmarks.crash.machine import Machine
from benchmarks.crash.traffic import CLERK, Traffic
from benchmarks.stage import Line, from_tests
from governance.ledger import incidents, jobs, schema
from governance.patrol import drift
from governance.stack import supervisor

PROMPT_SECONDS = 10
_GIVE_UP_SECONDS = 90
# A rebuild that a fault has struck is tried again after five minutes.
REBUILDING_SECONDS = 420
_WAITING_CARDS = 15
_SECONDS_PER_CARD = 2
_TYPO_ALERT = "so I go on with the last good one"
_QUESTION, _ANSWER = "why D999999", "D999999"
_PROMISES = {
    "typo": "reboots after a typo left the stack down, or the operator untold",
    "block": "cards that met a 403 were not sent again",
    "upload": f"slow uploads kept an answer or an alert back for over {PROMPT_SECONDS} s",
    "rename": "new host names and clock steps misled `status` or `down`",
    "chroma": "ruined Chroma stores were not rebuilt, or the operator was not told",
    "purge": "purges left the secret, or named the wrong backups",
    "revert": "deleted scripts did not come back executable",
}


class Trials:
    def __init__(
        self, traffic: Traffic, machine: Machine, seed: int, may_rename: bool
    ) -> None:
        self._traffic = traffic
        self._machine = machine
        self._may_rename = may_rename
        self._home = traffic.world.home
        self._telegram = traffic.telegram
        self._workspace: Path = traffic.world.root / CLERK
        self._chance = random.Random(seed)
        self._problems: dict[str, list[str]] = defaultdict(list)  # "" for none
        self._longest_wait = 0.0

    def kinds(self) -> list[Callable[[], None]]:
        kinds = [
            self.block_a_card,
            self.hang_an_upload,
            self.ruin_chroma,
            self.purge_a_secret,
            self.delete_a_script,
        ]
        if self._may_rename:
            kinds.append(self.rename_and_stop)
        return kinds

    def mistype_the_fleet(self) -> None:
        """A typo, and then a reboot."""
        self._machine.settle()
        alerts_before = len(self._telegram.containing(_TYPO_ALERT))

        def is_told() -> bool:
            alerts = self._telegram.containing(_TYPO_ALERT)
            return len(alerts) > alerts_before

        right = self._home.fleet_file.read_bytes()
        self._home.fleet_file.write_bytes(right.replace(b"agents", b"agnets"))
        self._machine.cut_the_power()
        problem = ""
        if not self._wait(self._machine.is_ready):
            problem = "no start"
        elif not self._wait(is_told):
            problem = "no alert"
        self._home.fleet_file.write_bytes(right)
        self._note("typo", problem)

    def block_a_card(self) -> None:
        """The operator blocks the bot until it has given a card up, and then comes back."""
        self._machine.settle()
        blocked = from_tests("fakes.telegram").refusal(
            403, "Forbidden: bot was blocked by the user"
        )
        with self._traffic.paused():
            self._wait(self._traffic.has_heard_everything)
            self._telegram.faults = {"sendMessage": lambda fields: blocked}
            name = self._traffic.draft_as_clerk("Sent while the bot is blocked.")
            was_given_up = self._wait(lambda: self._traffic.is_given_up(name))
            self._telegram.faults = {}
            self._telegram.say("/start")
            has_come = self._wait(lambda: self._telegram.containing(f"{name} · "))
        problem = ""
        if not was_given_up:
            problem = f"{name} was never given up, so nothing was tried"
        elif not has_come:
            problem = f"{name} never came"
        self._note("block", problem)

    def hang_an_upload(self) -> None:
        """While a file's upload hangs and many cards wait, the operator asks something and an alert is raised."""
        self._machine.settle()
        # Answers go first and in order, so a stream of other commands would hold back both the file and the answer.
        with self._traffic.paused():
            self._wait(self._traffic.has_heard_everything)
            self._note("upload", self._ask_during_an_upload())

    def rename_and_stop(self) -> None:
        """After a new host name and a step of the clock, `status` finds every part up, and `down` ends them all."""
        self._machine.settle()
        before = self._machine.parts()
        socket.sethostname(f"renamed-{len(self._problems['rename'])}")
        self._machine.step_clock(-90)
        states = self._json("status")["parts"]
        self._machine.step_clock(0)
        said = self._machine.run("down").stdout
        left = [each.pid for each in self._machine.parts()]
        problem = ""
        if set(states.values()) != {"up"}:
            problem = f"`status` gave {states}"
        elif left or not before or said != "Stopped.\n":
            problem = f"`down` said {said!r}, and of {len(before)} left {left}"
        self._note("rename", problem)

    def ruin_chroma(self) -> None:
        """Random bytes often do no harm. After this, Chroma cannot start."""
        self._machine.settle()
        action, notice = verdict.CHROMA_REBUILT

        def rebuilds() -> int:
            with self._traffic.reading() as tx:
                return tx.count(schema.audit, schema.audit.c.action == action)

        before = rebuilds()
        with suppress(FileNotFoundError, KeyError, psutil.NoSuchProcess):
            (self._home.root / "chroma/chroma.sqlite3").write_bytes(b"garbage" * 9000)
            supervisor.parts(self._home)["chroma"].kill()
        problem = ""
        if not self._machine.wait(lambda: rebuilds() > before, REBUILDING_SECONDS):
            problem = "no rebuild"
        # It is told once an hour.
        elif not self._wait(lambda: self._telegram.containing(notice)):
            problem = "no notice"
        self._note("chroma", problem)

    def purge_a_secret(self) -> None:
        """It is in a memory, in the history of an agent's file, and in a backup."""
        self._machine.settle()
        secret = f"correct-horse-{self._chance.randrange(10**9)}"
        if not self._backups():
            self._json("backup")
        clean, set_aside = self._backups(), self._old_histories()
        notes = self._workspace / "MEMORY.md"
        notes.write_text(f"The door opens to {secret}.\n")
        self._machine.run("remember", f"The safe opens to {secret}.", "--agent", CLERK)
        self._patrol()
        holding = self._json("backup")["path"]
        notes.write_text("Ask the operator how the door opens.\n")
        untried = {"the ledger", "the history"} - self._stores_with(secret)
        if self._old_histories() != set_aside:  # for an earlier fault's damage
            untried.discard("the history")

        beyond_reach = "\n".join(self._json("purge", secret)["beyond_reach"])
        named = tuple(
            str(path) for path in self._old_histories() if str(path) in beyond_reach
        )
        left = {
            store for store in self._stores_with(secret) if not store.startswith(named)
        }
        problem = ""
        if untried:
            problem = f"it never got into {untried}"
        elif left:
            problem = f"it is still in {left}"
        elif f"The backup {holding} holds it" not in beyond_reach:
            problem = f"{holding} was not named"
        elif any(path in beyond_reach for path in clean):
            problem = "a backup without it was named"
        self._note("purge", problem)

    def delete_a_script(self) -> None:
        """The operator reverts the deletion on the phone."""
        self._machine.settle()
        set_aside = self._old_histories()
        problem = self._delete_and_revert()
        # It met an earlier fault's damage. A change from before a new history cannot be reverted.
        if problem and self._old_histories() != set_aside:
            problem = self._delete_and_revert()
        self._note("revert", problem)

    def judge(self) -> list[Line]:
        lines = []
        for kind, problems in self._problems.items():
            found = [problem for problem in problems if problem]
            text = f"{len(found)} of {len(problems)} {_PROMISES[kind]}"
            if kind == "upload":
                text += f" (the longest wait was {self._longest_wait:.1f} s)"
            if found:
                text += f": {'; '.join(found)}"
            lines.append((not found, text))
        return lines

    def _ask_during_an_upload(self) -> str:
        has_begun, may_end = threading.Event(), threading.Event()

        def hang(fields: dict[str, Any]) -> None:
            has_begun.set()
            may_end.wait()

        def dawdle(fields: dict[str, Any]) -> None:
            if f" · {CLERK} · " in fields["text"]:
                may_end.wait(_SECONDS_PER_CARD)

        self._telegram.faults = {"sendDocument": hang}
        self._traffic.draft_as_clerk("Too long for a card, so it is a file. " * 500)
        is_hanging = self._wait(has_begun.is_set)
        self._telegram.faults["sendMessage"] = dawdle
        names = [
            self._traffic.draft_as_clerk(f"Card {number} of a long queue.")
            for number in range(_WAITING_CARDS)
        ]
        waited = self._time_an_answer_and_an_alert()
        is_queue_gone = bool(self._telegram.containing(f"{names[-1]} · "))
        self._telegram.faults = {}
        may_end.set()

        self._longest_wait = max(self._longest_wait, waited)
        if not is_hanging:
            return "no upload began"
        if waited > PROMPT_SECONDS or is_queue_gone:
            return f"they came after {waited:.0f} s"
        return ""

    def _delete_and_revert(self) -> str:
        number = self._chance.randrange(10**9)
        script = self._workspace / f"skills/tidy-{number}/run.sh"
        script.parent.mkdir(parents=True)
        script.write_text(content := f"echo {number}\n")
        script.chmod(0o755)
        self._patrol()
        script.unlink()
        self._patrol()
        name = self._traffic.last_change_of(script)
        if name is None:
            return "the deletion was not noticed"
        self._telegram.say(f"show {name}")
        self._wait(lambda: self._telegram.containing(f"{name} · {CLERK} · skill"))
        self._telegram.say(f"revert {name}")
        if not self._wait(lambda: self._telegram.containing(f"Reverted {name} ")):
            return f"{name} was not reverted"
        if script.read_text() != content or not os.access(script, os.X_OK):
            return f"{name} came back with mode {script.stat().st_mode:o}"
        return ""

    def _patrol(self) -> None:
        """As `countersign run drift` does, without the seconds that a command takes to start."""
        with self._traffic.writing() as tx:
            job_id = jobs.add(tx, drift.JOB, args={"only": CLERK}, attended=True)

        def has_finished() -> bool:
            with self._traffic.reading() as tx:
                return all(job.finished for job in jobs.families(tx, [job_id]))

        self._wait(has_finished)

    def _old_histories(self) -> set[Path]:
        return set(self._home.root.glob("history-replaced-*"))

    def _time_an_answer_and_an_alert(self) -> float:
        symptom = f"drill_{len(self._problems['upload'])}"
        answers_before = len(self._telegram.containing(_ANSWER))
        began = time.monotonic()
        with self._traffic.writing() as tx:
            incidents.report(tx, CLERK, symptom, f"Alert {symptom}.", urgent=True)
        self._telegram.say(_QUESTION)

        def have_both_come() -> bool:
            is_answered = len(self._telegram.containing(_ANSWER)) > answers_before
            return is_answered and bool(self._telegram.containing(f"Alert {symptom}."))

        self._wait(have_both_come)
        waited = time.monotonic() - began
        with self._traffic.writing() as tx:
            incidents.resolve(tx, CLERK, symptom)
        return waited

    def _stores_with(self, secret: str) -> set[str]:
        """Backups are compressed, so it is not found in them."""
        stores = {}
        with self._traffic.reading() as tx:
            rows = [tx.rows(table.select()) for table in schema.metadata.sorted_tables]
        stores["the ledger"] = repr(rows).encode()
        git_folder = self._home.root / "history" / ".git"
        git = ["git", f"--git-dir={git_folder}", "cat-file", "--batch-all-objects"]
        objects = subprocess.run([*git, "--batch"], capture_output=True, check=False)
        stores["the history"] = objects.stdout
        # Closing a file drops every lock that this process has on it.
        with self._traffic.away_from_the_ledger():
            for path in self._home.root.rglob("*"):
                with suppress(FileNotFoundError):
                    if path.is_file():
                        stores[str(path)] = path.read_bytes()
        return {name for name, held in stores.items() if secret.encode() in held}

    def _backups(self) -> list[str]:
        return [str(path) for path in self._home.root.glob("backups/*.tar.gz")]

    def _json(self, *words: str) -> Any:
        return json.loads(self._machine.run(*words, "--json").stdout)

    def _wait(self, condition: Callable[[], object]) -> bool:
        return self._machine.wait(condition, _GIVE_UP_SECONDS)

    def _note(self, kind: str, problem: str) -> None:
        self._problems[kind].append(problem)
        if problem:
            print(f"{kind}: {problem}", file=sys.stderr)
