"""An agent and an operator who keep working whatever happens, and what each of them was told."""

import json
import random
import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import sqlalchemy as sa

from benchmarks.stage import from_tests
from governance.errors import LedgerUnreachable
from governance.learning import reflector
from governance.ledger import incidents, jobs, key_values, outbox, schema
from governance.ledger.database import Tx
from governance.memory import vectors
from governance.patrol import changes
from governance.stack import chroma, endpoints

OWN_TEXT = "# Scout\r\n\r\nThe operator's own text, which stays byte for byte.\r\n"
CLERK = "clerk"  # a second agent, which works only when a fault needs it
CARD = re.compile(rf"([LDP]\d+) · (?:scout|{CLERK})\b")
NOTE = "The office closes at six."
_RULE = re.compile(r"Never reboot server \d+ at night\.")
_WHOLE_FILE = re.compile(
    rf"(?:<!-- countersign:begin -->\r\n[^\n]+\n\r\n(?:- \[L\d+\] {_RULE.pattern}\r\n)+<!-- countersign:end -->\r\n)?"
    + re.escape(OWN_TEXT)
)
_WAITING = re.compile(rf"{CARD.pattern}(?: · (?:draft|payment))?\n")
_ACKNOWLEDGED = {
    "approved": re.compile(
        r"(?m)^(?:Approved|Confirmed|Your decision on) ([LDP]\d+)\b|^(L\d+) · Never"
    ),
    "rejected": re.compile(r"(?m)^❌ Rejected ([LDP]\d+)\b()"),
}
_ASK_AGAIN_SECONDS, _MOST_UNDECIDED = 8, 12


def _client(world: Any, url: str, agent: str) -> httpx.Client:
    headers = {"Authorization": f"Bearer {world.run('token', agent).strip()}"}
    return httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=10)


class Traffic:
    def __init__(
        self, world: Any, url: str, telegram: Any, model: Any, webhook: Any, seed: int
    ) -> None:
        self.world, self.telegram, self._chance = world, telegram, random.Random(seed)
        self._ledger, self.rule_file = world.open().ledger, world.rule_file()
        self.settings = world.open().settings
        self._using_the_ledger = threading.Lock()
        self.failures: list[str] = []  # what a fault saw go wrong
        self.aged_rows = 0
        self.agent = _client(world, url, "scout")
        self._clerk = _client(world, url, CLERK)
        self.proposed: dict[str, set[str]] = {}  # by Idempotency-Key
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
        )
        self._turns = [threading.Lock() for _ in loops]
        self._threads = [
            threading.Thread(target=self._repeat, args=(*loop, turn), daemon=True)
            for loop, turn in zip(loops, self._turns, strict=True)
        ]
        never_paused = (self._read, 0.005, threading.Lock())
        self._threads.append(
            threading.Thread(target=self._repeat, args=never_paused, daemon=True)
        )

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
    def no_new_work(self) -> Iterator[None]:
        self._proposing = False
        try:
            yield
        finally:
            self._proposing = True

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The agent and the operator do nothing. The rule file is still read."""
        with ExitStack() as held:
            for turn in self._turns:
                held.enter_context(turn)
            yield

    @contextmanager
    def reading(self) -> Iterator[Tx]:
        with self._ledger.read() as tx:
            yield tx

    @contextmanager
    def writing(self) -> Iterator[Tx]:
        with self._using_the_ledger, self._ledger.write() as tx:
            yield tx

    @contextmanager
    def away_from_the_ledger(self) -> Iterator[None]:
        with self._using_the_ledger:
            self._ledger.close()
            yield

    def open_symptoms(self) -> set[str]:
        with suppress(LedgerUnreachable), self._ledger.read() as tx:
            return {incident.symptom for incident in incidents.open_incidents(tx)}
        return set()

    def has_heard_everything(self) -> bool:
        """Whether the bot has read all that the operator said, and has nothing to send just now."""
        if self.telegram.updates:
            return False
        with self.reading() as tx:
            return not outbox.has_work(tx)

    def has_more_to_do(self) -> bool:
        """Whether the agent would repeat a request, or the operator sees a card that waits."""
        done = self.acknowledged()
        cards = (_WAITING.match(each["text"]) for each in list(self.telegram.messages))
        return self._is_unanswered or any(
            card and card[1] not in done for card in cards
        )

    def is_given_up(self, name: str) -> bool:
        columns = schema.outbox.c
        with self.reading() as tx:
            is_its_card = columns.card_of == name
            return bool(tx.count(schema.outbox, is_its_card, columns.state == "failed"))

    def last_change_of(self, path: Path) -> str | None:
        with self.reading() as tx:
            waiting = changes.pending(tx, [CLERK])
        of_it = [each for each in waiting if changes.of(each).path == str(path)]
        return max(of_it, key=lambda each: each.number).id if of_it else None

    def draft_as_clerk(self, body: str) -> str:
        """The operator decides it, and the verdict counts it, like any other."""
        key = f"{CLERK}{len(self.proposed)}"
        draft = {"channel": "chat", "to": f"{key}@example.com", "body": body}
        return self._post(self._clerk, "drafts", draft, key)

    def recalls_by_meaning(self) -> bool:
        """The note is found by other words than its own, and Chroma holds every memory of its agent."""
        with suppress(httpx.HTTPError):
            asked = {"query": "When does the workplace shut?"}
            found = self.agent.post("/v1/recall", json=asked).raise_for_status().json()
            texts = [memory["text"] for memory in found["memories"]]
            return not found["degraded"] and NOTE in texts and self._is_chroma_whole()
        return False

    def _is_chroma_whole(self) -> bool:
        scope, model = "agent:scout", self.settings.embedding_model
        with self.reading() as tx:
            wanted = vectors.count(tx, model, scope)
            name = chroma.collection_name(scope, key_values.get(tx, "identity"))
        url = endpoints.current(self.world.home, self.settings).chroma_url
        return url is not None and chroma.searcher(url).count(name, model) == wanted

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

    def _repeat(
        self, step: Callable[[], None], pause_seconds: float, turn: threading.Lock
    ) -> None:
        while not self._over.wait(pause_seconds):
            # they try again, as real ones would
            with (
                turn,
                suppress(
                    httpx.HTTPError, OSError, sa.exc.DBAPIError, LedgerUnreachable
                ),
            ):
                step()

    def _propose(self) -> None:
        """A request that got no answer is repeated with its key, also after the last new one."""
        has_room = len(self._undecided()) < _MOST_UNDECIDED
        if not (self._is_unanswered or (self._proposing and has_room)):
            return
        self._is_unanswered = True
        number = self._number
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
            name = self._post(self.agent, route, body, str(number))
        if route == "payments" or draft["channel"] == "email":
            self._redeemable.add(name)
        self._number += 1
        self._is_unanswered = False

    def _post(self, agent: httpx.Client, route: str, body: object, key: str) -> str:
        answer = agent.post(f"/v1/{route}", json=body, headers={"Idempotency-Key": key})
        name: str = answer.raise_for_status().json()["id"]
        self.proposed[key] = self.proposed.get(key, set()) | {name}
        return name

    def _undecided(self) -> set[str]:
        """An answer can be lost to a block, and then only the card shows the decision."""
        held = {name for names in list(self.proposed.values()) for name in names}
        for card in list(self.telegram.messages):
            found = CARD.match(card["text"])
            if found and not _WAITING.match(card["text"]):
                held.discard(found[1])
        return held - self.acknowledged().keys()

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
        with self.writing() as tx:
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
