"""The encoder's layers in JAX, to fine-tune them, and their export to the files that a chat runs."""

import tempfile
from pathlib import Path
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from safetensors.numpy import load_file, save

from rejoinder.errors import RejoinderError
from rejoinder.files import write_bytes
from rejoinder.talk.understanding.encoder import MOST_PIECES, WIDTH
from rejoinder.talk.understanding.network import Dense, Norm

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
_LAYERS, _HEADS = 6, 12
_DROPOUT = 0.1


class Block(eqx.Module):
    """One of BERT's layers."""

    attention: Dense
    attended: Dense
    after_attention: Norm
    widening: Dense
    narrowing: Dense
    after_mixing: Norm

    def __call__(
        self, x: Float[Array, "batch pieces width"], present: Float[Array, "batch pieces"], kept: Array
    ) -> Float[Array, "batch pieces width"]:
        """`kept` holds two masks of dropout."""
        batch, pieces, _ = x.shape
        parts = jnp.split(_dense(self.attention, x), 3, axis=-1)
        queries, keys, values = (part.reshape(batch, pieces, _HEADS, -1).swapaxes(1, 2) for part in parts)
        scores = queries @ keys.mT / queries.shape[-1] ** 0.5 - 1e4 * (1 - present[:, None, None])
        attended = (jax.nn.softmax(scores) @ values).transpose(0, 2, 1, 3).reshape(x.shape)
        x = self.after_attention(x + kept[0] * _dense(self.attended, attended))
        return self.after_mixing(x + kept[1] * _dense(self.narrowing, jax.nn.gelu(_dense(self.widening, x))))


def encode(blocks: list[Block], x: Array, present: Array, key: Array | None = None) -> Array:
    """With a key, there is dropout."""
    kept = jnp.ones((len(blocks), 2, 1, 1, 1))
    if key is not None:  # one mask serves all pieces of a message, as random numbers are dear
        kept = jax.random.bernoulli(key, 1 - _DROPOUT, (len(blocks), 2, len(x), 1, WIDTH)) / (1 - _DROPOUT)
    for block, masks in zip(blocks, kept, strict=True):
        x = block(x, present, masks)
    return x


def published_weights() -> dict[str, np.ndarray]:
    from huggingface_hub import hf_hub_download

    try:
        return load_file(hf_hub_download(MODEL, "model.safetensors", revision=_REVISION))
    except Exception as error:  # the client passes on whatever its HTTP library raises
        raise RejoinderError(f"{MODEL} could not be fetched ({error}). Training starts from it.") from None


def blocks_of(weights: dict[str, np.ndarray]) -> list[Block]:
    def block(number: int) -> Block:
        def joined(part: str, names: tuple[str, ...]) -> np.ndarray:
            return np.concatenate([weights[f"encoder.layer.{number}.{name}.{part}"] for name in names])

        def dense(*names: str) -> Dense:
            return Dense(np.ascontiguousarray(joined("weight", names).T), joined("bias", names))

        def norm(*names: str) -> Norm:
            return Norm(joined("weight", names), joined("bias", names))

        return Block(
            dense("attention.self.query", "attention.self.key", "attention.self.value"),
            dense("attention.output.dense"),
            norm("attention.output.LayerNorm"),
            dense("intermediate.dense"),
            dense("output.dense"),
            norm("output.LayerNorm"),
        )

    return [block(number) for number in range(_LAYERS)]


def write_embeddings(path: Path, weights: dict[str, np.ndarray]) -> None:
    """The word pieces' vectors in eight bits. They are never tuned."""
    pieces = weights["embeddings.word_embeddings.weight"]
    scales = np.abs(pieces).max(1, keepdims=True) / 127
    positions = weights["embeddings.position_embeddings.weight"][:MOST_PIECES]
    table = {
        "pieces": np.round(pieces / scales).astype(np.int8),
        "scales": scales,
        "mean": pieces.mean(0),
        "positions": (positions + weights["embeddings.token_type_embeddings.weight"][0]).astype(np.float16),
        "gain": weights["embeddings.LayerNorm.weight"],
        "bias": weights["embeddings.LayerNorm.bias"],
    }
    write_bytes(path, save(table))


