"""Words as vectors: from a small table of our own, and from a pretrained encoder where it can be had."""

import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file
from tokenizers import CompiledTokenizer, Tokenizer

from rejoinder.errors import RejoinderError

WEIGHTS = Path(__file__).with_name("weights")
STATIC, CONTEXTUAL = 128, 384
"""The widths of a word's two vectors."""
MOST_PIECES = 256
"""The pretrained encoder reads this many word pieces at a time."""
_MODEL = ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_WORD = re.compile(
    r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|\d+(?:[:.,/]\d+)*[^\W_]*|[^\W_]+(?:['\u2019][^\W_]+)*|\S"
)
_START, _END, _UNKNOWN = 101, 102, 100
_FIRST_WORD = 1996
"""From this piece on, the vocabulary is in order of frequency."""


def find_words(text: str) -> list[re.Match[str]]:
    """Words and marks. A number, a clock time and an email address are one word each."""
    return list(_WORD.finditer(text))


class Encoded(NamedTuple):
    """Row 0 stands for the whole text, and the others for its words. Rows have unit length."""

    static: np.ndarray
    contextual: np.ndarray
    """Zeros without the pretrained encoder."""


class Encoder:
    def __init__(self, model: Path | None = None) -> None:
        """`model` is the pretrained encoder's ONNX file."""
        self.pretrained = model is not None
        if model:
            os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it calls its maker, and stores an id
            import onnxruntime

            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = 1
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def encode(self, words: list[str]) -> Encoded:
        pieces = [pieces_of(word) for word in words]
        if not (self.pretrained and words):
            return Encoded(static_vectors(words), np.zeros((len(words) + 1, CONTEXTUAL), np.float32))
        ids = [piece for word in pieces for piece in word]
        parts = [self.states(ids[at : at + MOST_PIECES]) for at in range(0, len(ids), MOST_PIECES)]
        starts = np.cumsum([0, *map(len, pieces[:-1])])
        by_word = np.add.reduceat(np.concatenate([part[1:-1] for part in parts]), starts)
        return Encoded(static_vectors(words), unit(np.vstack([np.concatenate(parts).sum(0), by_word])))

    def states(self, pieces: list[int]) -> np.ndarray:
        """The pretrained encoder's output for these pieces, with its two end markers."""
        ids = np.array([[_START, *pieces, _END]])
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return self._session.run(None, inputs)[0][0]


def default_encoder(notify: Callable[[str], None] = lambda _: None) -> Encoder:
    """REJOINDER_ENCODER may be `offline`, or a folder with a copy of the pretrained encoder."""
    encoder, trouble = _load(os.environ.get("REJOINDER_ENCODER", ""))
    if trouble:
        notify(
            f"The pretrained encoder {_MODEL[0]} could not be fetched ({trouble}), so the offline weights "
            "read your words, less well. Set REJOINDER_ENCODER to a folder that holds it, or to `offline`."
        )
    return encoder


@cache
def _load(choice: str) -> tuple[Encoder, str]:
    if choice == "offline":
        return Encoder(), ""
    if choice:
        if not (model := Path(choice, _MODEL[1])).is_file():
            raise RejoinderError(f"REJOINDER_ENCODER: there is no {model}. Copy it from {_MODEL[0]}.")
        return Encoder(model), ""
    import huggingface_hub as hub

    try:
        if not hub.try_to_load_from_cache(*_MODEL, revision=_REVISION):
            # With no network this fails at once, where a download would try for half a minute.
            hub.get_hf_file_metadata(hub.hf_hub_url(*_MODEL, revision=_REVISION))
        model = Path(hub.hf_hub_download(*_MODEL, revision=_REVISION))
    except Exception as error:  # the client passes on whatever its HTTP library raises
        return Encoder(), type(error).__name__
    return Encoder(model), ""


def static_vectors(words: list[str]) -> np.ndarray:
    """As `Encoded.static`. In the whole text, rare words count for more."""
    vectors = np.array([_weighted_vector(word) for word in words], np.float32).reshape(-1, STATIC)
    return unit(np.vstack([vectors.sum(0), vectors]))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def pieces_of(word: str) -> list[int]:
    return list(tokenizer().encode(word, add_special_tokens=False).ids) or [_UNKNOWN]


def _weighted_vector(word: str) -> np.ndarray:
    pieces = np.array(pieces_of(word))
    rank = np.maximum(pieces - _FIRST_WORD, 0) + 20.0
    return (rank / (rank + 400)) @ _table()[pieces] / np.sqrt(len(pieces))


@cache
def tokenizer() -> CompiledTokenizer:
    return Tokenizer.from_file(str(WEIGHTS / "tokenizer.json")).compile()


@cache
def _table() -> np.ndarray:
    return load_file(WEIGHTS / "words.safetensors")["vectors"]


def distil_words(encoder: Encoder) -> np.ndarray:
    """The table of static vectors: each piece encoded alone, on the first principal axes, in eight bits."""
    vectors = unit(
        np.array([encoder.states([piece]).sum(0) for piece in range(tokenizer().get_vocab_size())])
    )
    vectors -= vectors.mean(0)
    axes = np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, ::-1][:, :STATIC]
    return np.clip(np.round(unit(vectors @ axes) * 300), -127, 127).astype(np.int8)
