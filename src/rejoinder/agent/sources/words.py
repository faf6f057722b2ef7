"""Constraints on the words of a cell, in whatever form they stand there."""

from functools import reduce

import numpy as np

from rejoinder.english.words import content_words, number_forms, stem_forms
from rejoinder.tasks.constraints import BY_WORDS, Constraint
from rejoinder.tasks.tables.columns import Column
from rejoinder.tasks.values import words_of

Phrase = list[frozenset[str]]
"""For each word that a cell must have, the forms that will do."""


def phrases_of(column: Column, constraint: Constraint) -> list[Phrase]:
    """One for each of the constraint's values that has words. A name needs all its own, even "the"."""
    if column.is_prose:
        phrases = [list(map(stem_forms, content_words(text))) for text in constraint.values]
    else:
        phrases = [list(map(number_forms, words_of(text))) for text in constraint.values]
    return list(filter(None, phrases))


def meeting(column: Column, constraint: Constraint) -> np.ndarray:
    """Whether each row meets a constraint of any kind."""
    if constraint.operator not in BY_WORDS:
        return column.meeting(constraint)
    found = np.zeros(len(column.rows), bool)
    for phrase in phrases_of(column, constraint):
        found |= reduce(np.logical_and, map(column.with_any_word, phrase))
    return found if constraint.operator == "contains" else column.is_known & ~found
