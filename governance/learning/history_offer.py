"""What learning from an agent's existing history would cost, to be stated before anything is spent."""

import math
from dataclasses import dataclass

from governance.config.fleet import Fleet
from governance.learning import passages, prompts, reflector, skeptic
from governance.ledger.database import Tx
from governance.models.budget import Amount
from governance.models.gateway import Gateway
from governance.models.protocol import Usage

_CHARS_PER_TOKEN = 3
_SKEPTIC_INPUT_TOKENS = 2500


@dataclass(frozen=True, slots=True)
class Offer:
    passages: int
    nights: int  # passes that the longest history needs, the first of them now
    first_pass: Amount
    in_all: Amount


def estimate(tx: Tx, fleet: Fleet, gateway: Gateway) -> Offer:
    """On the high side: it assumes full replies, and five lessons from every pass."""
    models = fleet.models
    backlogs = [passages.backlog(tx, agent) for agent in fleet.agents]
    sizes = [size for _, size in backlogs if size]
    passes = [math.ceil(size / models.reflector_input_chars) for size in sizes]

    def cost(chars: int, calls: int) -> Amount:
        read = (chars + calls * len(prompts.REFLECTOR_SYSTEM)) // _CHARS_PER_TOKEN
        checks = calls * reflector.MAX_LESSONS
        parts = (
            gateway.amount(models.reflector, Usage(read, calls * reflector.MAX_REPLY_TOKENS)),
            gateway.amount(models.skeptic, Usage(checks * _SKEPTIC_INPUT_TOKENS, checks * skeptic.MAX_REPLY_TOKENS)),
        )
        return Amount(sum(part.usd for part in parts), sum(part.tokens for part in parts))

    return Offer(
        passages=sum(count for count, _ in backlogs),
        nights=max(passes, default=0),
        first_pass=cost(sum(min(size, models.reflector_input_chars) for size in sizes), len(sizes)),
        in_all=cost(sum(sizes), sum(passes)),
    )
