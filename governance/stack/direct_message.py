"""Sends one Telegram message without the bot, for news that the bot cannot bring. It does not disturb a poller."""

import json
import logging
from dataclasses import dataclass
from typing import Any

from governance.config import proxies
from governance.config.settings import Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Sent:
    message_id: int
    telegram_time: float


def send(settings: Settings, chat_id: int, text: str, **options: Any) -> Sent | None:
    """`options` are further fields of Telegram's sendMessage. None if the message has not arrived."""
    import httpx

    assert settings.telegram_token
    token = settings.telegram_token.get_secret_value()
    url = f"{settings.telegram_api_url}/bot{token}/sendMessage"
    options["link_preview_options"] = {"is_disabled": True}
    fields = {name: json.dumps(value) for name, value in options.items()}
    fields |= {"chat_id": str(chat_id), "text": text}
    try:
        with proxies.client(url, timeout=10) as client:
            message = client.post(url, data=fields).raise_for_status().json()["result"]
        return Sent(message["message_id"], message["date"])
    except (httpx.HTTPError, ValueError, KeyError) as error:
        # The error's own text holds the token.
        cause = proxies.problem(url) or type(error).__name__
        log.warning("Telegram could not be told directly: %s", cause)
        return None
