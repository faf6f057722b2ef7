"""Words that deny, and the ends of the clauses that they reach over."""

import re

_PLAIN = ("no", "not", "never", "nothing", "none", "without", "cant", "cannot", "wont", "dont")

CLAUSE_END = re.compile(r"[.!?;,]\s|\b(?:but|and)\b")
NEGATION = re.compile(rf"\b(?:{'|'.join(_PLAIN)}|avoid|skip)\b|n't|n\u2019t")
"""In a text as it was typed, before a bound or an adjective."""
DOUBT = re.compile(rf"\b(?:{'|'.join(_PLAIN)}|doesnt|isnt|unless|if)\b")
"""Among plain words. After one, a feature may be wanted or refused."""
DENIALS = frozenset(
    {*_PLAIN, "doesnt", "didnt", "isnt", "arent", "nowhere", "neither", "nor", "hate", "avoid", "except"}
)
"""Plain words that turn an expression into its opposite."""
