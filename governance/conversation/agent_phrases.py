"""What the phrases that ask about one agent share."""

from governance.app import App
from governance.extension.phrases import AGENT
from governance.ledger import known_agents, outbox
from governance.ledger.database import Tx
from governance.ledger.outbox import Button
from governance.review import offers
from governance.review.requests import Request

# It is lazy, so that "please" is taken for no agent's name.
THEN_AGENT = rf"(?:[ :]+(?:for |of )?(?P<text>{AGENT}))??"


def agent_in(app: App, name: str) -> str:
    """The agent as fleet.yaml spells it, or "" if none was named. An unknown one is an error."""
    agents = app.agents_named(name)
    if agents is None:
        return ""
    if name in agents:
        return name
    return agents[0]


def present_or_removed_agent(app: App, tx: Tx, name: str) -> str:
    """As `agent_in`, for a question about the past."""
    if name.lower() not in map(str.lower, app.fleet.agents):
        for known, agent in known_agents.stored(tx).items():
            if agent.is_removed and known.lower() == name.lower():
                return known
    return agent_in(app, name)


def button(request: Request, label: str, phrase: str) -> Button:
    """An agent's name can make a phrase too long for a plain button."""
    if len(phrase.encode()) <= outbox.MAX_BUTTON_BYTES:
        return label, phrase
    return offers.button(request.tx, request.operator, label, phrase)
