"""The clauses of a message, and which of them ask something."""

import re

from rejoinder.tasks.values import WEEKDAYS, words_of

_ASKS = r"(?:is|are|am|do|does|did|can|could|may|will|would|should|must|shall|have|has)"
_ASKS_WHAT = r"(?:what|whats|when|where|which|who|why|how)"
_SUBJECT = r"(?:i|we|you|u|it|there|they|my|our|your|the)"
_LINK = r"(?:and|but|also|oh|plus|btw|by the way|then|so)"
_BOUNDARY = re.compile(
    r"(?i)(?<=[?!;\n])\s*(?=\w)|(?<=\.)(?<![ap]\.m\.)(?<!\b[dm]r\.)(?<!\bst\.)\s+"
    r"|(?<=,)\s+(?!(?:or|if|because|as|since|please|thanks)\b|\d{4}\b)"
    rf"|\s(?={_LINK} (?:{_ASKS}|{_ASKS_WHAT}|i|we|make|book|change|please|\d+)\b)"
)
_SENTENCE_END = re.compile(r"(?i)(?<=[.?!])(?<![ap]\.m\.)(?<!\b[dm]r\.)(?<!\bst\.)\s+(?!\d)")
_LANDMARK = re.compile(
    r"(?i)\b(?:near|(?<!\bback )to|from|at|as|by|in|between|and|after|before|of|(?:headed|heading) for"
    r"|leaves?|leaving|departing) (?:the|my|our|that) \w+"
)
_RUN_ON = re.compile(rf"(?i)\s(?={_ASKS_WHAT}\b|{_ASKS} {_SUBJECT}\b)")
"""Where a question begins with no mark before it."""
_OPENING = re.compile(rf"(?i)^(?:\W|{_LINK}\b)*")
_QUESTION = re.compile(rf"(?i)(?:{_ASKS}|{_ASKS_WHAT}|any|anything|(?:i was |just )?wondering)\b|.*\?")
_REQUEST = re.compile(r"(?i)(?:can|could|may|will|would) (?:i|we|you|u)\b")
_CORRECTION = re.compile(
    r"(?i)\b(?:actually|instead|rather|change\w*|switch|sorry|wrong|meant?|spel\w+|under"
    r"|make (?:it|that)|call me|(?:my|the) (?:\w+ )?name)\b"
)
_WANTS_FACTS = re.compile(
    r"(?i)\b(?:tell|describe|more|info\w*|details?|to know|explain|show|curious|like\W*$)"
)
_CLOSING = re.compile(
    r"(?i)bye|thank|n't|\b(?:thx|ty|ta|cheers|appreciate\w*|no|nope|nah|not|nothing|all|enough|done|set|later"
    r"|see (?:you|ya|u)|cya|ciao|night|day|care|leave|off|going|gotta|think|everything|help\w*|that'?s it)\b"
)
_AMOUNT = re.compile(r"\b\d\S*(?: [a-z]+\b)?")
_SAYS_NOTHING = frozenset(
    """a about accept allow allowed along am an and any anything are at be bring by can come could did do does
    dont for from get go got had happens has have he her here his how i if im in include included is it its
    many may me much must my need no not of offer ok okay on or our people please possible provide sell serve
    shall she should so some someone something somewhere take that the their them there they this to too up us
    use was we what whats when where which who will with would you your""".split()  # noqa: SIM905
).union(WEEKDAYS)
"""Of what a question is about: "can I bring my dog?" and "are dogs allowed?" are about dogs."""


def split_clauses(text: str) -> list[str]:
    """They keep their words and marks, so that joined by spaces they are the message again."""
    clauses: list[str] = []
    for clause in filter(None, map(str.strip, _BOUNDARY.split(text))):
        is_one = _QUESTION.match(without_link(clause).rstrip("?"))
        clauses += [clause] if is_one else _RUN_ON.split(clause, maxsplit=1)
    return clauses


def sentences_of(text: str) -> list[str]:
    return list(filter(None, _SENTENCE_END.split(text.strip())))


def within_sentence(before: str, after: str) -> tuple[str, str]:
    """Of the text on either side of some words, what belongs to their sentence."""
    return _SENTENCE_END.split(before)[-1], _SENTENCE_END.split(after)[0]


def without_landmarks(sentence: str) -> str:
    """Less what only places something else: "near the hotel", "the same day as my train"."""
    return _LANDMARK.sub("", sentence)


def without_link(clause: str) -> str:
    """Less an opening "and" or "by the way"."""
    return _OPENING.sub("", clause).rstrip(",;")


def asks(clause: str) -> bool:
    return bool(_QUESTION.match(without_link(clause)))


def is_request(clause: str) -> bool:
    """Whether a question may be a polite order: "could I cancel?"."""
    return bool(_REQUEST.match(without_link(clause)))


def asks_about(text: str, name: str) -> bool:
    """Whether the clause with a name wants facts. Where none spells it, any clause may."""
    clauses, words = split_clauses(text), set(topic_words(name)) or set(words_of(name))
    own = [clause for clause in clauses if words.intersection(words_of(clause))]
    return any(asks(clause) or _WANTS_FACTS.search(clause) for clause in own or clauses)


def first_asks_of_it(text: str) -> bool:
    """Whether a message asks about "it" before it asks for any other row."""
    first, *others = split_clauses(text) or [""]
    moves_on = re.search(r"(?i)\b(?:others?|another|else|next|any\w*|some\w+|\w{3,}er one)\b", first)
    return bool(others and not moves_on and re.search(r"(?i)\b(?:it|that|thats|this|they|he|she)\b", first))


def is_of_several(text: str) -> bool:
    return bool(
        re.search(r"(?i)\b(?:(?:does|do|is|are) (?:either|each|both)|they both|the two|of them)\b", text)
    )


def nights_in(text: str) -> tuple[str, str] | None:
    """The length of "for three nights" as typed, and its number."""
    found = re.search(r"(?i)\b(\d{1,2}|two|three|four|five|six|seven|eight|nine|ten) nights\b", text)
    return (found[0], found[1]) if found else None


def may_close(text: str) -> bool:
    """Whether a message has a word that people end a conversation with."""
    return bool(_CLOSING.search(text))


def may_correct(text: str) -> bool:
    """Whether a message has a word that people put a name right with."""
    return bool(_CORRECTION.search(text))


def topic_words(text: str) -> list[str]:
    """Those that say what a question is about. An amount, such as "6 people", does not."""
    return [word for word in words_of(_AMOUNT.sub(" ", text)) if word not in _SAYS_NOTHING]
