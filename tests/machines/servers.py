"""A Redis and a Chroma of the test's own on loopback, for nodes to share."""

import sys
from contextlib import contextmanager
from pathlib import Path

from governance.stack import chroma, health, programs
from tests.processes import free_port, process
from tests.world import eventually


@contextmanager
def redis_server(world, address="127.0.0.1"):
    url = f"redis://{address}:{(port := free_port())}"
    with process(
        world,
        programs.redis_program(),
        "--save",
        "",
        "--protected-mode",
        "no",
        "--bind",
        address,
        "--port",
        str(port),
    ):
        eventually(lambda: health.redis_answers(url))
        yield url


@contextmanager
def chroma_server(world, address="127.0.0.1"):
    url = f"http://{address}:{(port := free_port())}"
    program, folder = (
        Path(sys.executable).with_name("chroma"),
        world.root / "shared-chroma",
    )
    with process(
        world,
        program,
        "run",
        "--path",
        folder,
        "--host",
        address,
        "--port",
        str(port),
    ):
        eventually(lambda: chroma.answers(url))
        yield url
