"""What Telegram has refused or dropped is made up for, and answers never wait behind other messages."""

import threading
import time

import pytest

from bot import outages
from governance.conversation.dialogue import Dialogue
from governance.ledger import incidents, key_values, outbox
from governance.ledger.outbox import Document, Message
from tests import handset
from tests.fakes import telegram as fake
from tests.fakes.telegram import OPERATOR, refusal
from tests.world import eventually

UNBLOCKED = {
    "chat": {"id": OPERATOR, "type": "private"},
    "from": {"id": OPERATOR, "is_bot": False, "first_name": "Ann"},
    "date": 1,
    "old_chat_member": {
        "status": "kicked",
        "until_date": 0,
        "user": {"id": 7, "is_bot": True, "first_name": "Countersign"},
    },
    "new_chat_member": {
        "status": "member",
        "user": {"id": 7, "is_bot": True, "first_name": "Countersign"},
    },
}


def queue(world, *messages, **options):
    with world.open().ledger.write() as tx:
        for message in messages:
            outbox.add(tx, message, **options)


def texts(phone):
    return [message["text"] for message in phone.telegram.messages]


@pytest.mark.parametrize("how", ["writes", "unblocks"])
def test_cards_that_met_a_403_come_when_the_operator_is_back(
    world, phone, scout, monkeypatch, how
):
    monkeypatch.setattr("governance.conversation.delivery._TRIES_WHEN_REFUSED", 1)
    blocked = refusal(403, "Forbidden: bot was blocked by the user")
    phone.telegram.faults["sendMessage"] = lambda _: blocked
    scout.draft(to="one@example.com")
    scout.draft(to="two@example.com")
    queue(world, Message("The outcome of an earlier send is unknown."))
    with world.open().ledger.write() as tx:
        incidents.report(tx, "scout", "stall", "It has stalled.", urgent=True)
    phone.settle()
    world.run("reject", "D2")
    phone.telegram.faults.clear()
    if how == "writes":
        phone.say("/start")
    else:
        phone.telegram.push({"my_chat_member": UNBLOCKED})
    phone.say("cost")
    for text in (
        "D1 · scout",
        "is unknown",
        "It has stalled",
        "Still waiting: 1 draft",
    ):
        assert len(phone.telegram.containing(text)) == 1, text
    assert not phone.telegram.containing("D2 · scout")
    phone.tap(phone.card("D1"), "Send")
    assert scout.state("D1") == "approved"


def test_answers_and_alerts_go_before_a_backlog(world, phone):
    phone.say("cost")
    sending = threading.Semaphore(0)
    phone.telegram.faults["sendMessage"] = lambda _: sending.acquire(timeout=5) and None
    queue(world, *(Message(f"Notice {number}.") for number in range(6)))
    time.sleep(0.4)
    with world.open().ledger.write() as tx:
        incidents.report(tx, "scout", "stall", "It has stalled.", urgent=True)
    phone.telegram.say("cost")
    time.sleep(0.3)
    sending.release(20)
    phone.settle()
    last = [f"Notice {number}." for number in range(2, 6)]
    assert texts(phone)[-4:] == last and texts(phone).count(texts(phone)[0]) == 2


def test_a_backlog_of_commands_is_answered_while_it_is_read(world, phone):
    telegram = phone.telegram
    unread = []
    telegram.faults["sendMessage"] = lambda _: unread.append(len(telegram.updates))
    polling = threading.Event()
    telegram.faults["getUpdates"] = lambda _: polling.wait(20) and None
    for _ in range(60):
        telegram.say("cost")
    polling.set()
    eventually(lambda: len(texts(phone)) == 60)
    assert sum(count > 20 for count in unread) >= 30


def test_an_alert_does_not_wait_long_behind_answers(world):
    ledger = world.open().ledger
    with ledger.write() as tx:
        outbox.add(tx, Message("An answer."), 7, prompted=True)
        outbox.add(tx, Message("An alert."), 7, key=outbox.ALL_CLEAR)
        assert outbox.next_due(tx)["text"] == "An answer."
    ledger.clock = lambda: time.time() + 20
    with ledger.read() as tx:
        assert outbox.next_due(tx)["text"] == "An alert."


