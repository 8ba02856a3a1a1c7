"""What an agent can ask, with its own token. No route decides."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from governance import registration
from governance.api.context_routes import add_context_routes
from governance.api.gate_routes import add_gate_routes
from governance.api.mandate_routes import add_mandate_routes
from governance.api.memory_routes import add_memory_routes
from governance.api.patrol_routes import add_patrol_routes
from governance.gates import tokens
from governance.wiring import Countersign

Bearer = Annotated[
    HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))
]
_ROUTES = (
    ("gates", add_gate_routes),
    ("patrol", add_patrol_routes),
    ("memory", add_memory_routes),
    ("context", add_context_routes),
    ("context", add_mandate_routes),
)


def agent_routes(current: Callable[[], Countersign]) -> APIRouter:
    routes = APIRouter(prefix="/v1")

    def identify(bearer: Bearer) -> str:
        countersign = current()
        with countersign.ledger.read() as tx:
            agent = None
            if bearer:
                agent = tokens.agent_of(tx, bearer.credentials)
        if agent is None or agent not in countersign.fleet.agents:
            detail = "Send the token that `countersign token AGENT` prints."
            if agent:
                detail = f"{agent} is no longer in fleet.yaml. Ask the operator to run: countersign doctor"
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        return agent

    caller = Depends(identify)

    for feature, add_routes in _ROUTES:
        if registration.is_on(feature):
            add_routes(routes, current, caller)
    return routes
