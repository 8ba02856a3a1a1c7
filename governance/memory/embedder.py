"""Sentence embeddings from an ONNX model, on one thread and without torch."""

import atexit
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from governance.errors import CountersignError
from governance.stack import heap

_MAX_TOKENS = 256
_MAX_CHARS = 16 * _MAX_TOKENS
_LOADING_SECONDS = 5  # a hook waits eight for its answer
_RETRY_SECONDS = 60
IDLE_SECONDS = 30
_LAST_LATIN_LETTER = "\u024f"
# A process that ends while a thread is in the runtime's code aborts. So it waits for that, but for no download.
_in_the_runtime = threading.Lock()
atexit.register(_in_the_runtime.acquire, timeout=30)


class EmbedderUnavailable(CountersignError):
    pass


class Embedder:
    def __init__(self, model: str) -> None:
        """`model` is a Hugging Face name, or a folder with tokenizer.json and model.onnx."""
        with _in_the_runtime:
            import onnxruntime
            from tokenizers import Tokenizer, Truncation

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        try:
            tokenizer_file = _fetch(model, "tokenizer.json")
            model_file = _fetch(model, "onnx/model.onnx")
            with _in_the_runtime:
                tokenizer = Tokenizer.from_file(tokenizer_file)
                self._session = onnxruntime.InferenceSession(
                    model_file, options, providers=["CPUExecutionProvider"]
                )
        except Exception as error:
            # the hub client and the runtime share no narrower base
            reason = str(error).partition("\n")[0][:120]
            raise EmbedderUnavailable(
                f"the embedding model {model} cannot be loaded ({reason})"
            ) from error
        tokenizer.padding = None
        tokenizer.truncation = Truncation(_MAX_TOKENS)
        self._tokenizer = tokenizer.compile()

    def can_read(self, text: str) -> bool:
        """An English model spells other scripts out letter by letter, and then finds all such texts alike."""
        letters = [char for char in text[:_MAX_CHARS] if char.isalpha()]
        foreign = sum(
            char > _LAST_LATIN_LETTER and not "\u1e00" <= char <= "\u1eff"
            for char in letters
        )
        if 3 * foreign <= len(letters):
            return True
        # A multilingual model needs few tokens for two Russian words.
        return len(self._tokenizer.encode("информация правительства").ids) < 10

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        import numpy

        vectors = []
        for text in texts:
            encoding = self._tokenizer.encode(text[:_MAX_CHARS])
            ids = numpy.array([encoding.ids], dtype=numpy.int64)
            known = {
                "input_ids": ids,
                "attention_mask": numpy.ones_like(ids),
                "token_type_ids": ids * 0,
            }
            inputs = {
                wanted.name: known[wanted.name] for wanted in self._session.get_inputs()
            }
            tokens = self._session.run(None, inputs)
            mean = tokens[0][0].mean(axis=0)
            vectors.append((mean / numpy.linalg.norm(mean)).tolist())
        return vectors


_lock = threading.Lock()
_resident: dict[str, tuple[float, "Future[Embedder]"]] = {}
_last_used: dict[str, float] = {}


def resident(model: str, wait_seconds: float = _LOADING_SECONDS) -> Embedder:
    """This process's one embedder. It loads in the background, so that a download holds nobody up for long.

    It is freed when it has not been asked for in a while.
    """
    with _lock:
        _last_used[model] = time.monotonic()
        started, loading = _resident.get(model, (0, None))
        if loading is None or _is_due_for_retry(loading, started):
            _resident.clear()
            started = time.monotonic()
            loading = Future()
            _resident[model] = (started, loading)
            threading.Thread(target=_load, args=(model, loading), daemon=True).start()
    try:
        return loading.result(max(0, started + wait_seconds - time.monotonic()))
    except TimeoutError:
        raise EmbedderUnavailable("the embedding model is still loading") from None
    except EmbedderUnavailable as error:
        # raising the same one again would lengthen its traceback for ever
        raise EmbedderUnavailable(str(error)) from None


def warm_up(model: str, wait_seconds: float) -> None:
    with suppress(EmbedderUnavailable):  # the search will say so
        resident(model, wait_seconds)


def import_libraries() -> None:
    """That is half of the time that a first load takes, and a fifth of the memory."""
    for name in ("onnxruntime", "tokenizers", "huggingface_hub.file_download"):
        import_module(name)


def loaded(model: str) -> Embedder | None:
    _, loading = _resident.get(model, (0, None))
    if loading and loading.done() and not loading.exception():
        return loading.result()
    return None


def _is_due_for_retry(loading: "Future[Embedder]", started: float) -> bool:
    has_failed = loading.done() and loading.exception() is not None
    return has_failed and time.monotonic() > started + _RETRY_SECONDS


def _load(model: str, loading: "Future[Embedder]") -> None:
    try:
        loading.set_result(Embedder(model))
    except EmbedderUnavailable as error:
        loading.set_exception(error)
        return
    heap.give_back()  # the 90 MB through which the model was read
    _last_used[model] = time.monotonic()
    threading.Thread(target=_free_when_idle, args=[model], daemon=True).start()


def _free_when_idle(model: str) -> None:
    """A caller that still holds the embedder can go on using it."""
    while (left := _last_used[model] + IDLE_SECONDS - time.monotonic()) > 0:
        time.sleep(left)
    with _lock:
        _resident.pop(model, None)
    heap.give_back()


def _fetch(model: str, file_name: str) -> str:
    if model.startswith(("/", "~", ".")) or Path(model).is_dir():
        folder = Path(model).expanduser()
        if (folder / file_name).exists():
            return str(folder / file_name)
        return str(folder / Path(file_name).name)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(model, file_name)
    if isinstance(cached, str):
        return cached
    return str(hf_hub_download(model, file_name))