def test_a_slow_upload_holds_back_only_its_own_card(world, phone):
    uploaded = threading.Event()
    phone.telegram.faults["sendDocument"] = lambda _: uploaded.wait(20) and None
    queue(world, Message("The card.", ahead=(Document("a.txt", "Its file."),)))
    queue(world, Message("Another notice."))
    phone.telegram.say("cost")
    eventually(lambda: len(texts(phone)) == 2)
    assert "The card." not in texts(phone)
    uploaded.set()
    phone.settle()
    assert texts(phone)[2:] == ["", "The card."]


def fill_the_disk(tx):
    tx.connection.exec_driver_sql("PRAGMA max_page_count = 1")
    try:
        key_values.put(tx, "ballast", "x" * 5_000_000)
    finally:
        tx.connection.connection.execute("PRAGMA max_page_count = 1000000")


def lose_the_connection(tx):
    tx.connection.exec_driver_sql("SELECT pg_terminate_backend(pg_backend_pid())")


def test_a_command_that_meets_an_outage_of_the_ledger_is_handled_afterwards(
    world, phone, scout, database_url, monkeypatch
):
    scout.draft()
    phone.settle()
    faults = [lose_the_connection if database_url else fill_the_disk]
    hear = Dialogue.hear

    def hear_with_a_fault(self, tx, *rest):
        answer = hear(self, tx, *rest)
        if faults:
            faults.pop()(tx)
        return answer

    monkeypatch.setattr(Dialogue, "hear", hear_with_a_fault)
    monkeypatch.setattr("bot.service.LEDGER_RETRY_SECONDS", 0.05)
    assert "Rejected D1" in phone.say("reject D1")
    assert not faults and scout.state("D1") == "rejected"
    assert not phone.telegram.containing("failed on my side")


def test_another_bot_edits_no_old_message_and_sends_what_waits(
    world, phone, scout, monkeypatch
):
    scout.draft(to="one@example.com")
    scout.draft(to="two@example.com")
    phone.settle()
    phone.stop()
    old_chat = phone.telegram.messages[:]
    phone.telegram.messages.clear()
    edits = []
    phone.telegram.faults["editMessageText"] = lambda fields: edits.append(fields)
    world.run("reject", "D2")
    for module in (fake, handset):
        monkeypatch.setattr(module, "TOKEN", "8" + module.TOKEN[1:])
    phone.start()
    eventually(lambda: phone.telegram.containing("D1 · scout"))
    phone.tap(phone.card("D1"), "Reject")
    edited = {int(fields["message_id"]) for fields in edits}
    assert edited == {phone.card("D1")["message_id"]}
    assert edited.isdisjoint(message["message_id"] for message in old_chat)
    assert "This is a new bot" in texts(phone)[0]


@pytest.mark.parametrize(
    ("was_stopped", "waits", "told"),
    [
        (False, False, "Nothing waits"),
        (True, True, "A tap in that time may be lost. Still waiting: 1 draft"),
        (True, False, None),
    ],
)
def test_an_outage_between_two_runs_is_told(
    world, phone, scout, was_stopped, waits, told
):
    if waits:
        scout.draft()
    phone.say("cost")
    phone.stop()
    with world.open().ledger.write() as tx:
        last = {"at": tx.now - 600, "was_stopped": was_stopped}
        key_values.put(tx, "bot_listened", last)
    phone.start()
    phone.say("cost")
    notices = phone.telegram.containing("I could not hear you for 10 minutes")
    assert [told in notice["text"] for notice in notices] == ([True] if told else [])


def test_a_gap_in_polling_is_told_once(world, phone, scout, monkeypatch):
    scout.draft()
    phone.say("cost")
    elapsed = outages.elapsed
    monkeypatch.setattr(outages, "elapsed", lambda: elapsed() + 200)
    phone.say("cost")
    phone.say("cost")
    assert len(phone.telegram.containing("Still waiting: 1 draft")) == 1
