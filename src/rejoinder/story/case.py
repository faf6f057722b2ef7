"""A case as a writer writes it: a TOML file of facts, topics, suspects and rules. See docs/cases.md."""

import math
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from rejoinder.errors import RejoinderError, unknown, validated
from rejoinder.files import read_bytes, read_toml, write_bytes
from rejoinder.story.fear import TERROR, threshold_of

SHIPPED = Path(__file__).parent / "cases"
DEFAULT_CASE = "cards"
OPTIONAL_ACTS = ("confirm", "pacify", "press", "show")


class Span(NamedTuple):
    """Whole numbers from `low` to `high`. Each dialogue draws one."""

    low: int
    high: int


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
Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]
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


class Suspect(_Table):
    name: Text
    personality: str = "bold"
    fear: FearSpan = Span(0, 0)
    cover: float = Field(0, ge=0, le=1)
    """The chance that she has a cover story: she then lies about everything until she is caught."""
    cover_after: Annotated[Span, _span_of(_count)] = Span(0, 0)
    """How many times she is ASKed before that story begins."""


class Fact(_Table):
    question: Text
    truth: Text
    lie: Text
    topics: Names = ()
    known: bool = False
    key: bool = False
    who: Names = ()
    """The suspects who can answer; if empty, all."""
    evidence: Text | None = None

    @model_validator(mode="before")
    @classmethod
    def _yes_or_no(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(truth := given.get("truth"), bool):
            given = {"lie": not truth} | given
            words = {name: "Yes." if given[name] else "No." for name in ("truth", "lie")}
            return given | {name: word for name, word in words.items() if isinstance(given[name], bool)}
        return given

    @model_validator(mode="after")
    def _can_be_told_apart(self) -> Self:
        if self.truth == self.lie:
            raise ValueError("the lie is the same as the truth. Change one.")
        if self.known and self.evidence:
            raise ValueError("a known fact needs no evidence. Remove known or evidence.")
        return self


class Rules(_Table):
    acts: tuple[Literal["ask", "confirm", "pacify", "press", "show"], ...] = ("ask", "confirm", "pacify")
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


class Rewards(_Table):
    """What a wrong answer costs the default detective, counted in steps."""

    wrong: float = Field(default=12, gt=0, le=1000)
    wrong_key: float = Field(default=24, gt=0, le=1000)
    paper: PaperRewards = PaperRewards()


class Lines(_Table):
    """What is said in the moves that have no question."""

    pacify: Text = "Take your time. Nobody is accusing you."
    calmed: Text = "Thank you."
    press: Text = "You are keeping something back. Out with it."
    holds: Text = "I have nothing to add."
    cracks: Text = "Stop! I have not been honest with you."
    caught: Text = "That is not true, and we both know it."
    disputed: Text = "That is not what I was told before."
    close: Text = "That will be all."


class Case(_Table):
    title: Text
    opening: Text | None = None
    detective: Text = "Detective"
    rules: Rules = Rules()
    rewards: Rewards = Rewards()
    lines: Lines = Lines()
    topics: dict[str, FearSpan] = Field({}, max_length=500)
    personalities: dict[str, Personality] = {}
    suspects: dict[str, Suspect] = Field(min_length=1, max_length=20)
    facts: tuple[Fact, ...] = Field(min_length=1, max_length=10_000)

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
        fear = sum(self.topics[topic].high for fact in self.unknown_facts for topic in set(fact.topics))
        needed = len(self.unknown_facts) + math.ceil(fear / self.rules.pacify)
        return self.rules.max_steps or min(3 * needed + 10 * len(self.suspects), 50_000)

    @property
    def is_certain(self) -> bool:
        """Whether the same moves always meet the same replies."""
        spans = [*self.topics.values(), *self.thresholds, *(suspect.fear for suspect in self.cast)]
        spans += [suspect.cover_after for suspect in self.cast if suspect.cover]
        covers_fixed = all(suspect.cover in (0, 1) for suspect in self.cast)
        return self.rules.lying == "threshold" and covers_fixed and all(low == high for low, high in spans)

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


def shipped_cases() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def case_path(name: str | Path) -> Path:
    """The file of a shipped case, given its name; any other name is a path."""
    if str(name) in shipped_cases() and not Path(name).is_file():
        return SHIPPED / f"{name}.toml"
    if not Path(name).is_file():
        raise RejoinderError(
            f"{name}: no such case. Name a TOML file, or one of: {', '.join(shipped_cases())}."
        )
    return Path(name)


def copy_case(name: str | Path, path: Path) -> None:
    if path.exists():
        raise RejoinderError(f"{path}: exists already. Choose another name.")
    write_bytes(path, read_bytes(case_path(name)))


def load_case(name: str | Path = DEFAULT_CASE) -> Case:
    path = case_path(name)
    return parse_case(read_toml(path), path)


def parse_case(data: dict[str, Any], place: object = "case") -> Case:
    """Check a case's tables. Mistakes in a fact name it by its number, from 1, and its question."""
    if isinstance(tables := data.get("facts"), list):
        facts = [validated(Fact, table, f"{place}: {_label(n, table)}") for n, table in enumerate(tables)]
        data = data | {"facts": facts}
    case = validated(Case, data, place)
    if mistakes := list(_mistakes(case)):
        raise RejoinderError("\n".join(f"{place}: {mistake}" for mistake in mistakes[:20]))
    return case


def _label(number: int, table: Any) -> str:
    question = table.get("question") if isinstance(table, dict) else None
    return f"fact {number + 1}" + (f" ({str(question)[:50]!r})" if question else "")


def _mistakes(case: Case) -> Iterable[str]:
    """What no table shows alone."""
    personalities = PERSONALITIES | case.personalities
    for key, suspect in case.suspects.items():
        if suspect.personality not in personalities:
            yield f"suspects.{key}.personality: {unknown('personality', suspect.personality, personalities)}"
        if suspect.cover_after.high and not suspect.cover:
            yield f"suspects.{key}: cover_after needs a cover story. Add its chance, such as cover = 0.5."
    firsts: dict[tuple[str, str], int] = {}
    for number, fact in enumerate(case.facts):
        label = _label(number, {"question": fact.question})
        first = min(firsts.setdefault((key, fact.question), number) for key in fact.who or case.suspects)
        if first != number:
            yield f"{label}: fact {first + 1} asks the same suspect the same. Reword or remove one."
        for topic in (topic for topic in fact.topics if topic not in case.topics):
            yield f"{label}: topics: {unknown('topic', topic, case.topics)}"
        for key in (key for key in fact.who if key not in case.suspects):
            yield f"{label}: who: {unknown('suspect', key, case.suspects)}"
        if fact.evidence and "show" not in case.rules.acts:
            yield f'{label}: its evidence can never be shown. Add "show" to acts under [rules].'
    if "ask" not in case.rules.acts:
        yield 'rules.acts: a detective must be able to ask. Add "ask".'
    if not case.unknown_facts:
        yield "facts: every fact is known, so there is nothing to ask. Remove known = true from some."
    if case.rules.max_steps and case.rules.max_steps <= len(case.unknown_facts):
        yield f"rules.max_steps: too few to ask {len(case.unknown_facts)} questions and close. Raise it."


def oddities(case: Case) -> Iterable[str]:
    """What is allowed, but keeps the truth from any detective or has no effect."""
    for (key, suspect), threshold in zip(case.suspects.items(), case.thresholds, strict=True):
        hers = [(n, fact) for n, fact in enumerate(case.facts) if not fact.who or key in fact.who]
        can_confirm = "confirm" in case.rules.acts and any(fact.known for _, fact in hers)
        if suspect.cover and not can_confirm and "press" not in case.rules.acts:
            yield f"{suspect.name} may have a cover story, but neither CONFIRM nor PRESS can break it."
        for number, fact in hers:
            effect = sum(case.topics[topic].high for topic in set(fact.topics))
            if effect >= threshold.low and not (fact.known or fact.evidence):
                yield f"{_label(number, dict(fact))} alone can frighten {suspect.name} into lying."
    used = {topic for fact in case.facts for topic in fact.topics}
    yield from (f"no fact has the topic {topic!r}." for topic in case.topics if topic not in used)
