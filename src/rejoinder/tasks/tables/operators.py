"""Typed constraints as the simulator's wishes (see index.py), and back."""

import math

from rejoinder.errors import RejoinderError
from rejoinder.tasks.constraints import BY_WORDS, Constraint
from rejoinder.tasks.tables.index import BEST, NOT, PAIR, PAIR_LIMIT, PLAIN, wish_code, wish_parts
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import DONT_CARE, Names, Scale, words_of

Clauses = list[list[int]]
"""A row must meet one wish of each list."""


def clauses_of(each: Field, constraint: Constraint) -> Clauses:
    if isinstance(each.vocabulary, Scale):
        return _on_scale(each, each.vocabulary, constraint)
    return _on_names(each, each.vocabulary, constraint)


def constraint_of(each: Field, wish: int) -> Constraint | None:
    """None for the wish for the best, which is an order and no constraint."""
    kind, *codes = wish_parts(wish)
    values = tuple(each.vocabulary.text(code) for code in codes if code)
    if kind == BEST:
        return None
    if not isinstance(each.vocabulary, Scale):
        return Constraint(each.slot, "is not" if kind == NOT else "any of" if kind == PAIR else "is", values)
    if each.vocabulary.at_most:
        return Constraint(each.slot, ("at most", "above", "between")[kind], values[::-1])
    return Constraint(each.slot, ("at least", "below", "between")[kind], values)


def wish_text(each: Field, wish: int) -> str:
    """A wish in a few words. A plain one is its value alone."""
    if wish == DONT_CARE:
        return "dontcare"
    if wish_parts(wish)[0] == PLAIN:
        return each.vocabulary.text(wish)
    constraint = constraint_of(each, wish)
    return f"{constraint.operator} {' and '.join(constraint.values)}" if constraint else "the best"


def _on_names(each: Field, names: Names, constraint: Constraint) -> Clauses:
    codes = [names.code(text) or len(names) + 1 for text in constraint.values]
    match constraint.operator:
        case "contains":
            return [_with_words(each, constraint)]
        case "lacks":
            return [[wish_code(NOT, code)] for code in _with_words(each, constraint) or [len(names) + 1]]
        case "any of" if len(codes) == 2 and max(codes) < PAIR_LIMIT:
            return [[wish_code(PAIR, *codes)]]
        case "is" | "any of":
            return [codes]
        case "is not":
            return [[wish_code(NOT, code)] for code in codes]
    raise RejoinderError(f"{each.name} is not under `compare`, so the simulator has no bounds on it.")


def _with_words(each: Field, constraint: Constraint) -> list[int]:
    phrases = [set(words_of(text)) for text in constraint.values]
    held = {code: set(words_of(each.vocabulary.text(code))) for code in each.choices.tolist()}
    return [code for code, words in held.items() if any(map(words.issuperset, phrases))]


def _on_scale(each: Field, scale: Scale, constraint: Constraint) -> Clauses:
    amounts = [amount for amount in map(scale.amount, constraint.values) if amount is not None]
    if len(amounts) < len(constraint.values) or constraint.operator in BY_WORDS:
        raise RejoinderError(f"{', '.join(constraint.values)!r} cannot be read as a bound on {each.name}.")
    # For each amount, the first code that is as good, and the first that is better.
    beyond = -math.inf if scale.at_most else math.inf
    spans = [(scale.place(amount), scale.place(math.nextafter(amount, beyond))) for amount in amounts]
    low, high = min(spans)[0], max(spans)[1]
    match constraint.operator:
        case "is" | "between" if high <= PAIR_LIMIT and low < PAIR_LIMIT:
            return [[wish_code(PAIR, low, high - 1)]]
        case "is not":
            return [[wish_code(NOT, start), end] for start, end in spans]
        case "any of":  # within them all, and in no gap between two
            ends, starts = sorted(end for _, end in spans)[:-1], sorted(start for start, _ in spans)[1:]
            gaps = [[wish_code(NOT, end), start] for end, start in zip(ends, starts, strict=True)]
            return [[low], [wish_code(NOT, high)], *gaps]
        case "is" | "between":
            return [[low], [wish_code(NOT, high)]]
    inclusive = constraint.operator in ("at least", "at most")
    if (constraint.operator in ("at most", "below")) == scale.at_most:
        return [[low if inclusive else high]]
    return [[wish_code(NOT, high if inclusive else low)]]
