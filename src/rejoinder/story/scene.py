"""The rules of an interrogation: a case as arrays, and what one move does.

What the detective knows is in the `Notebook`; all else in a `SceneState` is hidden from her.
"""

from enum import IntEnum
from typing import NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from rejoinder.arrays.compilation import program
from rejoinder.learn import chance
from rejoinder.story.belief import Belief, chance_to_reach
from rejoinder.story.fear import BAND_WIDTH, TERROR, band_of, lying_chance, stirred
from rejoinder.story.plot import Plot, Secret, plot_of
from rejoinder.story.schema import Case

NO_COVER = 1_000_000
DIE_FACES, DIE_FACTOR = 65_537, 17_364
"""Chance lies come from a Lehmer generator whose products fit 32 bits, so that Ink rolls the same."""


class MoveKind(IntEnum):
    ASK = 0
    CONFIRM = 1
    PACIFY = 2
    PRESS = 3
    SHOW = 4
    CLOSE = 5
    """End once every question has an answer; in a mystery, accuse the suspect. It is not a step."""


QUESTION_ACTS = (MoveKind.ASK, MoveKind.CONFIRM, MoveKind.SHOW)


class Status(IntEnum):
    """What the notebook says of a fact."""

    OPEN = 0
    HEARD = 1
    REPEATED = 2
    """Heard twice from the same suspect."""
    CHECKED = 3
    """Its teller has since passed a CONFIRM, or another suspect has said the same."""
    DOUBTED = 4
    """Its teller was caught lying before it was checked, or two answers differed."""
    SETTLED = 5
    """Known from the start, proved by evidence, or given up under pressure."""


class Honesty(IntEnum):
    """For a person who plays the suspect. Under PRESS, to tell the truth is to crack."""

    BY_RULE = -1
    TRUTH = 0
    LIE = 1


class Move(NamedTuple):
    act: ArrayLike
    suspect: ArrayLike = 0
    fact: ArrayLike = 0


class Reaction(NamedTuple):
    lied: Bool[Array, ""]
    secret: Bool[Array, ""]
    """Whether the question touches a secret. This and `lied` are hidden from the detective."""
    caught: Bool[Array, ""]
    disputed: Bool[Array, ""]
    told: Int[Array, ""]
    """The unknown fact that she answered, or -1. Under PRESS it is a secret that she gives up."""
    unchanged: Bool[Array, ""]
    """She said the same to this question before."""


class Draw(NamedTuple):
    """What is drawn anew, and hidden, for each dialogue."""

    threshold: Int[Array, " suspects"]
    fear: Int[Array, " suspects"]
    cover_after: Int[Array, " suspects"]
    effect: Int[Array, " topics"]
    die: Int[Array, ""]
    solution: Int[Array, ""] | None = None
    """Who did it, as a place in `Case.solutions`. None in a case with no plot."""


class Spell(NamedTuple):
    """For each suspect, what the detective has done since the band last changed."""

    change: Int[Array, " suspects"]
    """The sign of that change."""
    acts: Int[Array, "suspects acts"]
    topics: Int[Array, "suspects topics"]


class Notebook(NamedTuple):
    status: Int[Array, " facts"]
    teller: Int[Array, " facts"]
    """Who gave the latest answer, which is the one that stands."""
    band: Int[Array, " suspects"]
    ceiling: Int[Array, " suspects"]
    """The most that fear can be, going by the bands seen and the PACIFYs since."""
    idle: Int[Array, ""]
    """Moves other than PACIFY since an open or doubted fact was last asked."""
    spell: Spell
    acts: Int[Array, "suspects acts"]
    since_check: Int[Array, " suspects"]
    """ASKs since her last CONFIRM or caught lie."""
    caught: Int[Array, " suspects"]
    disputes: Int[Array, " suspects"]
    asked_again: Int[Array, ""]
    """ASKs of a doubted fact."""
    last: Bool[Array, "suspects acts"]
    shaky: Bool[Array, " facts"]
    """Whether the standing answer came from someone who may have been frightened enough to lie."""
    clues: Bool[Array, " clues"] | None = None
    belief: Belief | None = None
    """Only in a mystery."""

    def has_all(self, needs: Bool[Array, "*rows clues"]) -> Bool[Array, "*rows"]:
        assert self.clues is not None
        return (~needs | self.clues).all(-1)

    @property
    def steps(self) -> Array:
        return self.acts[..., : MoveKind.CLOSE].sum((-2, -1))

    @property
    def unchecked(self) -> Array:
        return (self.status == Status.HEARD) | (self.status == Status.REPEATED)


