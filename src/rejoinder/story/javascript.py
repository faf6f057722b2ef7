"""A case and its detective as a JavaScript module, and the whole game as one web page.

Nobody ports the rules or the detective. The JAX functions are traced, and `page/arrays.js` runs the
operations that come out.
"""

import base64
import re
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orjson
from jax.extend import core

from rejoinder.arrays.tracing import Value, trace
from rejoinder.story.detectives import Detective, interview_for
from rejoinder.story.fear import BANDS
from rejoinder.story.game import Snapshot, advance, begin, billing, decide
from rejoinder.story.hints import CONSIDERATIONS, PURPOSES
from rejoinder.story.plot import proof_of
from rejoinder.story.scene import Move, MoveKind, Reaction, Status
from rejoinder.story.schema import Case, Lines

PAGE = Path(__file__).with_name("page")
_PAGE_SCRIPTS = ("elements.js", "faces.js", "ending.js", "page.js")


def game_module(case: Case, detective: Detective | None) -> str:
    """It exports `Game`, whose methods are those of the Python class, and `story`."""
    env, seed, move = interview_for(case, detective), np.uint32(0), Move(*np.zeros(3, np.int32))
    state, _ = jax.eval_shape(begin, env, seed)
    rules = {
        "env": list(map(_packed, jax.tree.leaves(env))),
        "detective": list(map(_packed, jax.tree.leaves(detective))),
        "begin": _graph(begin, env, seed),
        "advance": _graph(advance, env, state, move),
        "decide": detective and _graph(decide, env, detective, state, seed),
        "snapshot": Snapshot._fields,
        "reaction": Reaction._fields,
        "acts": [kind.name.lower() for kind in MoveKind],
        "statuses": [status.name.lower() for status in Status],
        "bands": BANDS,
        "purposes": PURPOSES,
        "considerations": CONSIDERATIONS,
    }
    data = {"story": asdict(billing(case, detective)), "WORDS": _words(case), "RULES": rules}
    # No "<" is left in the data, so the module can stand inside a page's script element.
    texts = {
        name: orjson.dumps(value, list, orjson.OPT_SERIALIZE_NUMPY).decode() for name, value in data.items()
    }
    constants = (f"const {name} = {text};".replace("<", "\\u003c") for name, text in texts.items())
    return "\n".join(
        ["// Written by `rejoinder story export`.", *constants, _read("arrays.js"), _read("game.js")]
    )


def web_page(module: str) -> str:
    """The served page with its style and scripts inside it, playing against `module` and not a server."""
    script = "\n".join([module, _read("offline.js"), "{", *map(_read, _PAGE_SCRIPTS), "}"])
    script = re.sub(r"^(import .*|export \{.*)\n|^export ", "", script, flags=re.MULTILINE)
    icon = base64.b64encode(_read("icon.svg").encode()).decode()
    parts = {
        'href="icon.svg"': f'href="data:image/svg+xml;base64,{icon}"',
        '<link rel="stylesheet" href="style.css">': f"<style>\n{_read('style.css')}</style>",
        '<script type="module" src="page.js"></script>': f'<script type="module">\n{script}</script>',
    }
    return re.sub("|".join(map(re.escape, parts)), lambda found: parts[found[0]], _read("index.html"))


def _words(case: Case) -> dict[str, Any]:
    facts = [
        {
            "question": fact.question,
            "showing": case.showing(fact),
            "confronts": bool(fact.contradiction),
            "answers": [(one.truth, one.lie) for one in map(fact.given, case.solutions)],
        }
        for fact in case.facts
    ]
    lines = [
        {
            kind: [case.lines_for(kind, suspect, band) for band in range(len(BANDS))]
            for kind in Lines.model_fields
        }
        for suspect in range(len(case.cast))
    ]
    solutions = [
        culprit.model_dump() | {"culprit": list(case.suspects).index(key), "proof": proof_of(case, number)}
        for number, (key, culprit) in enumerate(case.culprits.items())
    ]
    exhibits = [{"name": one.name, "narration": one.narration} for one in case.exhibits.values()]
    unknown = len(case.unknown_facts)
    return {"facts": facts, "unknown": unknown, "lines": lines, "exhibits": exhibits, "solutions": solutions}


def _graph(function: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
    """Operations as [name, type, shape, operands, parameters]. Values are numbered: the leaves of the
    arguments first, then each operation's result."""
    types = [jax.ShapeDtypeStruct(np.shape(leaf), leaf.dtype) for leaf in jax.tree.leaves(arguments)]
    operations: list[Any] = []

    def add(name: str, result: Any, operands: list[int], parameters: Any) -> int:
        types.append(jax.ShapeDtypeStruct(result.shape, result.dtype))
        operations.append([name, result.dtype.name, result.shape, operands, parameters])
        return len(types) - 1

    def inline(function: Callable[..., Any], shapes: Any, operands: list[int]) -> list[int]:
        traced = trace(function, *shapes)
        places = dict(zip(traced.inputs, operands, strict=True))

        def place(value: Value) -> int:
            if value not in places:
                constant = np.asarray(value.constant, jax.dtypes.result_type(value.constant))
                places[value] = add("constant", constant, [], _packed(constant))
            return places[value]

        for operation in traced.operations:
            inputs = list(map(place, operation.inputs))
            shapes = [types[number] for number in inputs]
            if operation.name == "optimization_barrier":
                outputs = inputs
            elif operation.name == "custom_jvp_call":
                outputs = inline(core.jaxpr_as_fun(operation.params["call_jaxpr"]), shapes, inputs)
            else:
                parameters = {k: v for k, v in operation.params.items() if isinstance(v, int | tuple)}
                results = enumerate(jax.eval_shape(operation.bind, *shapes))
                outputs = [add(operation.name, one, inputs, parameters | {"part": n}) for n, one in results]
            places.update(zip(operation.outputs, outputs, strict=True))
        return list(map(place, traced.outputs))

    return {"results": inline(function, arguments, list(range(len(types)))), "operations": operations}


def _packed(array: Any) -> dict[str, Any]:
    array = np.asarray(array)
    return {
        "type": array.dtype.name,
        "shape": array.shape,
        "data": base64.b64encode(array.tobytes()).decode(),
    }


def _read(name: str) -> str:
    return (PAGE / name).read_text("utf-8")
