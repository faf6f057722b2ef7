"""The columns that people will not be understood about, and the alias or synonyms that would mend each."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache
from random import Random
from typing import NamedTuple

import orjson

from rejoinder.agent.sources.base import Source
from rejoinder.english.tokens import FUNCTION_WORDS, related_words, stems, synonyms
from rejoinder.english.words import is_short_for
from rejoinder.talk.context import Context
from rejoinder.talk.understanding.encoder import pieces_of
from rejoinder.talk.understanding.reader import Reader
from rejoinder.talk.understanding.written import businesses
from rejoinder.tasks.task import Domain, Field, Task
from rejoinder.tasks.values import loose, words_of
from rejoinder.training.evaluation.in_words.messages import Filled, Fitted, fitted_frames, names_of

_MOST_CODES = 30
"""A column with more values than this holds identifiers, which people copy as they are."""
_COMMON = 4
"""A word of fewer slots than this is too rare to be what an abbreviation means."""
_ANY_WORDS = "..."


class Advice(NamedTuple):
    column: str
    problem: str
    remedy: str
    """A line for the task file. Where no words can be proposed, it has "..." in their place."""


class _Probe(NamedTuple):
    message: Filled
    alias: str
    """What its writer called the column."""


def advise(reader: Reader, sources: Mapping[str, Source], probes: int, seed: int) -> list[Advice]:
    """Each column is tried with up to `probes` messages."""
    advice: list[Advice] = []
    misread: dict[Field, tuple[list[_Probe], int]] = {}
    for domain in reader.task.public_domains:
        frames = fitted_frames(domain)
        for each in _columns(domain):
            advice += [*_cryptic_name(each), *_coded_values(each)]
            tried = _probes(each, frames, probes, Random(f"{seed} {each.name}"))
            failed = [probe for probe in tried if not _is_read(reader, probe)]
            if len(failed) > max(1, len(tried) / 2):
                misread[each] = failed, len(tried)
    return [*_misread(reader, sources, misread), *advice] if misread else advice


def _columns(domain: Domain) -> list[Field]:
    """A row's name needs no words of its own."""
    columns = [each for each in domain.fields.values() if each.searched or each.requested]
    return [each for each in columns if domain.has_table and each is not domain.label]


def _probes(each: Field, frames: list[Fitted], count: int, rng: Random) -> list[_Probe]:
    """Messages about this column alone, which come unasked."""
    own = [fitted for fitted in frames if fitted.fields == [each] and not fitted.frame.is_answer]
    probes = []
    for fitted in rng.sample(own, len(own)):
        if filled := fitted.fill(each.domain, rng.randrange(each.domain.table.rows), rng):
            mention, text = fitted.frame.mentions[0], fitted.frame.message.text
            is_named = mention.role == "ask" or each.kind == "yes or no"
            alias = text[mention.start : mention.end].lower() if is_named else fitted.frame.slots[0].names[0]
            probes.append(_Probe(filled, alias))
    return probes[:count]


def _is_read(reader: Reader, probe: _Probe) -> bool:
    task = reader.task
    topic = task.find(probe.message.meant[0].field.domain.name)
    return probe.message.is_read_as(reader.understand(probe.message.text, Context(task, topic)).acts)


def _misread(
    reader: Reader, sources: Mapping[str, Source], misread: dict[Field, tuple[list[_Probe], int]]
) -> Iterator[Advice]:
    """An alias is proposed only if the message that failed is read rightly with it."""
    aliases = {each: _new_aliases(each, failed) for each, (failed, _) in misread.items()}
    taught = Reader(_with_aliases(reader.task, aliases), sources, reader.weights)
    for each, (failed, tried) in misread.items():
        mended = [probe for probe in failed if probe.alias in aliases[each] and _is_read(taught, probe)]
        problem = (
            f"{len(failed)} of {tried} messages were misread, such as “{(mended or failed)[0].message.text}”"
        )
        yield Advice(each.name, problem, _alias_line(each, [probe.alias for probe in mended]))


def _new_aliases(each: Field, failed: list[_Probe]) -> list[str]:
    return list(
        {loose(probe.alias): probe.alias for probe in failed if not each.domain.find(probe.alias)}.values()
    )


def _with_aliases(task: Task, aliases: dict[Field, list[str]]) -> Task:
    schema, taken = task.schema.model_dump(exclude_defaults=True), set[tuple[Domain, str]]()
    for each, names in aliases.items():
        free = [name for name in names if (each.domain, loose(name)) not in taken]
        taken.update((each.domain, loose(name)) for name in free)
        schema["domains"][each.domain.name].setdefault("aliases", {}).setdefault(each.slot, []).extend(free)
    tables = {domain.name: domain.table for domain in task.domains if domain.has_table}
    return Task(type(task.schema).model_validate(schema), tables)


def _cryptic_name(each: Field) -> Iterator[Advice]:
    words = words_of(" ".join(names_of(each)))
    if not (each.description or any(map(_is_a_word, words))):
        in_full = [full for word in words for full in _written_out(word)]
        yield Advice(each.name, "its name is no word that people use", _alias_line(each, in_full))


def _coded_values(each: Field) -> Iterator[Advice]:
    if not _holds_categories(each):
        return
    values = each.column.commonest
    explained = {*map(loose, each.domain.synonyms), *map(loose, synonyms())}
    codes = [value for value in values if _is_a_code(value) and loose(value) not in explained]
    if len(values) <= _MOST_CODES and 2 * len(codes) > len(values):
        pairs = [f"{_toml(code)} = {_toml(_written_out(code.lower()) or [_ANY_WORDS])}" for code in codes[:4]]
        yield Advice(each.name, "its values are codes", f"under [synonyms], {' and '.join(pairs)}")


def _holds_categories(each: Field) -> bool:
    return each.searched and each.kind in ("text", "list")


def _is_a_word(word: str) -> bool:
    is_known = stems([word])[0] in related_words() or word in FUNCTION_WORDS
    is_spoken = len(word) > 2 and word.isalpha() and re.search("[aeiouy]", word)
    return is_known or bool(is_spoken and len(pieces_of(word)) <= 1 + len(word) // 6)


def _is_a_code(value: str) -> bool:
    return bool(re.fullmatch(r"[A-Z]{1,4}\d{0,2}|[b-df-hj-np-tv-xz]{1,4}|[a-z]", value))


def _written_out(short: str) -> list[str]:
    """The commonest word of other businesses' tables that an abbreviation may stand for."""
    return [word for word in _table_words() if is_short_for(short, word)][:1]


@cache
def _table_words() -> list[str]:
    slots = [slot for each in businesses(held_out=False) for slots in each.domains.values() for slot in slots]
    words = Counter(word for slot in slots for word in words_of(" ".join([*slot.names, *slot.values])))
    return [word for word, count in words.most_common() if count >= _COMMON]


def _alias_line(each: Field, new: list[str]) -> str:
    names = [*each.domain.schema.aliases.get(each.slot, []), *dict.fromkeys(new or [_ANY_WORDS])]
    return f"under [domains.{each.domain.name}.aliases], {_toml(each.slot)} = {_toml(names)}"


def _toml(value: str | list[str]) -> str:
    return orjson.dumps(value).decode().replace('","', '", "')