class SceneState(NamedTuple):
    notebook: Notebook
    draw: Draw
    fear: Int[Array, " suspects"]
    effect: Int[Array, " facts"]
    least_risk: Int[Array, " facts"]
    """In hundredths, the chance of a lie from the best suspect for this question, when wholly calm."""
    wrong: Bool[Array, " facts"]
    die: Int[Array, ""]


class Scene(eqx.Module):
    """A case's numbers. Spans are (low, high) along the last axis."""

    known: Bool[Array, " facts"]
    evidence: Bool[Array, " facts"]
    """Whether it can come to be SHOWn: with a thing, or with another's account."""
    topics: Bool[Array, "facts topics"]
    can_answer: Bool[Array, "suspects facts"]
    effects: Int[Array, "topics 2"]
    thresholds: Int[Array, "suspects 2"]
    fears: Int[Array, "suspects 2"]
    covers: Float[Array, " suspects"]
    covers_after: Int[Array, "suspects 2"]
    allowed: Bool[Array, " acts"]
    stir: Int[Array, " acts"]
    """What each act adds to fear, apart from its question's topics."""
    by_chance: Bool[Array, ""]
    plot: Plot | None

    @classmethod
    def of(cls, case: Case) -> Self:
        facts, rules = case.facts, case.rules
        arrays: dict[str, np.ndarray] = {
            "known": np.array([fact.known for fact in facts]),
            "evidence": np.array([bool(fact.evidence or fact.contradiction) for fact in facts]),
            "topics": np.array([[topic in fact.topics for topic in case.topics] for fact in facts], bool),
            "can_answer": np.array([[not f.who or key in f.who for f in facts] for key in case.suspects]),
            "effects": np.array(list(case.topics.values()), np.int32).reshape(-1, 2),
            "thresholds": np.array(case.thresholds, np.int32),
            "fears": np.array([suspect.fear for suspect in case.cast], np.int32),
            "covers": np.array([suspect.cover for suspect in case.cast], np.float32),
            "covers_after": np.array([suspect.cover_after for suspect in case.cast], np.int32),
            "allowed": np.array([act.name.lower() in (*rules.acts, "close") for act in MoveKind]),
            "stir": np.array([0, 0, -rules.pacify, rules.press, rules.show, 0], np.int32),
            "by_chance": np.array(rules.lying == "chance"),
        }
        return cls(**arrays, plot=plot_of(case))  # type: ignore[arg-type]

    @property
    def can_confirm(self) -> Bool[Array, " suspects"]:
        return self.allowed[MoveKind.CONFIRM] & (self.can_answer & self.known).any(-1)

    @property
    def is_mystery(self) -> bool:
        return self.plot is not None and len(self.plot.culprits) > 0

    def unlocked(self, book: Notebook) -> tuple[Bool[Array, " facts"], Bool[Array, " facts"]]:
        """The facts that may be asked, and those that may be shown."""
        if self.plot is None:
            return jnp.ones_like(self.known), self.evidence
        askable = book.has_all(self.plot.to_ask)
        return askable, askable & self.evidence & book.has_all(self.plot.to_show)

    def may_frighten(self, book: Notebook) -> Bool[Array, "suspects facts"]:
        """Whether, for all that the detective knows, fear may make her lie to this question now."""
        most_fear = book.ceiling[:, None] + self.fact_effects[:, 1]
        return self.by_chance | (most_fear >= self.thresholds[:, :1])

    @property
    def fact_effects(self) -> Int[Array, "facts 2"]:
        """The least and the most that each question adds to fear."""
        return (self.topics[..., None] * self.effects).sum(1)

    def fright(self, fear: Int[Array, "*batch 2"], threshold: Int[Array, "*batch 2"]) -> Array:
        """The chance of a frightened lie, for one who knows only these spans."""
        by_hazard = lying_chance(fear.mean(-1), threshold.mean(-1))
        return jnp.where(self.by_chance, by_hazard, chance_to_reach(fear, threshold))

    def case_against(self, book: Notebook) -> Float[Array, " suspects"]:
        """The share of each suspect's proof that has been heard."""
        assert self.plot is not None and book.clues is not None
        return (self.plot.proof & book.clues).sum(-1) / jnp.maximum(self.plot.proof.sum(-1), 1)

    def verdict(self, state: SceneState) -> tuple[Bool[Array, ""], Bool[Array, ""]]:
        """In a mystery: whether the culprit stands accused, and whether that is proven too."""
        assert self.plot is not None
        book, culprit = state.notebook, jnp.asarray(self.plot.culprits)[state.draw.solution]
        named = book.last[culprit, MoveKind.CLOSE]
        return named, named & book.has_all(jnp.asarray(self.plot.proof)[culprit])

    def draw(self, seed: chance.Seed) -> Draw:
        seeds = chance.split(seed, 7)

        def within(spans: Array, seed: chance.Seed) -> Array:
            return spans[:, 0] + chance.below(seed, spans[:, 1] - spans[:, 0] + 1, len(spans))

        has_cover = chance.bernoulli(seeds[0], self.covers, len(self.covers))
        return Draw(
            threshold=within(self.thresholds, seeds[1]),
            fear=within(self.fears, seeds[2]),
            cover_after=jnp.where(has_cover, within(self.covers_after, seeds[3]), NO_COVER),
            effect=within(self.effects, seeds[4]),
            die=1 + chance.below(seeds[5], DIE_FACES - 1),
            solution=self.plot and chance.below(seeds[6], len(self.plot.secret)),
        )

    def begin(self, draw: Draw) -> SceneState:
        each = jnp.zeros(len(self.covers), jnp.int32)
        acts = jnp.zeros((len(each), len(MoveKind)), jnp.int32)
        notebook = Notebook(
            status=jnp.where(self.known, Status.SETTLED, Status.OPEN).astype(jnp.int8),
            teller=jnp.zeros(len(self.known), jnp.int8),
            band=band_of(draw.fear),
            ceiling=_top_of(band_of(draw.fear)),
            idle=jnp.int32(0),
            spell=Spell(each, acts, jnp.zeros((len(each), len(self.effects)), jnp.int32)),
            acts=acts,
            since_check=each,
            caught=each,
            disputes=each,
            asked_again=jnp.int32(0),
            last=acts > 0,
            shaky=jnp.zeros(len(self.known), bool),
            clues=self.plot and jnp.zeros(self.plot.proof.shape[-1], bool),
        )
        if self.plot and self.is_mystery:
            belief = Belief.at_first(len(self.plot.culprits), self._onset(each), self.fears)
            notebook = notebook._replace(belief=belief.seeing(jnp.int32(0), notebook.band))
        effect = (self.topics * draw.effect).sum(-1).clip(0, 100).astype(jnp.int8)
        threshold = draw.threshold[:, None]
        risk = jnp.where(self.by_chance, lying_chance(effect, threshold), effect >= threshold)
        least_risk = (100 * jnp.where(self.can_answer, risk, 1).min(0)).astype(jnp.int8)
        return SceneState(
            notebook, draw, draw.fear, effect, least_risk, jnp.zeros(len(self.known), bool), draw.die
        )

    def make_move(
        self, state: SceneState, move: Move, choice: ArrayLike = Honesty.BY_RULE
    ) -> tuple[SceneState, Reaction]:
        act, suspect, fact = (jnp.asarray(part) for part in move)
        is_question = (act == MoveKind.ASK) | (act == MoveKind.CONFIRM) | (act == MoveKind.SHOW)
        addressed = jnp.arange(len(state.fear)) == suspect
        change = self.stir[act] + is_question * state.effect[fact].astype(jnp.int32)
        state = state._replace(
            fear=stirred(state.fear, addressed * change), die=state.die * DIE_FACTOR % DIE_FACES
        )
        reply = self._reply(state, act, suspect, fact, jnp.asarray(choice))
        answered = jnp.arange(len(state.wrong)) == reply.told

        book = state.notebook
        done = addressed[:, None] & (jnp.arange(len(MoveKind)) == act)
        raised = addressed[:, None] & is_question & self.topics[fact]
        band = band_of(state.fear)
        ceiling = jnp.where(raised.any(-1), TERROR, stirred(book.ceiling, addressed * self.stir[act]))
        wanted = (book.status[fact] == Status.OPEN) | (book.status[fact] == Status.DOUBTED)
        progress, clues = is_question & wanted, book.clues
        if self.plot is not None and clues is not None:
            said = self.plot.gives[state.draw.solution, reply.told.clip(0), reply.lied.astype(jnp.int32)]
            fresh = said & (reply.told >= 0) & ~clues
            progress, clues = progress | fresh.any(), clues | fresh
        may_lie = self.may_frighten(book)[suspect, fact] & (
            self.by_chance | (_top_of(band) >= self.thresholds[:, 0])[suspect]
        )
        checks = addressed & ((act == MoveKind.CONFIRM) | reply.caught)
        book = Notebook(
            status=_noted(book, act, suspect, fact, answered, reply),
            teller=jnp.where(answered, suspect.astype(jnp.int8), book.teller),
            band=band,
            ceiling=jnp.minimum(ceiling, _top_of(band)),
            idle=jnp.where(progress, 0, book.idle + (act != MoveKind.PACIFY)),
            spell=_continued(book.spell, jnp.sign(band - book.band), done, raised),
            acts=book.acts + done,
            since_check=jnp.where(checks, 0, book.since_check + done[:, MoveKind.ASK]),
            caught=book.caught + (addressed & reply.caught),
            disputes=book.disputes + (addressed & reply.disputed),
            asked_again=book.asked_again + ((act == MoveKind.ASK) & (book.status[fact] == Status.DOUBTED)),
            last=done,
            shaky=jnp.where(answered, (act == MoveKind.ASK) & may_lie, book.shaky),
            clues=clues,
            belief=book.belief,
        )
        if book.belief is not None:
            book = book._replace(belief=self._inferred(book, Move(act, suspect, fact), reply, said))
        return state._replace(notebook=book, wrong=jnp.where(answered, reply.lied, state.wrong)), reply

    def _inferred(self, book: Notebook, move: Move, reply: Reaction, said: Array) -> Belief:
        """The belief after a move. Of the reply it reads only what is heard, such as the clues `said`."""
        assert self.plot is not None and book.belief is not None
        act, suspect, fact = map(jnp.asarray, move)
        asks, confirms, presses = (act == kind for kind in (MoveKind.ASK, MoveKind.CONFIRM, MoveKind.PRESS))
        addressed = book.last.any(-1)
        change = self.stir[act] + (asks | confirms | (act == MoveKind.SHOW)) * self.fact_effects[fact]
        belief = book.belief.seeing(addressed[:, None] * change, book.band)

        fright = self.fright(belief.fear, self.thresholds)[suspect]
        is_secret = jnp.asarray(self.plot.secret).T[fact] != Secret.NONE
        would_lie = jnp.where(is_secret, 1, fright)
        fits = (jnp.moveaxis(self.plot.gives, 0, 2)[reply.told.clip(0)] == said).all(-1) | (reply.told < 0)
        is_truth, is_lie = jnp.where(confirms, jnp.stack([~reply.caught, reply.caught])[:, None], fits)
        cracks = jnp.where(reply.caught, fright, 1 - fright)
        belief = belief.hearing(
            addressed,
            jnp.where(asks | confirms, is_lie, is_truth * jnp.where(presses, cracks, 1)),
            jnp.where(
                asks | confirms,
                would_lie * is_lie + (1 - would_lie) * is_truth,
                is_truth & ~(presses & reply.caught),
            ),
        )
        return belief.allowing(addressed * asks * self._onset(book.acts[:, MoveKind.ASK]), book.caught > 0)

    def _onset(self, asked: Int[Array, " suspects"]) -> Float[Array, " suspects"]:
        """The chance that a cover story begins after just so many ASKs, given that it has not before."""
        first, last = self.covers_after.T
        each = self.covers / (last - first + 1)
        not_yet = jnp.maximum(1 - each * (asked - first), 1e-6)
        return jnp.where((first <= asked) & (asked <= last), each / not_yet, 0)

    def _reply(self, state: SceneState, act: Array, suspect: Array, fact: Array, choice: Array) -> Reaction:
        """How the suspect answers, at her fear after the move."""
        book, fear, threshold = state.notebook, state.fear[suspect], state.draw.threshold[suspect]
        covering = (book.acts[suspect, MoveKind.ASK] >= state.draw.cover_after[suspect]) & (
            book.caught[suspect] == 0
        )
        past_threshold = fear >= threshold
        unlucky = self.by_chance & (state.die < DIE_FACES * lying_chance(fear, threshold))
        by_rule = choice == Honesty.BY_RULE
        would_lie = jnp.where(by_rule, covering | past_threshold | unlucky, choice == Honesty.LIE)
        would_crack = jnp.where(by_rule, covering & past_threshold, choice == Honesty.TRUTH)
        told, secret = jnp.where((act == MoveKind.ASK) | (act == MoveKind.SHOW), fact, -1), jnp.bool(False)
        if self.plot is not None:
            secrets = self.plot.secret[state.draw.solution]
            denied = (secrets == Secret.CRACKS) & state.wrong & (book.teller == suspect)
            gives_way = jnp.where(by_rule, past_threshold, choice == Honesty.TRUTH) & denied.any()
            told = jnp.where((act == MoveKind.PRESS) & gives_way, denied.argmax(), told)
            secret = secrets[fact] != Secret.NONE
            would_lie |= by_rule & secret

        lied = would_lie & ((act == MoveKind.ASK) | (act == MoveKind.CONFIRM))
        trusted = (book.status[fact] != Status.OPEN) & (book.status[fact] != Status.DOUBTED)
        differs = trusted & (state.wrong[fact] != lied)
        # A secret that comes out casts no doubt on the rest of what she said.
        caught = (
            ((act == MoveKind.CONFIRM) & lied)
            | ((act == MoveKind.PRESS) & would_crack)
            | ((act == MoveKind.SHOW) & differs & (book.teller[fact] == suspect) & ~secret)
        )
        hers = (book.status[fact] != Status.OPEN) & (book.teller[fact] == suspect)
        unchanged = hers & (state.wrong[fact] == lied)
        return Reaction(lied, secret, caught, (act == MoveKind.ASK) & differs, told, unchanged)


