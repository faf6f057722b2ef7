"""Sentence vectors of the words that describe a task's slots."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from rejoinder.errors import RejoinderError
from rejoinder.files import cache_folder, read_bytes, write_bytes
from rejoinder.talk.understanding.encoder import PRETRAINED, WEIGHTS, WIDTH, sentence_vector


def gloss_vectors(glosses: Sequence[str]) -> np.ndarray:
    """[glosses, WIDTH]. An empty one has zeros."""
    return np.array([_vector(gloss) if gloss else np.zeros(WIDTH, np.float32) for gloss in glosses])


def cached_gloss_vectors(glosses: Sequence[str]) -> np.ndarray:
    """The same, kept in the cache folder, so that a chat can start without the encoder that makes them."""
    key = repr([(WEIGHTS / PRETRAINED).stat().st_mtime_ns, *glosses])
    path = cache_folder() / "glosses" / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.safetensors"
    with suppress(RejoinderError, SafetensorError):
        return load(read_bytes(path))["vectors"]
    vectors = gloss_vectors(glosses)
    with suppress(RejoinderError):
        write_bytes(path, save({"vectors": vectors}))
    return vectors


_vector = lru_cache(maxsize=16384)(sentence_vector)
