"""Which tables and columns look private, by their names. A drafted task leaves those for its owner to add."""

from collections.abc import Collection

from rejoinder.tasks.values import loose, spaced, words_of


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PEOPLE = _set(
    "customer client guest patient member subscriber user tenant landlord owner employee staff manager "
    "supplier vendor buyer seller donor student parent volunteer attendee applicant lead kunde kunden cliente"
)
_LISTS = _set("contact mailing payroll personnel hr crm kontakte")
_LIST_WORDS = _set("list data detail info record export db database table sheet book our all my new old")
_CLOSED = _set("internal private confidential secret admin intern")
_CONTACTS = _set("phone telephone tel telefon mobile cell email mail address street postcode zip whatsapp")
_NOTES = _set("note comment remark memo notizen")
_SECRETS = _set("password passcode passport ssn iban dob birthdate birthday markup confidential")
_SECRET_NAMES = _set(
    "pin dateofbirth cardnumber creditcard sortcode bankaccount nextofkin emergencycontact keysafe doorcode "
    "alarmcode keycode costprice purchaseprice buyprice suppliercost margin profit profitmargin"
)
_PERSONS = _set("lastname surname dob dateofbirth guest guestname attendee employee donor student applicant")
"""Columns that show a row to be about a private person."""
_PAY = _set("salary wage pay")


def is_private_table(name: str, columns: Collection[str]) -> bool:
    """A list of people or of private matters: Customers, Staff contacts or Internal, but not Guest rooms."""
    words = _words(name) - _LIST_WORDS
    if words and words <= _PEOPLE | _LISTS | _CLOSED | _NOTES | _CONTACTS:
        return True
    keys = set(map(loose, columns))
    names_people = bool(keys & _PERSONS or words & {"booking", "reservation", "appointment"})
    has_contacts = any(_words(slot) & _CONTACTS for slot in columns)
    return bool(words & {"confidential", "payroll"}) or (names_people and has_contacts)


def is_private_column(slot: str, of_people: bool = False) -> bool:
    """Internal notes or an owner's mobile, but not private parking or a shop's phone.

    In a table `of_people`, every contact is private.
    """
    words = _words(slot)
    if words & _SECRETS or loose(slot) in _SECRET_NAMES or (of_people and words & (_CONTACTS | _PAY)):
        return True
    return not words & {"service", "support"} and _is_personal(words)


def _is_personal(words: set[str]) -> bool:
    """Notes, or contacts that are not the business's own."""
    if words in ({"internal"}, {"home", "phone"}) or (words and words <= _NOTES):
        return True
    if words & _CLOSED and words & {"use", "info", "cost", "ref"}:
        return True
    return bool(words & (_PEOPLE | _CLOSED | {"personal"}) and words & (_CONTACTS | _NOTES | {"contact"}))


def _words(name: str) -> set[str]:
    """In the singular, and without numbers."""
    words = (word for word in words_of(spaced(name)) if not word.isdigit())
    return {word if word.endswith("ss") else word.removesuffix("s") for word in words}
