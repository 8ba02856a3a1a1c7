"""An agent and an operator who keep working whatever happens, and what each of them was told."""

import json
import random
import re
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx
import sqlalchemy as sa

from benchmarks.stage import from_tests
from governance.errors import LedgerUnreachable
from governance.learning import reflector
from governance.ledger import incidents, jobs

OWN_TEXT = "# Scout\r\n\r\nThe operator's own text, which stays byte for byte.\r\n"
NOTE = "The office closes at six."
_RULE = re.compile(r"Never reboot server \d+ at night\.")
_WHOLE_FILE = re.compile(
    rf"(?:<!-- countersign:begin -->\r\n[^\n]+\n\r\n(?:- \[L\d+\] {_RULE.pattern}\r\n)+<!-- countersign:end -->\r\n)?"
    + re.escape(OWN_TEXT)
)
_WAITING = re.compile(r"([LDP]\d+) · scout(?: · (?:draft|payment))?\n")
_ACKNOWLEDGED = {
    "approved": re.compile(
        r"(?m)^(?:Approved|Confirmed|Your decision on) ([LDP]\d+)\b|^(L\d+) · Never"
    ),
    "rejected": re.compile(r"(?m)^❌ Rejected ([LDP]\d+)\b()"),
}
_ASK_AGAIN_SECONDS, _MOST_UNDECIDED = 8, 12


