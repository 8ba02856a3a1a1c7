"""Commands that give a Telegram account the right to decide, and take it away."""

import os
import subprocess
import time
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from governance.cli.questions import ask_setting
from governance.cli.terminal import open_home, operator, show, warn
from governance.errors import CountersignError

if TYPE_CHECKING:
    from governance.config.home import Home
    from governance.config.settings import Settings
    from governance.wiring import Countersign


def pair() -> None:
    """Pair a Telegram account by a one-time code."""
    pair_phone(optional=False)


def unpair(
    user_id: Annotated[int, typer.Argument(help="The account's numeric Telegram id.")],
) -> None:
    """Take away a Telegram account's right to decide."""
    from governance.review import operators

    countersign = open_home()
    with countersign.ledger.write() as tx:
        removed = operators.unpair(tx, user_id, operator().actor)
    if user_id in countersign.settings.telegram_operators:
        raise CountersignError(
            f"{user_id} is in COUNTERSIGN_TELEGRAM_OPERATORS. Remove it there."
        )
    if not removed:
        paired = ", ".join(map(str, sorted(operator_ids(countersign)))) or "nobody"
        raise CountersignError(f"{user_id} is not paired. Paired: {paired}.")
    show(f"{user_id} is no longer an operator.")


def pair_phone(*, optional: bool) -> None:
    from governance.doctor import bot_username
    from governance.ledger import process_heartbeats
    from governance.review import operators

    countersign = open_home()
    had_token = _has_good_token(countersign.settings)
    if had_token:
        show()
    elif _ask_for_token(countersign, optional):
        countersign = open_home()
    else:
        return
    username = bot_username(countersign.settings)
    with countersign.ledger.write() as tx:
        code = operators.new_code(tx)
        started = tx.now
        bot_runs = process_heartbeats.heartbeat(tx, "bot").alive
    show(
        f"Send this code to @{username} within {operators.CODE_MINUTES} minutes:  {code}"
    )
    show(f"Or open https://t.me/{username}?start={code}\nWaiting … (Ctrl-C to skip)")
    bot = None
    if not bot_runs:
        bot = _start_bot(countersign.home)
    try:
        show(f"Paired with {_await_pairing(countersign, started)}.")
    except KeyboardInterrupt:
        raise CountersignError("\nNot paired") from None
    finally:
        if bot:
            bot.terminate()
            bot.wait()
    if not had_token and countersign.health()["scheduler"] != "down":
        show("Restart the stack so that it starts the bot.")


def _has_good_token(settings: "Settings") -> bool:
    if not settings.telegram_token:
        return False
    problem = _objection_to(settings, settings.telegram_token.get_secret_value())
    if problem is None:
        return True
    if os.environ.get("COUNTERSIGN_TELEGRAM_TOKEN"):  # it would override a new one
        raise CountersignError(
            "Telegram does not accept COUNTERSIGN_TELEGRAM_TOKEN, which is set in the environment"
        )
    warn("Telegram does not accept the token that is saved.")
    return False


def _ask_for_token(countersign: "Countersign", optional: bool) -> bool:
    show(
        "\nTo review on your phone, make a new bot with @BotFather in Telegram. Do not reuse an agent's bot."
    )
    question = "Its token (hidden)"
    if optional:
        question = "Its token (hidden; empty to skip)"
    return ask_setting(
        countersign.home,
        "TELEGRAM_TOKEN",
        question,
        secret=True,
        objection=partial(_objection_to, countersign.settings),
    )


def _objection_to(settings: "Settings", token: str) -> str | None:
    from pydantic import SecretStr

    from governance.doctor import WrongToken, bot_username

    try:
        bot_username(settings.model_copy(update={"telegram_token": SecretStr(token)}))
    except WrongToken:
        return "Telegram does not accept this token. Copy all of it from @BotFather, and try again."
    except CountersignError:  # no network says nothing about the token
        return None
    return None


def _start_bot(home: "Home") -> "subprocess.Popen[bytes]":
    from governance.stack.programs import PYTHON

    with (home.folder("logs") / "bot.log").open("ab") as log:
        return subprocess.Popen(
            [*PYTHON, "-m", "bot"], stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )


def _await_pairing(countersign: "Countersign", started: float) -> str:
    from governance.review import operators

    while True:
        with countersign.ledger.read() as tx:
            if who := operators.paired_since(tx, started):
                return who
            if not operators.is_pairing(tx):
                raise CountersignError("The code has expired")
        time.sleep(0.3)


def operator_ids(countersign: "Countersign") -> set[int]:
    from governance.review import operators

    with countersign.ledger.read() as tx:
        return operators.ids(tx, countersign.settings)
