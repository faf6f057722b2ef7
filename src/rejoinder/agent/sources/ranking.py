"""Orders that depend on the matches themselves: several columns together, and relevance to some words."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from rejoinder.agent.sources.words import Phrase, phrases_of
from rejoinder.tasks.constraints import Constraint, Order
from rejoinder.tasks.tables.columns import Column
from rejoinder.tasks.task import Domain


class Ranking:
    def __init__(self, domain: Domain, constraints: Sequence[Constraint], order: Order | None) -> None:
        self._orders = order.parts if order and order.also else ()
        by_words = [] if order else [each for each in constraints if each.operator == "contains"]
        self._sought = [each for each in by_words if domain.require(each.slot, "search").column.is_prose]
        self.slots = [each.slot for each in self._orders] + [each.slot for each in self._sought]
        """The columns that it reads. None, if one column's order or the table's own will do."""

    def best_first(self, columns: Mapping[str, Column], matches: np.ndarray) -> np.ndarray:
        """The matches, as places among the columns' rows, in order. Ties stay as they are."""
        cost = np.zeros(len(matches))
        for order in self._orders:
            ranks = columns[order.slot].ranks[matches]
            cost += _rows_ahead(-ranks if order.descending else ranks, len(matches) * len(self._orders))
        for constraint in self._sought:
            column = columns[constraint.slot]
            cells, places = np.unique(column.rows[matches], return_inverse=True)
            texts = [column.texts[cell].lower() for cell in cells.tolist()]
            for phrase in phrases_of(column, constraint):
                cost -= _relevance(texts, phrase)[places]
        return matches[np.argsort(cost, kind="stable")]


def _rows_ahead(ranks: np.ndarray, unknown: int) -> np.ndarray:
    """How many rows beat each. Unlike the amounts, this weighs all columns alike, outliers or not."""
    return np.where(np.isnan(ranks), unknown, np.searchsorted(np.sort(ranks), ranks))


def _relevance(texts: list[str], phrase: Phrase) -> np.ndarray:
    """One point where the words stand together, and up to one for their share of the text."""
    words = [f"(?:{'|'.join(sorted(forms))})" for forms in phrase]
    together = re.compile(r"\b" + r"\W+(?:\w{1,3}\W+){0,2}?".join(words) + r"\b")
    anywhere = re.compile(rf"\b(?:{'|'.join(words)})\b")
    shares = [len(anywhere.findall(text)) / (text.count(" ") + 1) for text in texts]
    return np.add(shares, [bool(together.search(text)) for text in texts])