class Traffic:
    def __init__(
        self, world: Any, url: str, telegram: Any, model: Any, webhook: Any, seed: int
    ) -> None:
        self.world, self.telegram, self._chance = world, telegram, random.Random(seed)
        self._ledger, self.rule_file = world.open().ledger, world.rule_file()
        self.settings = world.open().settings
        self._using_the_ledger = threading.Lock()
        self.failures: list[str] = []  # what a fault saw go wrong
        headers = {"Authorization": f"Bearer {world.run('token', 'scout').strip()}"}
        self.agent = httpx.Client(
            base_url=url, headers=headers, trust_env=False, timeout=10
        )
        self.proposed: dict[int, set[str]] = defaultdict(set)  # by Idempotency-Key
        self.effects, self.torn = Counter[str](), list[str]()
        self.wanted: dict[str, str] = {}
        self._asked_at: dict[str, float] = {}
        self._redeemable, self._number, self._lessons = set[str](), 0, 0
        self._is_unanswered = False
        self._proposing, self._over = True, threading.Event()
        self.model_is_down, model.reflector, webhook.answer = (
            False,
            self._reflect,
            self._receive,
        )
        keep = model.skeptic
        model.skeptic = lambda prompt: (
            self._failure() if self.model_is_down else keep(prompt)
        )
        loops = (
            (self._propose, 1.1),  # more than one a second would be a flood
            (self._teach, 2.5),
            (self._decide, 0.3),
            (self._redeem, 0.5),
            (self._read, 0.005),
        )
        self._threads = [
            threading.Thread(target=self._repeat, args=each, daemon=True)
            for each in loops
        ]

    def start(self) -> None:
        for each in self._threads:
            each.start()

    def wind_down(self) -> None:
        self._proposing = False

    def stop(self) -> None:
        self._over.set()
        for each in self._threads:
            each.join()

    @contextmanager
    def away_from_the_ledger(self) -> Iterator[None]:
        with self._using_the_ledger:
            self._ledger.close()
            yield

    def open_symptoms(self) -> set[str]:
        with suppress(LedgerUnreachable), self._ledger.read() as tx:
            return {incident.symptom for incident in incidents.open_incidents(tx)}
        return set()

    def recalls_by_meaning(self) -> bool:
        """Only an index that is whole finds the note by other words than its own."""
        with suppress(httpx.HTTPError):
            # A shallow search of Chroma's graph can miss one note among hundreds of lessons that are all alike.
            asked = {"query": "When does the workplace shut?", "limit": 200}
            found = self.agent.post("/v1/recall", json=asked).raise_for_status().json()
            texts = [memory["text"] for memory in found["memories"]]
            return not found["degraded"] and NOTE in texts
        return False

    def acknowledged(self) -> dict[str, str]:
        """The decisions that the bot has said it took."""
        replies = [
            each["text"]
            for each in list(self.telegram.messages)
            if not re.match(r"\w+ · |⚠️", each["text"])
        ]
        found = (
            (state, ids)
            for text in replies
            for state, said in _ACKNOWLEDGED.items()
            for ids in said.findall(text)
        )
        return {"".join(ids): state for state, ids in found}

    def _repeat(self, step: Callable[[], None], pause_seconds: float) -> None:
        while not self._over.wait(pause_seconds):
            # they try again, as real ones would
            with suppress(
                httpx.HTTPError, OSError, sa.exc.DBAPIError, LedgerUnreachable
            ):
                step()

    def _propose(self) -> None:
        """A request that got no answer is repeated with its key, also after the last new one."""
        held = {name for names in self.proposed.values() for name in names}
        has_room = len(held - self.acknowledged().keys()) < _MOST_UNDECIDED
        if not (self._is_unanswered or (self._proposing and has_room)):
            return
        self._is_unanswered = True
        number, key = self._number, {"Idempotency-Key": str(self._number)}
        draft = {
            "channel": "chat" if number % 4 else "email",
            "to": f"room{number}@example.com",
            "body": f"No. {number}",
        }
        payment = {
            "payee": f"Supplier {number}",
            "amount": "49.00",
            "currency": "USD",
            "purpose": "Hosting",
        }
        route, body = ("payments", payment) if number % 3 == 0 else ("drafts", draft)
        for _ in range(1 + (number % 5 == 0)):
            name = (
                self.agent.post(f"/v1/{route}", json=body, headers=key)
                .raise_for_status()
                .json()["id"]
            )
            self.proposed[number].add(name)
        if route == "payments" or draft["channel"] == "email":
            self._redeemable.add(name)
        self._number += 1
        self._is_unanswered = False

    def _redeem(self) -> None:
        """It asks again even after a success, for as long as the permit might seem unspent."""
        for name in sorted(self._redeemable & self.wanted.keys()):
            if self.agent.post(f"/v1/proposals/{name}/redeem").status_code == 200:
                self.effects[name] += 1
            elif self.effects[name]:
                self.agent.post(
                    f"/v1/proposals/{name}/result", json={}
                ).raise_for_status()
                self._redeemable.discard(name)
            elif self.acknowledged().get(name) == "rejected":
                self._redeemable.discard(name)

    def _teach(self) -> None:
        if self._proposing:
            self._lessons += 1
            self.world.talk(
                f"Never reboot server {self._lessons} at night.",
                session=f"day{self._lessons}",
            )
        with self._using_the_ledger, self._ledger.write() as tx:
            if self._proposing and not jobs.unfinished(tx, reflector.JOB):
                jobs.add(tx, reflector.JOB, "scout", attended=True)

    def _decide(self) -> None:
        done, now = self.acknowledged(), time.monotonic()
        for card in list(self.telegram.messages):
            if (
                not (found := _WAITING.match(card["text"]))
                or (name := found[1]) in done
            ):
                continue
            if (
                now - self._asked_at.get(name, -_ASK_AGAIN_SECONDS)
                >= _ASK_AGAIN_SECONDS
            ):
                wanted = self.wanted.setdefault(
                    name, "rejected" if self._chance.random() < 0.2 else "approved"
                )
                yes = {
                    "L": f"apply {name}",
                    "D": f"send {name}",
                    "P": f"confirm {name} 49.00",
                }[name[0]]
                self.telegram.say(yes if wanted == "approved" else f"reject {name}")
                self._asked_at[name] = now
        if (
            self._proposing
            and now - self._asked_at.get("list", 0) >= _ASK_AGAIN_SECONDS
            and not self.telegram.updates
        ):
            self.telegram.say("show pending lessons")
            # After a flood, cards come only when asked for.
            if self.telegram.containing("It has calmed down"):
                self.telegram.say("pending")
            self._asked_at["list"] = now

    def _read(self) -> None:
        """As a host might, at any moment."""
        if not _WHOLE_FILE.fullmatch(
            text := self.rule_file.read_bytes().decode(errors="replace")
        ):
            self.torn.append(text)

    def _receive(self, path: str, headers: Any, raw: bytes) -> tuple[int, object]:
        self.effects[json.loads(raw)["id"]] += 1
        time.sleep(0.2)  # a window in which to die between sending and knowing it
        return 200, {}

    def _reflect(self, prompt: str) -> object:
        if self.model_is_down:
            return self._failure()
        known, _, shown = prompt.rpartition("</known_rules>")
        new = [
            rule for rule in dict.fromkeys(_RULE.findall(shown)) if rule not in known
        ]
        return {
            "lessons": [{"rule": rule, "quote": rule, "also": []} for rule in new[:5]]
        }

    def _failure(self) -> object:
        fakes = from_tests("fakes.model")
        return self._chance.choice(
            [
                fakes.Failure(500),
                fakes.Failure(429, retry_after="1"),
                fakes.Raw('{"lessons": ['),
            ]
        )