def write_encoder(path: Path, blocks: list[Block]) -> None:
    """As ONNX. Weights keep seven bits, so that processors without VNNI do not overflow."""
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    graph, x = _Graph(), "vectors"
    for block in blocks:
        x = graph.block(block, x)
    start, end = (
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["pieces", WIDTH])
        for name in ("vectors", x)
    )
    whole = onnx.helper.make_graph(graph.nodes, "encoder", [start], [end], graph.constants)
    model = onnx.helper.make_model(whole, opset_imports=[onnx.helper.make_opsetid("", 20)], ir_version=9)
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, path.name)
        quantize_dynamic(model, draft, ["MatMul"], per_channel=True, reduce_range=True)
        write_bytes(path, draft.read_bytes())


class _Graph:
    """`Block` again, for one message, as ONNX's nodes."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def block(self, block: Block, x: str) -> str:
        parts = self._node(
            "Reshape", self._dense(block.attention, x), np.array([-1, 3, _HEADS, WIDTH // _HEADS])
        )
        parts = self._node("Transpose", parts, perm=[1, 2, 0, 3])
        queries, keys, values = (self._node("Gather", parts, np.array(part)) for part in range(3))
        scores = self._node("MatMul", queries, self._node("Transpose", keys, perm=[0, 2, 1]))
        scores = self._node("Mul", scores, np.float32((WIDTH // _HEADS) ** -0.5))
        attended = self._node(
            "Transpose", self._node("MatMul", self._node("Softmax", scores), values), perm=[1, 0, 2]
        )
        attended = self._dense(block.attended, self._node("Reshape", attended, np.array([-1, WIDTH])))
        x = self._norm(block.after_attention, self._node("Add", x, attended))
        wide = self._node("Gelu", self._dense(block.widening, x), approximate="tanh")
        return self._norm(block.after_mixing, self._node("Add", x, self._dense(block.narrowing, wide)))

    def _dense(self, dense: Dense, x: str) -> str:
        return self._node("Add", self._node("MatMul", x, dense.weight), dense.bias)

    def _norm(self, norm: Norm, x: str) -> str:
        return self._node("LayerNormalization", x, *norm, epsilon=1e-6)

    def _node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """The name of its output. An input is such a name, or an array."""
        import onnx

        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"node{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(operator, names, [output], output, **attributes))
        return output

    def _constant(self, array: Any) -> str:
        import onnx

        self.constants.append(
            onnx.numpy_helper.from_array(np.asarray(array), f"constant{len(self.constants)}")
        )
        return str(self.constants[-1].name)


def _dense(dense: Dense, x: Array) -> Array:
    return (_product(x.reshape(-1, x.shape[-1]), dense.weight) + dense.bias).reshape(*x.shape[:-1], -1)


@jax.custom_vjp
def _product(x: Array, weight: Array) -> Array:
    """A matrix product of 16-bit factors, which is twice as quick on recent processors."""
    return _forward(x, weight)[0]


def _forward(x: Array, weight: Array) -> tuple[Array, tuple[Array, Array]]:
    x, weight = x.astype(jnp.bfloat16), weight.astype(jnp.bfloat16)
    return jnp.dot(x, weight, preferred_element_type=jnp.float32), (x, weight)


def _backward(factors: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    (x, weight), gradient = factors, gradient.astype(jnp.bfloat16)
    # XLA falls back to 32 bits for a product whose factor it can see to be transposed.
    transposed = x.T[jnp.arange(x.shape[1])]
    return (
        jax.lax.dot_general(gradient, weight, (([1], [1]), ([], [])), preferred_element_type=jnp.float32),
        jnp.dot(transposed, gradient, preferred_element_type=jnp.float32),
    )


_product.defvjp(_forward, _backward)
