import itertools
import threading

import httpx
import pytest
import uvicorn

from governance.api.app import create_app
from tests.processes import free_port
from tests.world import eventually


class AgentClient:
    """An agent at the HTTP API."""

    def __init__(self, url, token, ledger=None):
        self.url, self.token, self.ledger = url, token, ledger
        self.http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"},
            trust_env=False,
            verify=False,
            timeout=30,  # a recall may wait five seconds for the embedder
        )
        self._call_ids = itertools.count()

    def post(self, path, **body):
        response = self.http.post(f"/v1/{path}", json=body)
        assert response.status_code == 200, response.text
        return response.json()

    def draft(
        self,
        body="Could we talk this week?",
        to="buyer@example.com",
        channel="email",
        **fields,
    ):
        return self.post("drafts", channel=channel, to=to, body=body, **fields)["id"]

    def pay(self, amount="49.00", payee="Acme Ltd", currency="USD", purpose="Hosting"):
        return self.post(
            "payments", payee=payee, amount=amount, currency=currency, purpose=purpose
        )["id"]

    def call(self, tool, call_id=None, **arguments):
        return self.post(
            "calls",
            tool=tool,
            input=arguments,
            call_id=call_id or f"c{next(self._call_ids)}",
            session="s1",
        )

    def state(self, proposal_id):
        return self.http.get(f"/v1/proposals/{proposal_id}").json()["state"]

    def redeem(self, proposal_id):
        return self.http.post(f"/v1/proposals/{proposal_id}/redeem")


@pytest.fixture
def client_of(world):
    ledger, port = world.open().ledger, free_port()
    app = create_app(lambda: world.open(ledger))
    server = uvicorn.Server(
        uvicorn.Config(app, port=port, log_config=None, lifespan="off")
    )
    thread = threading.Thread(target=server.run)
    thread.start()
    eventually(lambda: server.started)
    yield lambda agent: AgentClient(
        f"http://127.0.0.1:{port}", world.run("token", agent).strip(), ledger
    )
    server.should_exit = server.force_exit = True
    thread.join()


@pytest.fixture
def scout(client_of):
    return client_of("scout")


@pytest.fixture
def let_pass(world):
    """Make it so many seconds later for everything that is held."""

    def shift(seconds):
        columns = ", ".join(
            f"{name} = {name} - {seconds}"
            for name in ("opened_at", "deadline", "approved_at", "used_at")
        )
        with world.open().ledger.write() as tx:
            tx.connection.exec_driver_sql(f"UPDATE hold SET {columns}")

    return shift
