"""The Bot API, with its offsets, long polls, limits and errors."""

import email
import itertools
import json
import threading
import time
from urllib.parse import parse_qsl

from tests.fakes.server import FakeServer
from tests.fakes.telegram_entities import check_styles, tappable

TOKEN = "7000000001:" + "AAt3stT0ken" * 3 + "xy"
OPERATOR, STRANGER = 1001, 2002
_JSON_FIELDS = (
    "entities",
    "reply_markup",
    "link_preview_options",
    "allowed_updates",
    "commands",
)


class FakeTelegram(FakeServer):
    def __init__(self):
        super().__init__()
        self.messages = []  # what the bot has sent, as it now reads after any edits
        self.clock_skew = 0
        self.longest_poll = 1
        self.toasts = []
        self.polls = []
        self.updates = []  # not yet confirmed
        self.faults = {}  # method -> a function that may return an error response
        self._ids = itertools.count(100)
        self._arrived = threading.Condition()

    def now(self):
        return int(time.time()) + self.clock_skew

    def say(self, text, user=OPERATOR, kind="message", **extra):
        chat = {"id": user, "type": "private"}
        message = {
            "message_id": next(self._ids),
            "date": self.now(),
            "chat": chat,
            "from": _user(user),
        }
        return self.push({kind: {**message, "text": text, **extra}})

    def tap(self, message, label, user=OPERATOR):
        keyboard = message["reply_markup"]["inline_keyboard"]
        data = next(
            button["callback_data"]
            for row in keyboard
            for button in row
            if button["text"].startswith(label)
        )
        origin = {key: message[key] for key in ("message_id", "date", "chat")}
        query = {
            "id": str(next(self._ids)),
            "from": _user(user),
            "chat_instance": "1",
            "message": origin,
            "data": data,
        }
        return self.push({"callback_query": query})

    def push(self, update):
        with self._arrived:
            self.updates.append({"update_id": next(self._ids), **update})
            self._arrived.notify_all()
            return self.updates[-1]

    def containing(self, text):
        return [message for message in self.messages if text in message["text"]]

    def answer(self, path, headers, raw):
        _, bot, method = path.split("/")
        if bot != f"bot{TOKEN}":
            return refusal(401, "Unauthorized")
        fields = _form(headers, raw)
        fields |= {
            key: json.loads(fields[key]) for key in _JSON_FIELDS if key in fields
        }
        if method == "getUpdates":
            self.polls.append(time.monotonic())
        if (fault := self.faults.get(method)) and (response := fault(fields)):
            return response
        try:
            result = getattr(self, f"_{method}")(fields)
        except (AssertionError, AttributeError, KeyError) as error:
            self.violations.append(f"{method}: {error!r}")
            return refusal(400, f"Bad Request: {error}")
        return (
            result
            if isinstance(result, tuple)
            else (200, {"ok": True, "result": result})
        )

    def _getMe(self, fields):
        return {
            "id": 7000000001,
            "is_bot": True,
            "first_name": "Countersign",
            "username": "fleet_test_bot",
        }

    def _setMyCommands(self, fields):
        assert all(
            each["command"].replace("_", "").islower() for each in fields["commands"]
        )
        return True

    def _getUpdates(self, fields):
        with self._arrived:
            self.updates = [
                each
                for each in self.updates
                if each["update_id"] >= int(fields.get("offset", 0))
            ]
            self._arrived.wait_for(
                lambda: self.updates,
                min(float(fields.get("timeout", 0)), self.longest_poll),
            )
            return self.updates[: int(fields.get("limit", 100))]

    def _sendMessage(self, fields):
        _check_text(fields)
        chat = {"id": int(fields["chat_id"]), "type": "private"}
        self.messages.append(
            {**fields, "message_id": next(self._ids), "date": self.now(), "chat": chat}
        )
        return _public(self.messages[-1])

    def _sendDocument(self, fields):
        assert fields["document"], "the file is empty"
        chat = {"id": int(fields["chat_id"]), "type": "private"}
        self.messages.append(
            {
                **fields,
                "text": "",
                "message_id": next(self._ids),
                "date": self.now(),
                "chat": chat,
            }
        )
        return _public(self.messages[-1])

    def _sendPhoto(self, fields):
        assert (
            fields["photo"].startswith(b"\x89PNG") and len(fields["photo"]) < 10_000_000
        ), "not a picture"
        assert len(fields.get("caption", "")) <= 1024
        return self._sendDocument({**fields, "document": fields["photo"]})

    def _editMessageText(self, fields):
        _check_text(fields)
        message = next(
            (
                each
                for each in self.messages
                if each["message_id"] == int(fields["message_id"])
            ),
            None,
        )
        if message is None:
            return refusal(400, "Bad Request: message to edit not found")
        if all(message.get(key) == fields.get(key) for key in ("text", "reply_markup")):
            return refusal(400, "Bad Request: message is not modified")
        message.update(
            text=fields["text"],
            reply_markup=fields.get("reply_markup"),
            entities=fields.get("entities"),
        )
        return _public(message)

    def _answerCallbackQuery(self, fields):
        assert len(fields.get("text", "")) <= 200
        self.toasts.append(fields.get("text", ""))
        return True


def refusal(status, description, **parameters):
    body = {"ok": False, "error_code": status, "description": description}
    return status, {**body, "parameters": parameters} if parameters else body


def _form(headers, raw):
    if not headers.get("content-type", "").startswith("multipart/"):
        return dict(parse_qsl(raw.decode()))
    form = email.message_from_bytes(
        f"Content-Type: {headers['content-type']}\r\n\r\n".encode() + raw
    )
    parts = {
        part.get_param("name", header="content-disposition"): part
        for part in form.get_payload()
    }
    return {
        name: part.get_payload(decode=True)
        if part.get_filename()
        else part.get_payload()
        for name, part in parts.items()
    }


def _check_text(fields):
    units = len(fields["text"].encode("utf-16-le")) // 2
    assert fields["text"].strip() and units <= 4096, "text is empty or too long"
    assert "parse_mode" not in fields, "markup could break"
    assert fields["link_preview_options"]["is_disabled"], (
        "a preview makes Telegram fetch the link"
    )
    entities = fields.get("entities", [])
    assert len(entities) <= 100
    assert all(each["offset"] + each["length"] <= units for each in entities), (
        "entity out of range"
    )
    assert not (found := tappable(fields["text"], entities)), f"tappable: {found}"
    check_styles(fields["text"], entities)
    for row in fields.get("reply_markup", {}).get("inline_keyboard", []):
        for button in row:
            assert button.keys() <= {"text", "callback_data", "style"}, button
            assert button.get("style") in (None, "primary", "success", "danger")
        assert len(row) <= 8 and all(
            1 <= len(button["callback_data"].encode()) <= 64 for button in row
        )


def _user(user_id):
    return {
        "id": user_id,
        "is_bot": False,
        "first_name": "Operator" if user_id == OPERATOR else "Visitor",
    }


def _public(message):
    return {key: message[key] for key in ("message_id", "date", "chat", "text")}
