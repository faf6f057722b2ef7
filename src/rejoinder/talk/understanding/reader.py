"""The default understanding: an index proposes, a network chooses, and every word is accounted for."""

import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from rejoinder.agent.sources.base import Source, SourceDownError
from rejoinder.dialogue.acts import Inform
from rejoinder.runs.folder import Run
from rejoinder.talk.context import Context
from rejoinder.talk.understanding import Heard
from rejoinder.talk.understanding.assembly import acts_of
from rejoinder.talk.understanding.candidates import candidates_of
from rejoinder.talk.understanding.decoding import Decoder
from rejoinder.talk.understanding.encoder import TUNED, WEIGHTS, Encoder, embedded, open_encoder, pieces_of
from rejoinder.talk.understanding.features import Inputs, inputs_of
from rejoinder.talk.understanding.labels import Reading, Situation
from rejoinder.talk.understanding.lexicon import Lexicon, Message, lexicon_of
from rejoinder.talk.understanding.network import NETWORK, Network, OutdatedWeightsError, Scores, read_network
from rejoinder.talk.understanding.parts import Part, parts_of
from rejoinder.talk.understanding.situation import situation_of
from rejoinder.tasks.task import Domain, Task

_PASSAGE = 64
"""A longer message is read in passages of up to this many pieces."""
_STALE_AFTER = 300
"""Seconds for which a database's values are taken to stay as they are."""


class Weights(NamedTuple):
    encoder: Encoder
    network: Network
    encoder_name: str

    def states(self, inputs: Inputs) -> np.ndarray:
        return self.encoder(embedded(inputs.pieces) + self.network.hints(inputs))

    def scores(self, inputs: Inputs) -> Scores:
        logits = self.network(inputs, self.states(inputs))
        return Scores(*(part / by for part, by in zip(logits, self.network.temperatures, strict=True)))


@cache
def weights_in(folder: Path = WEIGHTS) -> Weights:
    """The package's own, or those that `reader train` wrote."""
    network, encoder_name = read_network(folder / NETWORK)
    return Weights(open_encoder(folder / TUNED), network, encoder_name)


def adapted_weights(path: Path) -> Weights:
    """A run's own network, on the package's encoder."""
    network, encoder_name = read_network(path)
    if encoder_name != weights_in().encoder_name:
        raise OutdatedWeightsError(f"{path}: these weights are of another version of the reader.")
    return weights_in()._replace(network=network)


class Reader:
    def __init__(self, task: Task, sources: Mapping[str, Source], weights: Weights | None = None) -> None:
        self.task, self.weights, self._sources = task, weights or weights_in(), sources
        self._lexicons: dict[Domain, tuple[Hashable, Lexicon]] = {}

    @classmethod
    def of_run(
        cls,
        run: Run,
        task: Task,
        sources: Mapping[str, Source],
        notify: Callable[[str], None] = lambda _: None,
    ) -> Self:
        path = run.path / NETWORK
        try:
            return cls(task, sources, adapted_weights(path) if path.exists() else None)
        except OutdatedWeightsError:
            notify(
                f"{run.path} has a reader that an earlier version adapted to its logs, so the standard "
                f"reader serves. To adapt this one, run `rejoinder reader adapt {run.path}`."
            )
            return cls(task, sources)

    def understand(self, text: str, context: Context) -> Heard:
        lexicons = self.lexicons(context)
        now = datetime.combine(context.today, datetime.min.time()) if context.today else None

        @cache
        def heard(part: str, has_turned: bool = False) -> Heard:
            """The agent's question is nothing to a part that has turned to another domain."""
            situation = Situation(topic=topic) if has_turned else situation_of(context)
            reading = self.read(part, list(lexicons.values()), situation, now)
            return Heard(acts_of(reading, part, context, lexicons), confidence=reading.confidence)

        topic, parts = getattr(context.topic, "name", ""), parts_of(text, lexicons.values())
        if len(parts) > 1 and not parts[0].domain and not _answers(heard(parts[0].text), context, parts[1]):
            parts[:2] = [parts[1]._replace(text=f"{parts[0].text} {parts[1].text}")]
        if len(parts) < 2:
            return heard(text)
        each = [heard(parts[0].text), *(heard(part.text, part.domain != topic) for part in parts[1:])]
        acts = dict.fromkeys(act for one in each for act in one.acts)
        return Heard(list(acts), confidence=min(one.confidence for one in each))

    def candidates(self, text: str, context: Context) -> dict[str, list[str]]:
        return candidates_of(text, context, self.lexicons(context))

    def read(
        self, text: str, lexicons: Sequence[Lexicon], situation: Situation, now: datetime | None = None
    ) -> Reading:
        whole = Reading(situation.topic or lexicons[0].domain)
        for start, passage in _passages(text):
            with _thread_pools().limit(limits=1, user_api="blas"):  # on a busy machine, more only wait
                scores = self.weights.scores(inputs_of(passage, lexicons, situation))
            reading = Decoder(
                self.task, passage, lexicons, situation, scores, now or datetime.now()
            ).reading()
            if not whole.mentions:
                whole.domain = reading.domain
            whole.mentions += [m._replace(start=start + m.start, end=start + m.end) for m in reading.mentions]
            whole.moves = {
                move: max(chance, whole.moves.get(move, 0)) for move, chance in reading.moves.items()
            }
        return whole

    def lexicons(self, context: Context) -> dict[str, Lexicon]:
        """Rows that belong to a caller are indexed for that caller's turn alone."""
        return {
            domain.name: _indexed(domain, context.sources.get(domain.name))
            if domain.schema.owner
            else self._shared(domain)
            for domain in self.task.domains
        }

    def _shared(self, domain: Domain) -> Lexicon:
        """Made anew when rows change. While a source is down, its earlier words serve, or none."""
        source, known = self._sources[domain.name], self._lexicons.get(domain)
        try:
            version = source.version()
            version = ("age", time.monotonic() // _STALE_AFTER) if version is None else version
            if not known or known[0] != version:
                known = self._lexicons[domain] = version, lexicon_of(domain, source.values)
                known[1].cache_meanings()
        except SourceDownError:
            return known[1] if known else _indexed(domain, None)
        return known[1]


_thread_pools = cache(ThreadpoolController)


def _answers(opening: Heard, context: Context, following: Part) -> bool:
    """Whether a message gives the slot that was asked for before it turns to another domain."""
    asked = {(each.domain.name, each.slot) for each in context.asked if each.domain.name != following.domain}
    return any(isinstance(act, Inform) and (act.domain, act.slot) in asked for act in opening.acts)


def _indexed(domain: Domain, source: Source | None) -> Lexicon:
    if source:
        with suppress(SourceDownError):
            return lexicon_of(domain, source.values)
    return lexicon_of(domain, lambda slot, most: ())


def _passages(text: str) -> Iterator[tuple[int, Message]]:
    """Each with its place in the text. One ends after a mark, where there is one."""
    message = Message(text)
    first = pieces = after_mark = 0
    for place, word in enumerate(message.words):
        if pieces + len(pieces_of(word)) > _PASSAGE:
            end = after_mark if after_mark > first else place
            yield message.places[first].start(), Message(message.said(first, end))
            first, pieces = end, sum(len(pieces_of(word)) for word in message.words[end:place])
        pieces += len(pieces_of(word))
        if word in ".!?;":
            after_mark = place + 1
    if first:
        yield message.places[first].start(), Message(message.said(first, len(message.words)))
    elif message.words:
        yield 0, message
