"""Words that settle how a mention is read: a bound's direction, a place in a list, the ends of a range."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from rejoinder.english.negations import CLAUSE_END, NEGATION
from rejoinder.english.quantities import MULTIPLES, UNITS, in_digits, read_number
from rejoinder.tasks.constraints import Operator
from rejoinder.tasks.values import InvalidValueError, words_of

PHONE = re.compile(
    r"(?i)(?<![\w:/])\(?\+?\d(?:[ ().-]{0,3}\d){6,14}(?:,? ?(?:x|ext\.?|extension) ?\d+)?(?![\w:/])"
)
PARTY = re.compile(
    r"(?i)\b(?:(?:me|myself) (?:and|&|plus) (?:my|our|a) (?:(?:two|three|four|\d|best|other|little) )?\w+"
    r"|(?:me|myself) (?:and|&|plus) (?:two|three|four|five|six|\d+) (?:\w+s|other \w+|more|children)"
    r"|my \w+ (?:and|&) (?:i|me|myself))\b"
)
_MORE = "more|greater|higher|later|bigger|larger|longer|heavier|taller|wider|dearer"
_LESS = "less|fewer|lower|earlier|smaller|shorter|lighter|narrower|cheaper"
_MOST = re.compile(
    r"(?i)(?:high|big|bigg|larg|long|heavi|tall|wid|dear|prici)(?:e|er|est)?|olde(?:r|st)"
    r"|most expensive|later|f[au]rthe(?:r|st)"
)
_LEAST = re.compile(
    r"(?i)(?:low|few|small|short|light|narrow|cheap|earli)(?:er|est)?|least expensive|younge(?:r|st)"
)
_EXTREME = re.compile(
    r"(?P<max>highest|(?:as )?high(?: as possible)?)|(?P<min>lowest|(?:as )?low(?: as possible)?)",
    re.IGNORECASE,
)
_BEFORE: dict[Operator, str] = {
    "at least": r"at least|atleast|(?:min|minimum)(?: of)?|>=|≥|no (?:less|fewer|earlier|lower) than",
    "at most": r"at most|(?:max|maximum)(?: of)?|up ?to|<=|≤|no (?:more|later|higher) than|within",
    "above": rf"(?:{_MORE}) th[ae]n|over|above|(?<!am )(?<!'m )(?<!im )(?<!re )after|>",
    "below": rf"(?:{_LESS}) th[ae]n|under|below|before|sub|<",
    "is": r"exactly|precisely",
}
_AFTER: dict[Operator, str] = {
    "at least": rf"(?:or|and) (?:{_MORE}|older|over|above|up|after)\b(?! (?:than |to )?\W?\d)"
    r"|onwards?|upwards?|\+(?! ?\d)|plus(?! \w)|minimum(?! \w)|at (?:the )?(?:least|earliest)(?! \w)",
    "is": r"exactly|precisely",
    "at most": rf"(?:or|and) (?:{_LESS}|younger|under|below|before)\b(?! (?:than )?\W?\d)"
    r"|(?:max|maximum|tops|at (?:the )?(?:most|latest))(?! (?:of )?\W?\d)",
}
_EXCLUSION = re.compile(
    r"(?:(?<!why )(?<!if )\bnot|(?:is|are)n'?t|(?:any|every)\w* but"
    r"|\bexcept|\bexcluding|(?:other|rather) than|instead of"
    r"|apart from|away from|\boutside(?: of)?|\bneither|\bnor|\bnothing|\bavoid|\bhates?|allergic to"
    r"|do(?:n'?t| not) (?:want|like)|can(?:'?t|not) (?:do|make|stand|eat))"
    r" (?:(?:in|on|at|by|from|for|near|up|an?|the|too|so|very|overly|any) )*$"
)
_QUESTION = re.compile(
    r"(?i)^\W*(?:(?:and|so|also|oh|ok|but)\W+)*(?:is|are|does|do|can|could|will|would|has|have|what|how|when|who|why|where)"
)
_PLACES = {"last": -1, "final": -1, "latter": -1, "bottom": -1, "top": 1, "former": 1, "middle": 2}
_CORRECTION = re.compile(r"(?i)\b(?:no|wait|actually|sorry|meant?|rather|instead|make (?:it|that)|scratch)\b")


class Cue(NamedTuple):
    operator: Operator
    is_certain: bool
    """Otherwise a word such as "not" may turn it round."""


def bound_cue(before: str, after: str, is_dated: bool = False) -> Cue | None:
    """The words on either side of an amount: "at least 3", "100 at most", "3 stars or more"."""
    before, after = (_of_amounts(side.lower()) if is_dated else side.lower() for side in (before, after))
    clause = CLAUSE_END.split(before)[-1]
    for operator, cue in _BEFORE.items():
        if found := re.search(rf"(?<![a-z])(?:{cue}) ?(?:an? |about |around |the )?[$£€]? ?$", clause):
            return Cue(operator, not NEGATION.search(clause[: found.start()]))
    for operator, cue in _AFTER.items():
        if re.match(rf" ?(?:[a-z]+ )??(?:{cue})", after):
            return Cue(operator, not NEGATION.search(clause))
    return None


def is_bound_turned(before: str) -> bool:
    """Whether these words end as "not before" and "not more than" do."""
    return bool(re.search(rf"(?i)\bnot (?:{_BEFORE['above']}|{_BEFORE['below']}) ?[$£€]?$", before))


def is_rough(before: str, said: str, after: str) -> bool:
    """Whether an amount is only roughly meant: "about 13", "13 inch ish", "40k or so"."""
    leads = re.search(
        r"(?i)(?:\b(?<!how )(?<!what )(?:about|around|roughly|approx\w*|circa) |~ ?)[$£€]?$", before
    )
    return bool(leads or re.match(r"(?i)\S+?(?: [a-z]+)??[ -]?(?:ish|or so|or thereabouts)\b", said + after))


def is_one_of_two(words: str, before: str) -> bool:
    """Whether a comparison points at a row in view: "the cheaper one", and not "a cheaper one"."""
    return bool(re.search(r"(?i)\bthe (?:(?:more|less) [a-z]+|[a-z]{3,}er)$", before + words))


def points_at(before: str, after: str) -> bool:
    """Whether the words between these pick out a row: "the medium one", "what about the small?"."""
    return bool(re.search(r"(?i)\bthe $", before) and re.match(r"(?i) one\b|\W*$", after))


def sets_against(before: str) -> bool:
    """Whether the name after these words is one side of a comparison."""
    return bool(re.search(r"(?i)\b(?:compared? (?:to|with)|versus|vs\.?|against|next to) (?:the )?$", before))


def speaks_of_one(text: str) -> bool:
    """As "which boards does he cover?" does, unlike "which boards do you cover?"."""
    return bool(re.search(r"(?i)\b(?:does|can|is|will) (?:he|she|it|(?:that|this) one)\b(?! possible)", text))


def names_a_limit(text: str) -> bool:
    return bool(re.search(r"(?i)\b(?:min|max)(?:imum)?\b", text))


def are_people(after: str) -> bool:
    """Whether the number before these words counts people."""
    kinds = "of us|people|adults|kids|children|lads|guys|girls|boys|mates|friends|colleagues"
    return bool(re.match(rf"(?i) (?:{kinds})\b", after))


def asks_for_a_list(text: str) -> bool:
    return bool(re.search(r"(?i)(?:^|[,.!] |\bjust )(?:list|show me) (?:them|em|all|both|what you)\b", text))


def asks_which_ones(text: str) -> bool:
    """Whether a question wants every row that fits: "which of them are vegan?"."""
    return bool(re.search(r"(?i)\bwhich (?:ones|of (?:them|those|these|your))\b", text))


def keeps_as_it_is(before: str, said: str) -> bool:
    return bool(re.search(r"(?i)\bsame (?:\w+ )?\w+$", before + said))


def asks_for_others(text: str) -> bool:
    return bool(re.search(r"(?i)\b(?:are there|have you|got|have) any other(?:s| ones)\W*$", text))


def is_free(words: str) -> bool:
    return "free" in words_of(words)


def is_of_all(text: str) -> bool:
    """Whether a ranking is of every match, and not of the rows in view."""
    return bool(
        re.search(r"(?i)\b(?:of (?:them )?all|overall|you(?:'?ve| have| got| do| sell| stock))\b", text)
    )


def is_runner_up(words: str, before: str) -> bool:
    return bool(re.search(r"(?i)\bnext (?:(?:most|least) [a-z]+|[a-z]{2,}st)$", before + words))


def is_strict(before: str) -> bool:
    """Whether a bound of either direction leaves its own amount out: "older than 2010"."""
    clause = CLAUSE_END.split(before.lower())[-1]
    return bool(re.search(r"er th[ae]n \W?$", clause)) and not NEGATION.search(clause)


def is_excluded(before: str) -> bool:
    """Whether the words just before a value rule it out: "not in the", "anything but"."""
    return bool(_EXCLUSION.search(before.lower().replace("\u2019", "'")))


def any_but(before: str) -> str:
    """The "area" of "any area but the", which may or may not be what the value after it is."""
    found = re.search(r"(?i)\bany ((?:\w+ ){1,2})but (?:(?:in|on|at|by|from|an?|the) )*$", before)
    return found[1] if found else ""


def is_waived(before: str) -> bool:
    """Whether the words just before a value say that it is not required."""
    return bool(re.search(r"(?i)(?:n['\u2019]?t|not) (?:have|need|got) to be (?:an? |in |the )*$", before))


def is_only_a_negation(words: str) -> bool:
    return bool(NEGATION.fullmatch(words.lower()))


def lists(between: str) -> bool:
    """Whether nothing but the words of a list stands between two values."""
    return len(words_of(between)) < 3 or bool(re.search(r"(?i)\b(?:or|and|nor)\b(?: \w+){0,3} ?$", between))


def joins(between: str) -> bool:
    """Whether two values are items of one list: "the harbour or the old town"."""
    return bool(re.fullmatch(r"(?i) ?(?:, ?)?(?:n?or|/) ?(?:(?:in|on|at|by|from|an?|the) )*", between))


def is_graded(words: str, before: str) -> bool:
    """Whether an adjective compares: "cheaper", "the most expensive"."""
    is_inflected = re.search(r"(?i)[a-z]{3}(?:er|est)$", words)
    return bool(is_inflected or re.search(r"(?i)\b(?:most|(?<!at )least|more|less) \w+$", before + words))


def is_superlative(words: str, before: str) -> bool:
    return bool(
        re.search(r"(?i)[a-z]{2}est\b", words) or re.search(r"(?i)\b(?:most|least) \w+$", before + words)
    )


def extreme_in(words: str) -> str:
    """ "max" or "min", for words that rank without saying by what: "highest", "as low as possible"."""
    found = _EXTREME.fullmatch(words)
    return str(found.lastgroup) if found else ""


def extreme_after(after: str) -> str:
    """The same for what is said of a column that has just been named: "whose price is lowest"."""
    found = re.match(rf"(?i) (?:is|to be|should be) (?:the )?(?:{_EXTREME.pattern})\b", after)
    return str(found.lastgroup) if found else ""


def qualifies_a_region(before: str, said: str, following: str) -> bool:
    """Whether a point of the compass belongs to the people or the cuisine that follows it."""
    is_a_point = re.fullmatch(r"(?i)(?:north|south|east|west)(?:ern)?", said)
    is_a_place = re.search(r"(?i)\b(?:the|in|area) $", before)
    return bool(is_a_point and not is_a_place and re.fullmatch(r"(?i)\w+(?:an|ese)", following))


def is_turned(before: str) -> bool:
    """Whether an adjective after these words may mean its opposite: "not very", "a bit too"."""
    clause = CLAUSE_END.split(before.lower())[-1]
    return bool(NEGATION.search(clause) or re.search(r"\b(?:least|less|too|bit|how)\b", clause))


def leans_high(words: str, before: str, is_dated: bool = False) -> bool | None:
    """Whether an adjective asks for the highest amount. None unless it leaves no doubt, as "light" does."""
    if is_turned(before):
        return None
    words = _of_amounts(words.lower()) if is_dated else words
    return True if _MOST.fullmatch(words) else False if _LEAST.fullmatch(words) else None


def _of_amounts(text: str) -> str:
    """Of dates and years, the older are the lower."""
    return re.sub(r"\b(?:new|young)(?=er|est|$)", "high", re.sub(r"\bold(?=er|est|$)", "low", text))


def is_range(between: str) -> bool:
    """Whether these words stand between the two ends of a range."""
    return bool(
        re.fullmatch(r"(?i) ?(?:to|till?|until|through|thru|and|[-\u2013]) ?(?:the |[$£€])?", between)
    )


def measure_of(words: Iterable[str]) -> str | None:
    """What the first unit among some words measures. Lone letters mean too many things."""
    names = (word.removesuffix("s") if len(word) > 2 else word for word in words)
    return next((UNITS[name][0] for name in names if name in UNITS and name not in ("m", "p", "pound")), None)


def is_question(text: str, at: int) -> bool:
    """Whether the sentence around a place in the text asks something."""
    start = max((found.end() for found in re.finditer(r"[.!?,]\s", text[:at])), default=0)
    return bool(_QUESTION.match(text[start:]) or re.match(r"[^.!]*\?", text[at:]))


def asks_degree(text: str) -> bool:
    """Whether the text ends as "how expensive" does."""
    return bool(re.search(r"(?i)\bhow (?!about)[a-z]+$", text))


def only_asks(text: str) -> bool:
    """Whether a message is one short question and no more, as "you sure?" is."""
    return bool(re.fullmatch(r"(?:[\w'\u2019]+ ){0,3}[\w'\u2019]+ ?\?+", text.strip()))


def offers_choice(text: str) -> bool:
    return bool(re.search(r"(?i)\b(?:or|either)\b|/", text))


def is_unit(word: str) -> bool:
    """Whether a word after a number changes what it amounts to."""
    return word in MULTIPLES or word in UNITS or word.removesuffix("s") in UNITS


def place_of(text: str) -> int | None:
    """In a list, from 1. The last is -1."""
    named = [_PLACES[word] for word in words_of(text) if word in _PLACES]
    number = re.search(r"\d{1,4}", in_digits(re.sub(r"(?i)(?<=\w) one$", "", text)))
    return named[0] if named and not number else int(number[0]) if number and not named else None


def whole_number(text: str, unit: str = "") -> int:
    """One, where none is said: "another night"."""
    said = re.sub(r"(?i)\b(?:more|extra|further|additional|less|fewer) ", "", text)
    said = re.sub(r"(?i)^half (?=h)", "half an ", re.sub(r"(?i)^another (?=hour|week|day)", "1 ", said))
    with suppress(InvalidValueError):
        return round(min(abs(float(read_number(said, unit))), 1e6))
    return 2 if "couple" in text.lower() else 1


def is_pronoun(before: str, said: str, after: str) -> bool:
    """As in "I meant one leaving from York", and not in "a table for one with a view"."""
    follows = (
        r"(?i) (?:(?!morning|evening)[a-z]{2,}ing|that|which|whose|with|without|called|named|headed|out of"
        r"|(?:for|on|this) (?:(?:the|this|next|coming) )*[a-z]+day)\b"
    )
    counts = re.search(
        r"(?i)\b(?:for|at|just|only|to|by|around|(?<!how )(?<!what )about|least|than|and|till?|until) $",
        before,
    )
    is_linked = re.match(r"(?i) \w+ (?:from|to|at|in|on|for|by|before|after)\b", after) or "ing" not in after
    return said.lower() == "one" and bool(re.match(follows, after) and is_linked and before) and not counts


def stands_for_a_row(before: str, said: str) -> bool:
    """As the last word does in "I meant one" and in "not that place"."""
    if said.lower() == "one":
        return bool(re.search(r"(?i)\b(?:meant|like|want|about|be|select|pick|choose) $", before))
    return bool(re.search(r"(?i)\b(?:that|this) place$", before + said))


def asks_for_another_row(text: str) -> bool:
    """As "also book a different one" does. "Book another one" is only one more booking."""
    return bool(re.search(r"(?i)\b(?:different|other|else|elsewhere|next)\b", text))


def says_its_kind(before: str) -> bool:
    """Whether a noun after these words is a kind: "one which is a", "of the type"."""
    return bool(
        re.search(r"(?i)\b(?:(?:which|that|should|must) (?:is|be) an?|type|kind)(?: is| of)? $", before)
    )


def reference_asked(text: str) -> re.Match[str] | None:
    """The words that ask for a booking's reference, as in "can I have the reference number?"."""
    return re.search(
        r"(?i)(?<=\bthe )(?:booking )?(?:reference|confirmation) (?:number|code)(?=[.?]|$)", text
    )


def is_size(words: str) -> bool:
    """Whether these words speak of all of a thing's dimensions, as "wide" and "tall" do not."""
    return bool(re.search(r"(?i)\b(?:big|larg|small|size|dimension|measure|tin[yi]|huge)", words))


def corrects(between: str) -> bool:
    """Whether the words between two values take the first back."""
    return bool(_CORRECTION.search(between))


def introduces(before: str) -> bool:
    """Whether these words may lead up to a name or a place: "my name is", "to the"."""
    cue = r"to|from|at|for|under|with|name|names|is|its|am|im|called|as|and"
    return bool(re.search(rf"(?:^|\b(?:{cue})(?: the| my| an?)?)$", " ".join(words_of(before))))


def is_own_name(before: str) -> bool:
    return bool(re.search(r"(?:my name is|my names|im|i am|this is)$", " ".join(words_of(before))))
