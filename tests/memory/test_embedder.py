import subprocess
import sys

from governance.memory import embedder
from tests.memory.conftest import MODEL
from tests.world import eventually

_ENDS_WHILE_LOADING = """
import sys, threading
import onnxruntime
from governance.memory import embedder

has_begun, load = threading.Event(), onnxruntime.InferenceSession

def noticed(*arguments, **options):
    has_begun.set()
    session = load(*arguments, **options)
    print("loaded", flush=True)
    return session

onnxruntime.InferenceSession = noticed
embedder.warm_up(sys.argv[1], 0)
has_begun.wait(120)
"""


def test_a_process_that_ends_while_the_model_loads_does_not_abort():
    command = [sys.executable, "-c", _ENDS_WHILE_LOADING, MODEL]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (0, "loaded\n"), ended.stderr


def test_an_idle_embedder_is_freed_and_comes_back(monkeypatch):
    monkeypatch.setattr(embedder, "IDLE_SECONDS", 0.1)
    monkeypatch.setattr(embedder, "_resident", {})
    held = embedder.resident(MODEL, 60)
    eventually(lambda: embedder.loaded(MODEL) is None)
    assert embedder.resident(MODEL, 60).embed(["Hello"]) == held.embed(["Hello"])
