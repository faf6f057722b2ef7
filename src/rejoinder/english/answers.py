"""Short answers whose words leave no doubt, to questions on which nothing is written."""

import re

from rejoinder.tasks.values import words_of

_FIRST_NO = r"(?i)\W*(?:no+|nope|nah)"
_NO = re.compile(
    rf"{_FIRST_NO}(?:\W*$|\s*[,.!;-]| (?:i|im|i'm|we|he|she|it|its|it's|my|one|not|just|the|a)\b)"
    r"|\W*(?:that(?:'?s| is) (?:wrong|not (?:right|it))|wrong|not quite)(?:\W*$|[,.!;])"
    r"|\W*(?:that|it)?(?:'?s not| is(?:n'?t| not)|not) (?:essential|needed|necessary|important|necessarily)\b"
)
_MEANT = re.compile(r"(?i)\W*(?:(?:no+|nope|sorry)\W+)*(?:i meant?|i(?:'?m| am| was) asking)\b\W*(.+)")
_NAMED = re.compile(rf"{_FIRST_NO}\W+(?:(?:for|in|on|at|with|an?|the|my) )+(\w[\w ]*)\W*")
_PRAISE = (
    r"(?:ok|okay|yes|yeah|yep|fine|right|good|great|perfect|lovely|brill\w*|cool|nice|sound|go on|then) "
)
_TAKING = (
    r"(?:(?:ill|well|lets|i will|we will|think ill) )?"
    r"(?:go (?:with|for)|take|have) (?:it|that|that one|this one)"
    r"|(?:thatll|that will|that should) do(?: nicely| me| us)?|that one|thats the one|lets do (?:it|that)"
)
_ACCEPTS = re.compile(rf"(?:{_PRAISE})*(?:{_TAKING})(?: then| please| thanks| thank you| ta| cheers)*")
_PUTS_OFF = re.compile(
    r"\bnot (?:ready to book|booking)\b|\b(?:ill|well|will|let me|need to) (?:have a think|think about it)\b"
    r"|\b(?:ill|well|will) leave it(?: there| for now| then| thanks|$)"
    r"|\bjust (?:looking|browsing)(?: thanks|$)"
)
_SHRUG = re.compile(
    r"(?:i (?:have )?)?(?:(?:really )?dont (?:know|mind|care)|dunno|no idea|(?:im )?not sure|up to you"
    r"|no pref(?:erence)?|(?:im |i am )?(?:easy|flexible|not (?:fussed|fussy|bothered|picky))(?: on that)?"
    r"|(?:it )?doesnt matter|(?:anything|any|either|whatever)(?: will do| is fine)?)"
)
_OF_A_BOOKING = re.compile(r"(?i)cancel|book|reserv|appointment|order|resched|\bmove\b")


def opens_with_no(text: str) -> bool:
    """As "no, one with a bus stop" does, and "no dogs" does not."""
    return bool(_NO.match(text))


def named_instead(text: str) -> str:
    """The "neck" of "no, for my neck"."""
    found = _NAMED.fullmatch(text)
    return found[1] if found else ""


def meant_instead(text: str) -> str:
    """What follows "no, I mean", if a message begins so."""
    found = _MEANT.match(text)
    return found[1].strip(" .?!") if found else ""


def accepts_a_row(text: str) -> bool:
    """Whether all that a message does is take the row in view: "ok, that'll do"."""
    return "?" not in text and bool(_ACCEPTS.fullmatch(" ".join(words_of(text))))


def puts_off(text: str) -> bool:
    """As "not booking yet" and "I'll think about it" do."""
    return bool(_PUTS_OFF.search(" ".join(words_of(text))))


def shrugs(text: str) -> bool:
    """Whether all that a message does is leave a question open: "don't know", "anything will do"."""
    return bool(_SHRUG.fullmatch(" ".join(words_of(text))))


def asks_to_confirm(text: str) -> bool:
    return bool(re.search(r"(?i)\bconfirm (?:it|that|(?:the|my|our) (?:booking|reservation))\b", text))


def speaks_of_a_booking(text: str) -> bool:
    return bool(_OF_A_BOOKING.search(text))