@program
def draw_all(scene: Scene, seeds: Array) -> Draw:
    return jax.vmap(scene.draw)(seeds)


def _noted(
    book: Notebook, act: Array, suspect: Array, fact: Array, answered: Array, reply: Reaction
) -> Array:
    """Each fact's status after a move."""
    hers = book.unchecked & (book.teller == suspect)
    status = jnp.where(hers & (act == MoveKind.CONFIRM), Status.CHECKED, book.status)
    status = jnp.where(hers & reply.caught, Status.DOUBTED, status)
    before = book.status[fact]
    after = jnp.select(
        [
            act != MoveKind.ASK,
            reply.disputed,
            (before == Status.OPEN) | (before == Status.DOUBTED),
            (before == Status.CHECKED) | (book.teller[fact] != suspect),
        ],
        [Status.SETTLED, Status.DOUBTED, Status.HEARD, Status.CHECKED],
        Status.REPEATED,
    )
    return jnp.where(answered, after, status).astype(jnp.int8)


def _top_of(band: Array) -> Array:
    return BAND_WIDTH * (band + 1)


def _continued(spell: Spell, change: Array, done: Array, raised: Array) -> Spell:
    same = (change == 0)[:, None]
    return Spell(
        jnp.where(change == 0, spell.change, change),
        same * (spell.acts + done),
        same * (spell.topics + raised),
    )
