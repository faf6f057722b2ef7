"""What counts as a plain yes to a read-back. This grammar decides, and no model does.

A reply agrees only if all of it is assent, courtesy, or values of the read-back said again. So a wording
that is missing here costs the customer one more question, and can never cause a write.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Literal

from rejoinder.english.clauses import may_close
from rejoinder.tasks.values import parse_time

Action = Literal["book", "amend", "cancel"]
_Kind = Literal["assent", "approval", "ok", "thanks", "courtesy"]

_MOST_WORDS = 40
_LONGEST_PHRASE = 9
_YES = (
    r"y+e+s+|y+e+a+h*|ye[ph]*|yu+p+|yah?|y|aye|yessir|yesplease|affirmative|absolutely|definitely|certainly"
    r"|of course|sure(?: thing)?|for sure|by all means|(?:hell|heck) (?:yes|yeah?)|you bet|agreed|i agree"
    r"|correct|exactly|(?:i )?confirm(?: (?:it|that|this))?|confirmed|(?:i )?approved?|please do|thumbsup"
    r"|(?:you (?:can|may) )?(?:go (?:right )?ahead|proceed)(?: with (?:it|that))?|go for it|make it so"
    r"|(?:lets |just )?do (?:it|that|so|this)|get it done|go on then|lets go for it"
    r"|thats (?:the one|what i want(?:ed)?)"
    r"|(?:thats|its|(?:that|it|this|everything|all(?: of that)?) is|all of thats|all) (?:all |exactly )?"
    r"(?:correct|right|confirmed)"
)
_THING = r"(?:the|that|this|my) (?:one|booking|reservation|appointment|table|room|flight|ride|hotel)"
_OBJECT = rf"(?: (?:it|that|this|them|both|{_THING}))?"
_WANTING = r"(?:(?:lets|just|you can|you may|i want to|id like to|i would like to|i want you to) )?"
_BOOK = rf"{_WANTING}(?:(?:book|reserve|confirm|send|submit){_OBJECT}|make the (?:booking|reservation))"
_ORDERS: dict[Action, str] = {
    "book": rf"{_BOOK}|book (?:me|us|it)(?: in)?|lock it in|(?:ill|well) take it|sign me up|deal",
    "amend": rf"{_BOOK}|{_WANTING}(?:(?:move|update|switch|swap|replace) it|make the change)|lock it in",
    "cancel": rf"{_WANTING}(?:cancel|delete|remove|scrap){_OBJECT}|call it off",
}
"""Asking for the very thing that was read back."""
_GOOD = (
    r"(?:(?:very|really|absolutely|so|all) )?"
    r"(?:perfect|great|good|excellent|wonderful|fantastic|awesome|amazing|brilliant|lovely|ideal|spot on)"
)
_IT = r"(?:that|it|this|everything|(?:that|it) all|all)"
_FOR_ME = r"(?: (?:for|with|to|by) (?:me|us))?"
_APPROVAL = (
    rf"perfect|spot on|(?:{_IT} )?(?:sounds|looks|seems) (?:{_GOOD}|right|correct|fine|nice){_FOR_ME}"
    rf"|(?:i think )?(?:thats|thatd be|thatll be|{_IT} (?:is|would be|will be)) {_GOOD}{_FOR_ME}"
    rf"|(?:{_IT} )?(?:works|(?:will|would|should) work|suits (?:me|us))"
    rf"(?: (?:well|fine|perfectly|great))?{_FOR_ME}"
    r"|(?:that (?:is|would be|will be)|thats) fine (?:for|with|by) (?:me|us)|that (?:would|will) be fine"
    r"|(?:id|i would) (?:like|love) that"
)
"""Enough for a booking. Of a cancellation it may praise the booking, so there it is only an ok."""
_OK = rf"o+k+(?:ay|ey)?|k|alright|all right|(?!all ){_GOOD}|(?:thats|that is) fine|please|pls|plz"
"""A yes when it stands alone, but with thanks it may be a polite way out."""
_THANKS = (
    r"(?:many )?(?:thanks|thank you|thankyou|thx|ty|ta|cheers)"
    r"(?: (?:so|very) much| a (?:lot|million|bunch)| again)?"
    r"(?: for (?:all )?(?:your|the) help)?"
    r"|(?:i |much )?appreciated?(?: (?:it|that))?"
)
_VERY = r"(?:(?:so|really|very|super|pretty) )?"
_OCCASION = r"(?:it|this|that|(?:the|this|my|our) (?:date|trip|party|wedding|dinner|visit|stay|evening))"
_JOY = (
    rf"(?:im|i am|were|we are) {_VERY}(?:excited|pumped|glad|happy|thrilled)(?: (?:for|about) {_OCCASION})?"
    rf"|(?:i |we )?(?:cant|cannot) wait(?: for {_OCCASION}| to (?:go|get there))?|fingers crossed"
    rf"|(?:im |i am )?looking forward to {_OCCASION}|(?:youre|you are) (?:the best|a star|{_GOOD})"
    r"|yay|phew|wow|omg|finally|thank (?:goodness|god)|smile|that was (?:easy|quick|fast)"
)
"""Courtesy beside a booking. Beside a cancellation it casts doubt."""
_COURTESY = (
    r"and|o+h|ah|then|now|right now|right away|already|indeed|sir|maam|mate|dear|love|pal|buddy"
    r"|for (?:me|us)|kindly|cool|fine"
    r"|nice|it is|do|i do|i would|(?:im|i am) sure|thats it|that is it|all set|no problem|you got it"
    rf"|(?:thats|its|it is|that is|that sounds) (?:{_GOOD}|fine|ok|okay|alright){_FOR_ME}"
    r"|(?:thats|that is) (?:exactly |just )?what i (?:want|need)(?:ed)?|(?:thats|sounds like) a good idea"
    r"|(?:all (?:of )?)?(?:the|those) details are (?:correct|right)|i said (?:that|it|yes|so)(?: before)?"
)
"""These agree to nothing by themselves."""
_SIGNS = {"👍": "thumbsup", "✅": "thumbsup", "✔": "thumbsup", "🙏": "thanks", "😊": "smile", "😀": "smile"}
_SIGNS |= {":)": "smile", ":-)": "smile", "❤": "smile", "🎉": "smile"}
_IGNORED = re.compile("['\u2019\ufe0f\U0001f3fb-\U0001f3ff]")
"""Apostrophes, and the colours of emoji."""
_DOUBT = re.compile(r"[^\w\s.,!;:&@+/-]|\.\.(?! ?yes)|^oh\b(?!\W*yes)|\b(yeah|sure|ok|okay)\W+\1\b")
"""A question mark or another sign, a trailing off, "oh great", and "yeah, yeah"."""
_BEFORE_A_VALUE = r"(?:(?:at|on|for|in) )?(?:the )?"


def is_plain_yes(text: str, values: Iterable[str] = (), action: Action = "book") -> bool:
    """`values` are those of the read-back, a number with its unit."""
    said = _normalised(text)
    words = _words(said)
    if _DOUBT.search(said) or len(words) > _MOST_WORDS:
        return False
    forms = "|".join(re.escape(" ".join(_words(form))) for value in values for form in _forms(value))
    repeated = re.compile(f"{_BEFORE_A_VALUE}(?:{forms})" if forms else "(?!)")
    return any(_agrees(kinds, action) for kinds in _parses(words, action, repeated))


def is_bare_yes(text: str) -> bool:
    """A plain yes that neither orders a booking nor closes, and so answers any yes-or-no question."""
    return is_plain_yes(text) and not re.search(r"(?i)book|reserv|order", text) and not may_close(text)


def leans_to_yes(text: str, action: Action = "book") -> bool:
    """Whether a reply opens or closes with assent, whatever else it holds."""
    clauses = [" ".join(words) for part in re.split(r"[.,!;]", _normalised(text)) if (words := _words(part))]
    assent = _phrases(action)["assent"]
    return any(assent.fullmatch(clause) for clause in clauses[:1] + clauses[-1:])


def _agrees(kinds: frozenset[_Kind], action: Action) -> bool:
    if "assent" in kinds or ("approval" in kinds and action != "cancel"):
        return True
    return bool(kinds) and kinds <= {"ok", "approval"}


def _parses(words: list[str], action: Action, repeated: re.Pattern[str]) -> set[frozenset[_Kind]]:
    """For each way of cutting all the words into known phrases, the kinds of those phrases."""
    patterns: list[tuple[_Kind, re.Pattern[str]]] = [*_phrases(action).items(), ("courtesy", repeated)]
    reached: list[set[frozenset[_Kind]]] = [{frozenset()}, *(set() for _ in words)]
    for start in range(len(words)):
        for end in range(start + 1, min(start + _LONGEST_PHRASE, len(words)) + 1):
            phrase = " ".join(words[start:end])
            for kind, pattern in patterns:
                if reached[start] and pattern.fullmatch(phrase):
                    reached[end] |= {kinds | {kind} for kinds in reached[start]}
    return reached[-1]


@cache
def _phrases(action: Action) -> dict[_Kind, re.Pattern[str]]:
    return {
        "assent": re.compile(f"{_YES}|{_ORDERS[action]}"),
        "approval": re.compile(_APPROVAL),
        "ok": re.compile(_OK),
        "thanks": re.compile(_THANKS),
        "courtesy": re.compile(_COURTESY if action == "cancel" else f"{_COURTESY}|{_JOY}"),
    }


def _forms(value: str) -> Iterator[str]:
    """A value as it was read back, and a time also by the twelve-hour clock."""
    said = _normalised(value)
    if _words(said):
        yield said.removeprefix("the ")
    if ":" in said and (minutes := parse_time(said)) is not None:
        hour, half = minutes // 60 % 12 or 12, "pm" if 720 <= minutes < 1440 else "am"
        clocks = [f"{hour}:{minutes % 60:02}"] if minutes % 60 else [f"{hour}:00", str(hour)]
        yield from (f"{clock}{space}{half}" for clock in clocks for space in ("", " "))


def _normalised(text: str) -> str:
    said = _IGNORED.sub("", unicodedata.normalize("NFKC", text).casefold()).strip()
    for sign, word in _SIGNS.items():
        said = said.replace(sign, f" {word} ")
    return said


def _words(said: str) -> list[str]:
    return re.findall(r"[-+]?\d[\w:.]*\w|[-+]\d|\w+|[/@&+]", said)
