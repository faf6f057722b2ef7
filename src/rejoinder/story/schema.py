"""The tables of a case's file, and the mistakes that each can hold. docs/cases.md explains every key."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from rejoinder.errors import RejoinderError, unknown
from rejoinder.story.faces import Picture, read_picture
from rejoinder.story.fear import BANDS, TERROR, threshold_of

OPTIONAL_ACTS = ("confirm", "pacify", "press", "show")


class Span(NamedTuple):
    """Whole numbers from `low` to `high`. Each dialogue draws one."""

    low: int
    high: int


@dataclass
class Glossary:
    """What a case names. A first reading fills it, so that the second can check each use of a name."""

    names: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    complete: bool = False
    asked: set[tuple[str, str]] = field(default_factory=set)
    folder: Path = Path()
    """Where its pictures are."""

    def require(self, kind: str, name: str) -> str:
        if self.complete and name not in self.names[kind]:
            raise ValueError(unknown(kind, name, self.names[kind]))
        return name


_Reading: TypeAlias = "ValidationInfo[Glossary]"


def _defines(kind: str) -> AfterValidator:
    def define(name: str, info: _Reading) -> str:
        if not info.context.complete:
            info.context.names[kind][name] += 1
        return name

    return AfterValidator(define)


def _refers_to(kind: str) -> AfterValidator:
    return AfterValidator(lambda name, info: info.context.require(kind, name))


def _identifier(name: str, info: _Reading) -> str:
    if not info.context.complete:
        info.context.names["clue"].update([name, f"{name}.lie"])
    elif info.context.names["clue"][name] > 1:
        raise ValueError(f"{name!r} also names another fact or a clue. Rename one.")
    return name


def _showable(proof: Any, info: _Reading) -> Any:
    if proof and info.context.complete and "show" not in info.context.names["act"]:
        raise ValueError('it can never be shown. Add "show" to acts under [rules].')
    return proof


def _exhibit(name: str, info: _Reading) -> str:
    """A key of [evidence]; or, in a case without that table, the words for a thing held from the start."""
    return info.context.require("evidence", name) if info.context.names["evidence"] else name


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _by_mood(value: Any) -> Any:
    return value if isinstance(value, dict) else {BANDS[0]: value}


def _mood_for(band: int, moods: Container[str]) -> Any:
    """What is given for a mood serves until the next mood that has its own."""
    return next(mood for mood in (*BANDS[band::-1], *BANDS) if mood in moods)


def _paragraphs(text: str) -> str:
    return "\n".join(map(_plain, re.split(r"\n\s*\n", text.strip())))


def _plain(text: str) -> str:
    text = " ".join(text.split())
    if not text:
        raise ValueError("is empty. Write some text.")
    if any(unicodedata.category(letter) == "Cc" for letter in text):
        raise ValueError("holds a control character. Remove it.")
    return text


def _hundredths(value: Any) -> int:
    if type(value) not in (int, float) or not 0 <= value <= 1 or abs(value - round(value, 2)) > 1e-9:
        raise ValueError(f"{value!r} is not a number from 0 to 1 with at most two decimals, such as 0.06.")
    return round(value * TERROR)


def _count(value: Any) -> int:
    if type(value) is not int or not 0 <= value <= 100_000:
        raise ValueError(f"{value!r} is not a whole number from 0 to 100,000.")
    return value


def _span_of(read: Any) -> BeforeValidator:
    def span(value: Any) -> Span:
        ends = [read(end) for end in (value if isinstance(value, list) else [value, value])]
        if len(ends) != 2 or ends[0] > ends[1]:
            raise ValueError("write one number, or a range as [low, high].")
        return Span(*ends)

    return BeforeValidator(span)


Text = Annotated[str, Field(max_length=5000), AfterValidator(_plain)]
Prose = Annotated[str, Field(max_length=5000), AfterValidator(_paragraphs)]
"""Paragraphs, one a line."""
OneOrMore = BeforeValidator(_listed)
Clues = Annotated[tuple[Annotated[str, _refers_to("clue")], ...], OneOrMore]
NewClues = Annotated[tuple[Annotated[Text, _defines("clue")], ...], OneOrMore]
Mood = Literal["normal", "worried", "afraid", "scared", "terrified"]
Variety = Annotated[
    dict[
        Mood,
        Annotated[tuple[Text, ...], Field(min_length=1), OneOrMore],
    ],
    Field(min_length=1),
    BeforeValidator(_by_mood),
]
Face = Annotated[Picture, PlainValidator(lambda file, info: read_picture(file, info.context.folder))]
Secrecy = Literal[False, True, "proof"]
Fear = Annotated[int, BeforeValidator(_hundredths)]
FearSpan = Annotated[Span, _span_of(_hundredths)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class Personality(_Table):
    """The fear at which a suspect lies: stated, or at the peak of the hazard with this `rho`."""

    rho: float | None = Field(None, ge=1.17, le=100)
    threshold: FearSpan | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.rho is None) == (self.threshold is None):
            raise ValueError("give either threshold (such as 0.45) or rho (such as 2.5).")
        if self.limit.low == 0:
            raise ValueError("at a threshold of 0 nobody ever tells the truth. Raise it.")
        return self

    @property
    def limit(self) -> Span:
        return self.threshold or Span(*[threshold_of(self.rho or 1)] * 2)


PERSONALITIES = {
    name: Personality.model_validate(table)
    for name, table in {
        "bold": {"rho": 2.232},
        "cowardly": {"rho": 2.993},
        "unknown": {"threshold": [0.3, 0.7]},
    }.items()
}


def _plainly(*lines: str) -> Any:
    return Field(default={BANDS[0]: lines})


class Lines(_Table):
    """What is said apart from questions and answers. Each has lines to take in turn, from a mood upward."""

    pacify: Variety = _plainly(
        "Take your time. Nobody is accusing you.",
        "There is no hurry.",
        "I know that this is hard.",
        "You are being a great help.",
        "Let us stop for a moment.",
    )
    calmed: Variety = _plainly(
        "Thank you.", "That is kind.", "I am a little better now.", "Give me a moment.", "Very well. Go on."
    )
    press: Variety = _plainly(
        "You are keeping something back. Out with it.", "That is not the whole of it.", "I can wait."
    )
    holds: Variety = _plainly("I have nothing to add.", "I have told you all I know.", "Think what you like.")
    cracks: Variety = _plainly("Stop! I have not been honest with you.", "Enough. You shall have the truth.")
    insists: Variety = _plainly("I can only say it again.", "That changes nothing.")
    caught: Variety = _plainly("That is not true, and we both know it.", "No. I know better than that.")
    disputed: Variety = _plainly("That is not what I was told before.", "I have heard otherwise.")
    close: Variety = _plainly("That will be all.")
    accuse: Variety = _plainly("It was you.")
    denies: Variety = _plainly("You are making a terrible mistake.")


class Suspect(_Table):
    name: Text
    about: Text | None = None
    personality: Annotated[str, _refers_to("personality")] = "bold"
    fear: FearSpan = Span(0, 0)
    cover: float = Field(0, ge=0, le=1)
    """The chance that she has a cover story: she then lies about everything until she is caught."""
    cover_after: Annotated[Span, _span_of(_count)] = Span(0, 0)
    """How many times she is ASKed before that story begins."""
    lines: Lines = Lines()
    faces: Annotated[dict[Mood, Face], BeforeValidator(_by_mood)] = {}

    @property
    def face_addresses(self) -> dict[str, str]:
        if not self.faces:
            return {}
        return {mood: self.faces[_mood_for(band, self.faces)].address for band, mood in enumerate(BANDS)}

    @model_validator(mode="after")
    def _has_cover(self) -> Self:
        if self.cover_after.high and not self.cover:
            raise ValueError("cover_after needs a cover story. Add its chance, such as cover = 0.5.")
        return self


class _Answers(_Table):
    clue: NewClues = ()
    """Further names for hearing the truth that is written here."""

    @model_validator(mode="before")
    @classmethod
    def _yes_or_no(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(truth := given.get("truth"), bool):
            given = {"lie": not truth} | given
            words = {name: "Yes." if given[name] else "No." for name in ("truth", "lie")}
            return given | {name: word for name, word in words.items() if isinstance(given[name], bool)}
        return given


class FactVariant(_Answers):
    """What is different about a fact when one of these did it."""

    culprit: Annotated[tuple[Annotated[str, _refers_to("culprit")], ...], OneOrMore]
    truth: Text | None = None
    lie: Text | None = None
    secret: Secrecy | None = None


class Fact(_Answers):
    id: Annotated[Text, AfterValidator(_identifier)] | None = None
    question: Text
    also: Annotated[tuple[Text, ...], OneOrMore] = ()
    """Other ways in which a player might type the question."""
    truth: Text
    lie: Text
    topics: Annotated[tuple[Annotated[str, _refers_to("topic")], ...], OneOrMore] = ()
    known: bool = False
    key: bool = False
    who: Annotated[tuple[Annotated[str, _refers_to("suspect")], ...], OneOrMore] = ()
    """The suspects who can answer; if empty, all."""
    after: Clues = ()
    secret: Secrecy = False
    """She lies until proof is shown or she cracks. With "proof", she never cracks."""
    evidence: Annotated[Text, AfterValidator(_exhibit), AfterValidator(_showable)] | None = None
    contradiction: Annotated[Clues, AfterValidator(_showable)] = ()
    """What others said that can be put to her, once she has told the lie."""
    put: Text | None = None
    """The detective's words with the evidence or the contradiction, in place of the question."""
    variants: tuple[FactVariant, ...] = ()

    def given(self, culprit: str | None) -> Self:
        """The fact as it is when `culprit` did it."""
        fact = self
        for variant in (variant for variant in self.variants if culprit in variant.culprit):
            changes = variant.model_dump(exclude={"culprit"}, exclude_none=True)
            if not (variant.truth or variant.clue):
                del changes["clue"]
            fact = fact.model_copy(update=changes)
        return fact

    @model_validator(mode="after")
    def _makes_sense(self, info: _Reading) -> Self:
        versions = [self, *(self.given(key) for variant in self.variants for key in variant.culprit)]
        asks = {(key, self.question) for key in self.who or info.context.names["suspect"]}
        mistakes = {
            "the lie is the same as the truth. Change one.": any(one.truth == one.lie for one in versions),
            "a known fact needs no evidence or contradiction, and is no secret. Remove known.": self.known
            and (self.evidence or self.contradiction or any(one.secret for one in versions)),
            "it has both evidence and a contradiction. Keep one.": self.evidence and self.contradiction,
            "put is said with evidence or a contradiction. Add one.": self.put
            and not (self.evidence or self.contradiction),
            "an earlier fact asks the same suspect the same. Reword or remove one.": asks
            & info.context.asked,
        }
        info.context.asked |= asks
        if any(mistakes.values()):
            raise ValueError("\n".join(mistake for mistake, made in mistakes.items() if made))
        return self


