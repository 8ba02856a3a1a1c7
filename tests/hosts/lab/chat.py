"""Telegram for a host's channel, which may post JSON and calls more methods than Countersign's bot may."""

import json
from urllib.parse import parse_qsl

from tests.fakes.telegram import FakeTelegram


class Chat(FakeTelegram):
    def delivered(self, chat_id):
        return [each["text"] for each in self.messages if each["chat"]["id"] == chat_id]

    def answer(self, path, headers, raw):
        method = path.partition("?")[0].rpartition("/")[2]
        if "json" in headers.get("content-type", "json"):
            fields = json.loads(raw or "{}")
        else:
            fields = dict(parse_qsl(raw.decode()))
        return 200, {"ok": True, "result": self._result(method, fields)}

    def _result(self, method, fields):
        if method == "getMe":
            return self._getMe(fields)
        if method == "getUpdates":
            return self._getUpdates(fields)
        if method == "getWebhookInfo":
            return {"url": "", "pending_update_count": 0}
        if method.startswith(("sendMessage", "sendRich", "editMessage")):
            return self._deliver(fields)
        return True

    def _deliver(self, fields):
        message = {
            "message_id": next(self._ids),
            "date": self.now(),
            "chat": {"id": int(fields["chat_id"]), "type": "private"},
            "text": fields.get("text", json.dumps(fields)),
        }
        self.messages.append(message)
        return message
