"""Sentence embeddings from an ONNX model, on one thread and without torch."""

from collections.abc import Sequence
from pathlib import Path

from governance.errors import CountersignError

_MAX_TOKENS = 256


class EmbedderUnavailable(CountersignError):
    pass


class Embedder:
    def __init__(self, model: str) -> None:
        """`model` is a Hugging Face name, or a folder with tokenizer.json and model.onnx."""
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            tokenizer = Tokenizer.from_file(_fetch(model, "tokenizer.json"))
            self._session = onnxruntime.InferenceSession(
                _fetch(model, "onnx/model.onnx"), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # the hub client and the runtime share no narrower base
            reason = str(error).partition("\n")[0][:120]
            raise EmbedderUnavailable(f"the embedding model {model} cannot be loaded ({reason})") from error
        tokenizer.padding, tokenizer.truncation = None, Truncation(_MAX_TOKENS)
        self._tokenizer = tokenizer.compile()

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        import numpy

        vectors = []
        for text in texts:
            ids = numpy.array([self._tokenizer.encode(text).ids], dtype=numpy.int64)
            known = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": ids * 0}
            tokens = self._session.run(None, {each.name: known[each.name] for each in self._session.get_inputs()})
            mean = tokens[0][0].mean(axis=0)
            vectors.append((mean / numpy.linalg.norm(mean)).tolist())
        return vectors


def _fetch(model: str, file_name: str) -> str:
    if model.startswith(("/", "~", ".")) or Path(model).is_dir():
        folder = Path(model).expanduser()
        return str(folder / file_name if (folder / file_name).exists() else folder / Path(file_name).name)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(model, file_name)
    return cached if isinstance(cached, str) else str(hf_hub_download(model, file_name))