class Exhibit(_Table):
    """A piece of evidence, which comes to hand once the clues in `after` are heard."""

    name: Text
    after: Clues = ()
    found: Text | None = None

    @property
    def narration(self) -> str:
        return self.found or f"You now have {self.name}."


class Aside(_Table):
    """Something that a player may type, and that the narrator answers at the cost of no step."""

    wordings: Annotated[tuple[Text, ...], Field(min_length=1), OneOrMore]
    reply: Text


class Culprit(_Table):
    """One who may have done it: what proves it, and the three ways in which the story then ends."""

    proof: Annotated[Clues, Field(min_length=1)]
    solved: Prose = "The proof is complete, and the case is closed."
    unproven: Prose = "You have named the culprit, but you cannot prove it. The case is dropped."
    escaped: Prose = "Nobody ever answers for it."


def _with_asking(acts: tuple[str, ...]) -> tuple[str, ...]:
    if "ask" not in acts:
        raise ValueError('a detective must be able to ask. Add "ask".')
    return acts


class CaseRules(_Table):
    acts: Annotated[
        tuple[Annotated[Literal["ask", "confirm", "pacify", "press", "show"], _defines("act")], ...],
        AfterValidator(_with_asking),
    ] = ("ask", "confirm", "pacify")
    lying: Literal["threshold", "chance"] = "threshold"
    pacify: Fear = Field(default=6, gt=0)
    press: Fear = 12
    show: Fear = 6
    max_steps: int | None = Field(default=None, ge=1, le=50_000)


