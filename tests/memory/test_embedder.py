from governance.memory import embedder
from tests.memory.conftest import MODEL
from tests.world import eventually


def test_an_idle_embedder_is_freed_and_comes_back(monkeypatch):
    monkeypatch.setattr(embedder, "IDLE_SECONDS", 0.1)
    monkeypatch.setattr(embedder, "_resident", {})
    held = embedder.resident(MODEL, 60)
    eventually(lambda: embedder.loaded(MODEL) is None)
    assert embedder.resident(MODEL, 60).embed(["Hello"]) == held.embed(["Hello"])
