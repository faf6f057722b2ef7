"""Names, emails and phone numbers. Each is taken whole or asked for again, and never cut."""

import re
from contextlib import suppress

from rejoinder.english.quantities import in_digits, rewritten
from rejoinder.tasks.values import InvalidValueError, words_of

_SPOKEN_EMAIL = [
    (r"(?i)\s*[(\[]at[)\]]\s*|^([^@]*) at (?=[^@]*$)", r"\1@"),
    (r"(?i)\s*[(\[]dot[)\]]\s*| dot ", "."),
    (r"(?i) underscore ", "_"),
    (r"(?i) (?:dash|hyphen) ", "-"),
    (r"\s*@\s*", "@"),
    (r"(?i)(?<=\w)(?: \. ?|\. )(?=(?:com|org|net|edu|gov|co|ac|uk|au|nz|io)\b(?!['\u2019]))(?=[^@]*$)", "."),
    ("\u2019", "'"),
]
_EMAIL = re.compile(r"[^\s<>(),;:\"'][^\s<>(),;:\"]*@[^\s<>(),;:\"]*[^\s<>(),;:\".!?']")
_BEFORE_AN_EMAIL = re.compile(
    r"(?i)(?:^|[,:;(<\"']|(?:^|\s)-|\b(?:is|it'?s|that'?s|be|at|to|on|use|try|e?-?mail|address"
    r"|sure|yes|yeah|ok|okay|thanks|please|course|sorry)\W*)\s*$"
)

_TYPED_PHONE = [(r"[\u2010-\u2015\u2212]", "-"), (r"\s", " "), (r"(?i)\bo(?=\d)|(?<=\d)o(?![a-z])", "0")]
_SPOKEN_PHONE = [
    (r"\b(?:oh|o|nought|naught)\b", "0"),
    (r"\bplus ", "+"),
    (r"double (\d)", r"\1\1"),
    (r"(?:triple|treble) (\d)", r"\1\1\1"),
    (r"(?<=[\d+])[ ,]+(?=\d)", ""),
]
_PHONE = re.compile(r"(?i)(\(?\+? ?\d[\d ()./-]*\d)(?:,? ?\(?(?:x|ext?n?\.?|extension|#):? ?\d+\)?)?")

_INTRODUCTION = re.compile(
    r"(?i)^(?:(?:(?:hi|hello|hey|sure|yes|ok|okay)[,.!]|(?:(?:my|the|his|her) )?(?:\w+ )?name(?: is|'?s|:)"
    r"|it'?s|(?:it|this|that) (?:is|will be|would be)|i am|i'm|(?-i:im)|(?:you can )?call me|(?:put|book) it"
    r"|for|in(?= the name| my name)|under|(?:the|my) name(?: of|,)?|my (?:colleague|friend|boss|wife|husband"
    r"|partner|son|daughter|mother|father|mum|mom|dad|sister|brother),?) )+"
)
_SIGN_OFF = re.compile(r"(?i)(?:,? (?:thanks|thank you|please|here|speaking))*!*$|(?<=\w{3})\.$")
_NEVER_IN_A_NAME = frozenset({
    "dont", "doesnt", "cant", "wont", "not", "what", "why", "which", "who", "how", "is", "are", "was", "have",
    "has", "want", "need", "know", "your", "already", "told", "cancel", "booking", "sorry", "looking",
    "going", "trying", "having", "feeling",
})  # fmt: skip
_NO_NAME_ALONE = frozenset({
    "yes", "no", "ok", "okay", "nope", "yeah", "thanks", "thank", "you", "hello", "hi", "please", "help",
    "me", "mine", "my", "name", "the", "same",
})  # fmt: skip
_STATE = re.compile(
    r"(?i:i am|i'?m) (?:[a-z]{4,}(?:ing|ed)|an?|at|in|on|so|very|sick|ill|fine|good|ready|late)\b"
)
"""I am suffering, I'm interested."""


def read_email(text: str) -> str:
    """Spaces that cannot be meant are mended. A word that may belong to the address is asked about."""
    from email_validator import EmailNotValidError, validate_email

    said = rewritten(text, _SPOKEN_EMAIL)
    with suppress(EmailNotValidError):
        if (found := _EMAIL.search(said)) and said.count("@") == 1:
            validate_email(found[0], check_deliverability=False)
            if _BEFORE_AN_EMAIL.search(said[: found.start()]):
                return found[0]
            raise InvalidValueError("An email address has no spaces. Please type it again by itself.")
    raise InvalidValueError("That does not look like an email address.")


def read_phone(text: str) -> str:
    """As typed, or in digits if it was said in words. With a country code it must suit that country."""
    typed = rewritten(text, _TYPED_PHONE)
    spoken = rewritten(in_digits(typed), _SPOKEN_PHONE)
    found = list(_PHONE.finditer(max(typed, spoken, key=lambda said: len(re.findall(r"\d", said)))))
    if len(found) != 1 or not _is_possible(found[0][1]):
        raise InvalidValueError("That does not look like a phone number.")
    return found[0][0].strip()


def read_person(text: str) -> str:
    """A name in any script, without the words that introduce it. A sentence is no name."""
    said = text.strip().replace("\u2019", "'")
    name = _SIGN_OFF.sub("", _INTRODUCTION.sub("", said)).strip()
    words = set(words_of(name))
    is_sentence = len(name.split()) > 8 or words & _NEVER_IN_A_NAME or _STATE.match(said)
    if is_sentence or words <= _NO_NAME_ALONE or len(name) > 100 or re.search(r"[\d@<>{}=?!/\\]", name):
        raise InvalidValueError("That does not look like a name.")
    return name


def _is_possible(number: str) -> bool:
    import phonenumbers

    if not 6 <= len(re.findall(r"\d", number)) <= 15:
        return False
    if "+" not in number:
        return True
    try:
        reason = phonenumbers.is_possible_number_with_reason(phonenumbers.parse(number))
    except phonenumbers.NumberParseException:
        return False
    return reason == phonenumbers.ValidationResult.IS_POSSIBLE
