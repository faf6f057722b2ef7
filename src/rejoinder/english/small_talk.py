"""Words that hold no wish of their own, so that quoting them back would tell a customer nothing."""

import re

from rejoinder.english.tokens import FUNCTION_WORDS, stems
from rejoinder.tasks.values import words_of

_IDLE = frozenset(
    stems(
        """able actually again ago ahead already another anyone anything anyway anywhere around ask
        available back based because before being bit booking both bring come current definitely during
        each either else enough even ever everything exactly few find first give go going gone good here
        ideally instead keep kind know last let look lot make many maybe mean might mind more most much
        must never next nice nothing now number off once only option other out over own place possible
        prefer pretty probably put quite rather really rest right run said same say see show since
        someone something somewhere soon sort still stuff such super sure take tell than thing think
        though time try type use usually very wanna way well while whole why yeah yep yet yup ones
        doesnt normal proper stand suit""".split()  # noqa: SIM905
    )
)
_COUNTS_ROWS = re.compile(r"(?i)\b(?:those|these|other|all|of the|are the|not|than the) $")


def is_idle(word: str, stem: str) -> bool:
    return word in FUNCTION_WORDS or stem in _IDLE


def says_something(text: str) -> bool:
    words = words_of(text)
    return not all(map(is_idle, words, stems(words)))


def is_shorthand(text: str) -> bool:
    """Whether it is one of the abbreviations of texting, which the network takes for names."""
    return text.lower() in ("lmk", "idk", "btw", "tbh", "fyi", "imo", "nvm", "pls", "plz", "thx", "ty")


def is_aside(before: str) -> bool:
    """Whether a number after these words counts the rows in view, or is a value taken back."""
    return bool(_COUNTS_ROWS.search(before))
