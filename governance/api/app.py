"""Routes."""

from collections.abc import Callable

from fastapi import FastAPI
from fastapi.responses import JSONResponse

from governance.stack.health import UP
from governance.wiring import Countersign


def create_app(current: Callable[[], Countersign]) -> FastAPI:
    api = FastAPI(title="Countersign", docs_url=None, redoc_url=None)

    @api.get("/healthz")
    def healthz() -> dict[str, str]:
        """The API process is alive."""
        return {"status": "ok"}

    @api.get("/readyz", responses={503: {"description": "A part is down"}})
    def readyz() -> JSONResponse:
        """200 once every part is up."""
        parts = current().health()
        ready = set(parts.values()) == {UP}
        return JSONResponse({"ready": ready, "parts": parts}, 200 if ready else 503)

    return api
