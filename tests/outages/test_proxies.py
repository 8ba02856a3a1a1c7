"""Calls to this machine never go through a proxy, and calls to any other do."""

import asyncio
import plistlib
import socket
import socketserver
import threading
from urllib.parse import urlsplit

import pytest

from bot.__main__ import make_bot
from governance.config import proxies
from governance.connect import waking
from governance.context import feed_reader
from governance.stack import service
from tests.fakes.server import FakeServer

RULE = "Never ship on a Friday."
FEED = b"<rss version='2.0'><channel><item><title>News</title></item></channel></rss>"
ME = {"id": 1, "is_bot": True, "first_name": "Bot", "username": "a_bot"}


class Recorder(FakeServer):
    def __init__(self):
        super().__init__()
        self.asked = []

    def answer(self, path, headers, raw):
        self.asked.append(path)
        return 200, FEED if path.endswith("feed") else {"ok": True, "result": ME}


@pytest.fixture
def proxy(monkeypatch):
    for name in proxies.VARIABLES:
        monkeypatch.delenv(name, raising=False)
    recorder = Recorder()
    yield recorder
    recorder.close()


@pytest.fixture
def socks(proxy):
    """A SOCKS5 server that takes every connection to the recorder."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(300)
            self.request.sendall(b"\5\0")
            self.request.recv(300)
            self.request.sendall(b"\5\0\0\1" + bytes(6))
            address = ("127.0.0.1", urlsplit(proxy.url).port)
            with socket.create_connection(address) as onward:
                onward.sendall(self.request.recv(65536))
                while answer := onward.recv(65536):
                    self.request.sendall(answer)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def bot_name(url):
    async def ask():
        async with make_bot(url, "1:token") as bot:
            return bot.username

    return asyncio.run(ask())


@pytest.mark.parametrize(
    ("url", "is_direct"),
    [
        ("http://LOCALHOST:11434/v1", True),
        ("http://127.0.0.2/", True),
        ("http://[::1]:80/", True),
        ("http://0.0.0.0:8000/", True),
        ("http://app.localhost/", True),
        ("https://user:word@wiki.corp.example:8443/", True),
        ("http://10.1.2.3/", True),
        ("https://localhost.example/", False),
        ("https://api.example/", False),
    ],
)
def test_the_address_chooses_the_way(proxy, monkeypatch, url, is_direct):
    monkeypatch.setenv("ALL_PROXY", "proxy.example:3128")
    monkeypatch.setenv("NO_PROXY", ".corp.example, 10.0.0.0/8")
    assert proxies.proxy_for(url) == (
        None if is_direct else "http://proxy.example:3128"
    )


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
@pytest.mark.parametrize("scheme", ["http", "socks4"])
def test_a_local_model_and_bot_are_reached_directly(
    world, model, proxy, monkeypatch, provider, scheme
):
    for name in ("HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, proxy.url.replace("http", scheme))
    world.set(openai_base_url=f"{model.url}/v1")
    world.configure(
        models={
            "provider": provider,
            "reflector": "claude-haiku-5-5",
            "skeptic": "claude-haiku-5-5",
        }
    )
    world.talk(RULE)
    model.proposes((RULE, RULE))
    world.reflect()
    assert world.pending() == [RULE] and proxy.asked == []
    assert bot_name(proxy.url) == "a_bot" and proxy.asked == ["/bot1:token/getMe"]


def test_outside_calls_go_through_the_proxy(proxy, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    waking.post("http://agent.invalid/wake", "{}")
    assert feed_reader.read({"url": "http://news.invalid/feed", "seconds": 5})["items"]
    assert bot_name("http://telegram.invalid") == "a_bot"
    hosts = [urlsplit(url).hostname for url in proxy.asked]
    assert hosts == ["agent.invalid", "news.invalid", "telegram.invalid"]


@pytest.mark.parametrize("scheme", ["socks5", "socks5h", "socks"])
def test_the_bot_works_through_a_socks_proxy(proxy, socks, monkeypatch, scheme):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://{socks}")
    assert bot_name("http://telegram.invalid") == "a_bot"


def test_a_proxy_that_cannot_be_used_is_named_without_its_password(
    world, proxy, monkeypatch
):
    monkeypatch.setenv("ALL_PROXY", "socks4://me:hunter2@127.0.0.1:1")
    world.set(telegram_token="1:token", telegram_api_url="http://telegram.invalid")
    said = world.attempt("doctor").out
    assert "must start with http://, https:// or socks5://" in said
    assert "hunter2" not in said


def test_the_unit_carries_the_proxy_and_is_not_throttled(world, proxy, monkeypatch):
    monkeypatch.setenv("https_proxy", proxy.url)
    unit = service.unit_for(world.home, "darwin")
    service.install(world.home, unit)
    job = plistlib.loads(unit.path.read_bytes())
    assert job["EnvironmentVariables"]["https_proxy"] == proxy.url
    assert (job["ProcessType"], unit.starts_at) == ("Interactive", "login")
    assert unit.path.stat().st_mode & 0o077 == 0
