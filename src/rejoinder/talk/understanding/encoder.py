"""all-MiniLM-L6-v2 in eight bits: as it was published, for meanings, and fine-tuned, for reading."""

import os
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from safetensors import safe_open
from tokenizers import Tokenizer

from rejoinder.english.tokens import find_words

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or onnxruntime calls its maker, and stores an id

WEIGHTS = Path(__file__).with_name("weights")
EMBEDDINGS, PRETRAINED, TUNED = "embeddings.safetensors", "pretrained.onnx", "tuned.onnx"
WIDTH = 384
MOST_PIECES = 256
"""An encoder reads no more word pieces than this."""
START, END = 101, 102
_UNKNOWN = 100
_LONGEST_WORD = 12
"""In pieces."""


class Encoder:
    """The transformer's layers. Both encoders start from the same `embedded` pieces."""

    def __init__(self, path: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        """From [pieces, WIDTH] to the same."""
        return self._session.run(None, {"vectors": vectors.astype(np.float32)})[0]


@cache
def open_encoder(path: Path) -> Encoder:
    return Encoder(path)


def embedded(pieces: Sequence[int]) -> np.ndarray:
    """The input of an encoder's first layer."""
    table = _embeddings()
    vectors = _piece_vectors(pieces) + table["positions"][: len(pieces)]
    vectors -= vectors.mean(-1, keepdims=True)
    return vectors / vectors.std(-1, keepdims=True) * table["gain"] + table["bias"]


def sentence_vector(text: str) -> np.ndarray:
    """Of unit length. Sentences that mean the same have close ones."""
    pieces = [START, *pieces_in(text)[: MOST_PIECES - 2], END]
    return unit(open_encoder(WEIGHTS / PRETRAINED)(embedded(pieces)).mean(0))


@lru_cache(maxsize=16384)
def word_vector(word: str) -> np.ndarray:
    """Of unit length, and blind to context."""
    return unit(_piece_vectors(pieces_of(word)).mean(0) - _embeddings()["mean"])


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def pieces_in(text: str) -> list[int]:
    return [piece for word in find_words(text) for piece in pieces_of(word[0])]


@lru_cache(maxsize=65536)
def pieces_of(word: str) -> tuple[int, ...]:
    pieces = _tokenizer().encode(word.replace("\u2019", "'"), add_special_tokens=False).ids
    return tuple(pieces[:_LONGEST_WORD]) or (_UNKNOWN,)


def _piece_vectors(pieces: Sequence[int]) -> np.ndarray:
    return np.array(list(map(_piece_row, pieces))) * _embeddings()["scales"][list(pieces)]


@cache
def _piece_row(piece: int) -> np.ndarray:
    """A chat needs few of the table's 12 MB. Whether it maps or slices, safetensors would take them all."""
    return np.fromfile(WEIGHTS / EMBEDDINGS, np.int8, WIDTH, offset=_first_piece_at() + WIDTH * piece)


@cache
def _first_piece_at() -> int:
    with (WEIGHTS / EMBEDDINGS).open("rb") as file:
        header = orjson.loads(file.read(int.from_bytes(file.read(8), "little")))
        return file.tell() + header["pieces"]["data_offsets"][0]


@cache
def _tokenizer() -> Any:
    tokenizer = Tokenizer.from_file(str(WEIGHTS / "tokenizer.json"))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # since version 1.0


@cache
def _embeddings() -> dict[str, np.ndarray]:
    """All but the pieces."""
    with safe_open(WEIGHTS / EMBEDDINGS, "np", backend="pread") as file:
        return {name: file.get_tensor(name) for name in ("scales", "mean", "positions", "gain", "bias")}