class PaperRewards(_Table):
    ask: float = -500
    confirm: float = -500
    catch: float = 1000
    pacify: float = -250
    key: float = 200
    fear: float = -2000
    largest_effect: Fear = TERROR
    """The most that one question adds to fear."""


class Rewards(_Table):
    """What a wrong answer costs the default detective, counted in steps."""

    wrong: float = Field(default=12, gt=0, le=1000)
    wrong_key: float = Field(default=24, gt=0, le=1000)
    unsolved: float = Field(default=40, gt=0, le=10_000)
    """In a mystery this alone counts: the cost of ending without a right and proven accusation."""
    paper: PaperRewards = PaperRewards()


class Case(_Table):
    title: Text
    opening: Prose | None = None
    detective: Text = "Detective"
    rules: CaseRules = CaseRules()
    rewards: Rewards = Rewards()
    lines: Lines = Lines()
    topics: dict[Annotated[str, _defines("topic")], FearSpan] = Field({}, max_length=500)
    personalities: dict[Annotated[str, _defines("personality")], Personality] = {}
    suspects: dict[Annotated[str, _defines("suspect")], Suspect] = Field(min_length=1, max_length=20)
    evidence: dict[Annotated[str, _defines("evidence")], Exhibit] = Field({}, max_length=500)
    culprits: dict[Annotated[str, _defines("culprit"), _refers_to("suspect")], Culprit] = {}
    facts: tuple[Fact, ...] = Field(max_length=10_000)
    asides: tuple[Aside, ...] = Field((), max_length=500)

    @model_validator(mode="after")
    def _can_be_played(self) -> Self:
        questions = len(self.unknown_facts)
        if not questions:
            raise ValueError("facts: there is nothing to ask. Add a fact without known = true.")
        if not self.culprits and (self.rules.max_steps or math.inf) <= questions:
            raise ValueError(f"rules.max_steps: too few to ask {questions} questions and close. Raise it.")
        return self

    @property
    def solutions(self) -> list[str | None]:
        """Who may have done it. A case that is no mystery has one solution, with no culprit."""
        return [*self.culprits] or [None]

    @cached_property
    def exhibits(self) -> dict[str, Exhibit]:
        return self.evidence or {f.evidence: Exhibit(name=f.evidence) for f in self.facts if f.evidence}

    @property
    def cast(self) -> list[Suspect]:
        return list(self.suspects.values())

    @property
    def thresholds(self) -> list[Span]:
        return [(PERSONALITIES | self.personalities)[suspect.personality].limit for suspect in self.cast]

    @property
    def unknown_facts(self) -> list[Fact]:
        return [fact for fact in self.facts if not fact.known]

    @property
    def max_steps(self) -> int:
        """Where the interrogation is cut off: by default, time to ask all three times over, and to calm."""
        fear = sum(map(self.worst_effect, self.unknown_facts))
        needed = len(self.unknown_facts) + math.ceil(fear / self.rules.pacify)
        return self.rules.max_steps or min(3 * needed + 10 * len(self.suspects), 50_000)

    @property
    def is_certain(self) -> bool:
        """Whether the same moves always meet the same replies."""
        spans = [*self.topics.values(), *self.thresholds, *(suspect.fear for suspect in self.cast)]
        spans += [suspect.cover_after for suspect in self.cast if suspect.cover]
        covers_fixed = all(suspect.cover in (0, 1) for suspect in self.cast)
        no_draws = covers_fixed and len(self.solutions) == 1 and all(low == high for low, high in spans)
        return self.rules.lying == "threshold" and no_draws

    def showing(self, fact: Fact) -> str:
        """The detective's words when she puts the fact with its evidence or its contradiction."""
        if fact.evidence:
            return f"(shows {self.exhibits[fact.evidence].name}) {fact.put or fact.question}"
        return fact.put or f"That does not fit with what I have been told. {fact.question}"

    def lines_for(self, kind: str, suspect: int, band: int) -> tuple[str, tuple[str, ...]]:
        """The lines of a kind for a suspect in that mood, her own or else the case's, after their name."""
        key, own = list(self.suspects)[suspect], self.cast[suspect].lines
        owner, lines = (key, own) if kind in own.model_fields_set else ("lines", self.lines)
        moods = getattr(lines, kind)
        mood = _mood_for(band, moods)
        return f"{owner}.{kind}.{mood}", moods[mood]

    def suspect_called(self, name: str) -> int | None:
        """The one suspect who goes by this key, or by this part of her name, with any title before it."""
        words = re.findall(r"\w+", name.casefold())
        labels = [re.findall(r"\w+", f"{key} {one.name}".casefold()) for key, one in self.suspects.items()]
        exact = [n for n, key in enumerate(self.suspects) if key.casefold() == name.strip().casefold()]
        fitting = exact or [n for n, label in enumerate(labels) if words and words[-1] in label]
        if len(fitting) > 1:
            fitting = [n for n in fitting if words[0] in labels[n]]
        return fitting[0] if len(fitting) == 1 else None

    def worst_effect(self, fact: Fact) -> int:
        return sum(self.topics[topic].high for topic in set(fact.topics))

    def witnesses(self, fact: Fact) -> list[int]:
        """The places of the suspects who can answer."""
        return [number for number, key in enumerate(self.suspects) if not fact.who or key in fact.who]

    def checks_of(self, suspect: int) -> list[Fact]:
        """What she can be asked to CONFIRM from the start."""
        checks = (f for f in self.facts if f.known and not f.after and "confirm" in self.rules.acts)
        return [fact for fact in checks if suspect in self.witnesses(fact)]

    def can_be_caught(self, suspect: int) -> bool:
        return bool(self.checks_of(suspect)) or ("press" in self.rules.acts and self.rules.press > 0)

    def steady_witness(self, fact: Fact) -> int | None:
        """Someone who can be brought to answer truly whatever is drawn, if it is no secret."""
        for suspect in self.witnesses(fact):
            calm_enough = self.worst_effect(fact) < self.thresholds[suspect].low
            if calm_enough and (not self.cast[suspect].cover or self.can_be_caught(suspect)):
                return suspect
        return None

    def varied(self, suspect: str | None = None, without: Iterable[str] = ()) -> "Case":
        """The case with one personality for every suspect, or without some acts."""
        case, without = self, [act.lower() for act in without]
        if suspect is not None:
            if suspect not in (known := PERSONALITIES | self.personalities):
                raise RejoinderError(f"--suspect: {unknown('personality', suspect, known)}")
            cast = {
                key: one.model_copy(update={"personality": suspect}) for key, one in self.suspects.items()
            }
            case = case.model_copy(update={"suspects": cast})
        for act in without:
            if act not in OPTIONAL_ACTS:
                raise RejoinderError(f"--without: {unknown('act', act, OPTIONAL_ACTS)}")
        rules = self.rules.model_copy(update={"acts": tuple(a for a in self.rules.acts if a not in without)})
        return case.model_copy(update={"rules": rules})


KEYS = {"answers"}.union(
    *(table.model_fields for table in (*_Table.__subclasses__(), *_Answers.__subclasses__()))
)
"""Of every table, to guess what a misspelt one means."""
