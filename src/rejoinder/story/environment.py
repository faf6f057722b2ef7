"""The interrogation as a learner meets it: a short menu, a view of the notebook, and a reward.

The policy chooses a suspect and a `Tactic`; the notebook then supplies the next question of that sort.
So the menu does not grow with the number of facts, and the view grows only with a plot's clues.
"""

from enum import IntEnum
from typing import Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from rejoinder.learn import chance
from rejoinder.learn.environment import Ending, Environment, Outcome, Spec
from rejoinder.learn.observation import Observation
from rejoinder.learn.spaces import Choice
from rejoinder.story.fear import BANDS, TERROR
from rejoinder.story.plot import Secret
from rejoinder.story.scene import Move, MoveKind, Notebook, Scene, SceneState, Status
from rejoinder.story.schema import Case
from rejoinder.story.ways import Manner, Needs, Ways

REWARD_SCALE = 0.1
STEPS_A_LEAD = 2
"""What a lead that the proof still needs is reckoned to cost."""
LEAST_NEED = 0.02
"""She lets a move wait while it is less likely than this to be needed."""
SPARE = 16
"""Spare steps beyond these look alike to her."""
PATIENCE = 6
"""Idle moves after which a detective who learns from rewards must ask something new, or close."""


class Tactic(IntEnum):
    ASK_HARMLESS = 0
    """An open fact with no topic."""
    ASK_TOUCHY = 1
    ASK_AGAIN = 2
    """A doubted fact."""
    CROSS_CHECK = 3
    """A fact whose answer is not in doubt: another suspect's, if there is one."""
    CONFIRM = 4
    SHOW = 5
    PACIFY = 6
    PRESS = 7


QUESTIONS = Tactic.PACIFY
"""The tactics before this one put a question."""
ACT_OF = np.array(
    [MoveKind.ASK] * 4 + [MoveKind.CONFIRM, MoveKind.SHOW, MoveKind.PACIFY, MoveKind.PRESS], np.int32
)

_WIDTHS = {
    "band": len(BANDS),
    "ceiling": 1,
    "idle": 1,
    "band_rose_fell": 2,
    "acts_in_band": 3,
    "touches_in_band": 1,
    "topics_in_band": 0,
    "next_topics": 0,
    "next_again_touchy": 1,
    "any_left": 3,
    "left": 3,
    "left_to_her_alone": 1,
    "asked": 1,
    "asked_before_check": 1,
    "asked_since_check": 4,
    "unchecked": 1,
    "caught": 1,
    "disputed": 1,
    "last_act": MoveKind.CLOSE.value,
}
_PLOT_WIDTHS = {"leads_left": 4, "withheld": 3, "can_show": 1, "against": 2, "steps": 1}
_PLOT_WIDTHS |= {"promising": 4, "denied": 1, "may_cover": 1}
_MYSTERY_WIDTHS = {"suspicion": 1, "spare_steps": 1, "covering": 1, "needed": 6, "needs_calm": 1, "fright": 2}
LATER_FEATURES = {"promising", "denied", "may_cover", *_MYSTERY_WIDTHS}
"""Those that version 1 lacked."""


class Interview(Environment):
    """Action `suspect * len(Tactic) + tactic`; then one that closes, or in a mystery one to accuse each."""

    version = 2
    scene: Scene
    order: Int[Array, " facts"]
    """Each fact's place in the queue: leads, follow-ups, those that fewest can answer, then as written."""
    stakes: Float[Array, " facts"]
    hurried: Bool[Array, ""]
    """Mask the moves that only put off the questions. One who learns a manner is free to make them."""
    ways: Ways | None
    """Only in a mystery."""
    unsolved: Float[Array, ""]
    max_steps: int = eqx.field(static=True)

    @classmethod
    def of(cls, case: Case, hurried: bool = False) -> Self:
        scene, rewards = Scene.of(case), case.rewards
        urgency = [scene.can_answer.sum(0), scene.known]
        if plot := scene.plot:
            urgency[1:1] = ~plot.to_ask.any(-1), ~plot.telling.any(-1)
        ways = Ways.of(case, plot) if plot and scene.is_mystery else None
        order = np.argsort(np.lexsort(urgency)).astype(np.int32)
        stakes = np.array([rewards.wrong_key if f.key else rewards.wrong for f in case.facts], np.float32)
        unsolved = np.float32(rewards.unsolved)
        return cls(scene, order, stakes, np.array(hurried), ways, unsolved, case.max_steps)  # type: ignore[arg-type]

    @property
    def horizon(self) -> int:
        """When time is up in a mystery, there is still the accusation to make."""
        return self.max_steps + self.scene.is_mystery

    @property
    def first_closing(self) -> int:
        return len(self.scene.covers) * len(Tactic)

    @property
    def spec(self) -> Spec:
        suspects, plot = len(self.scene.covers), self.scene.plot
        features = suspects * sum(self.view_widths.values()) + (plot.proof.shape[-1] if plot else 0)
        closings = suspects if self.scene.is_mystery else 1
        return Spec(features, Choice(self.first_closing + closings), self.horizon)

    @property
    def view_widths(self) -> dict[str, int]:
        """The parts of one suspect's features. The suspects' lie end to end, and a plot's clues follow."""
        topics = len(self.scene.effects)
        widths = _WIDTHS | {"topics_in_band": topics, "next_topics": topics}
        if self.scene.plot:
            widths |= _PLOT_WIDTHS
        return widths | _MYSTERY_WIDTHS if self.scene.is_mystery else widths

    def feature_names(self, case: Case) -> list[tuple[str | None, str, int]]:
        """Each feature's suspect, name and index."""
        widths = self.view_widths.items()
        named = [(key, name, n) for key in case.suspects for name, width in widths for n in range(width)]
        return [*named, *((None, "clue", n) for n in range(self.spec.features - len(named)))]

    def action_names(self, case: Case) -> list[tuple[str | None, str]]:
        """Each action's suspect and tactic."""
        closings = [(key, "accuse") for key in case.suspects] if case.culprits else [(None, "close")]
        return [*((key, tactic.name.lower()) for key in case.suspects for tactic in Tactic), *closings]

    def reset(self, seed: chance.Seed) -> SceneState:
        return self.scene.begin(self.scene.draw(seed))

    def step(
        self, state: SceneState, action: Bool[Array, " acts"], seed: chance.Seed
    ) -> tuple[SceneState, Outcome]:
        after, _ = self.scene.make_move(state, self.move_for(state.notebook, action.argmax()))
        return after, self.outcome(state, after)

    def observe(self, state: SceneState) -> Observation:
        book = state.notebook
        questions = self.questions(book)
        possible, view = self.possible(questions), self.view(book, questions)
        stalling = self._straying(book, questions, view) if self.scene.is_mystery else self._stalling(book)
        possible &= ~(self.hurried & stalling)
        closing = self._closing(book)
        if self.scene.is_mystery:
            possible &= book.steps < self.max_steps
            closing &= ~self.hurried | (self.scene.case_against(book) == 1).any() | ~possible.any()
        parts = [view[name].reshape(len(questions), n) for name, n in self.view_widths.items()]
        features = jnp.concatenate(parts, -1, dtype=jnp.float32).ravel()
        if book.clues is not None:
            features = jnp.append(features, book.clues)
        return Observation(features, jnp.append(possible.ravel(), closing))

    def questions(self, book: Notebook) -> Bool[Array, "suspects tactics facts"]:
        """The facts that each tactic could put to each suspect."""
        scene, is_open, touchy = self.scene, book.status == Status.OPEN, self.scene.topics.any(-1)
        askable, showable = scene.unlocked(book)
        sorts = [
            askable & is_open & ~touchy,
            askable & is_open & touchy,
            book.status == Status.DOUBTED,
            book.unchecked | (book.status == Status.CHECKED),
            askable & scene.known,
            showable & (book.status != Status.SETTLED),
        ]
        return scene.can_answer[:, None] & jnp.stack(sorts)

    def possible(self, questions: Array) -> Bool[Array, "suspects tactics"]:
        """The tactics that the rules allow, and that have a question to put if they need one."""
        always = jnp.ones((len(questions), len(Tactic) - QUESTIONS), bool)
        return jnp.concatenate([questions.any(-1), always], -1) & self.scene.allowed[ACT_OF]

    def legal(self, book: Notebook) -> Bool[Array, "acts suspects facts"]:
        """Every move open to a person, who may choose the fact. A move with no question has fact 0."""
        questions = self.questions(book)
        bare = jnp.broadcast_to(jnp.arange(len(self.order)) == 0, self.scene.can_answer.shape)
        closers = self._closing(book)
        closing = bare & jnp.pad(closers, (0, len(bare) - len(closers)))[:, None]
        asks = questions[:, : Tactic.CONFIRM].any(1)
        moves = jnp.stack([asks, questions[:, Tactic.CONFIRM], bare, bare, questions[:, Tactic.SHOW]])
        moves &= self.scene.allowed[: MoveKind.CLOSE, None, None] & (book.steps < self.max_steps)
        return jnp.concatenate([moves, closing[None]])

    def move_for(self, book: Notebook, action: Array) -> Move:
        """The move that an action stands for."""
        closes = action >= self.first_closing
        suspect, tactic = jnp.divmod(jnp.where(closes, 0, action), len(Tactic))
        scene, size = self.scene, len(self.order)
        # CONFIRM takes the harmless known facts in turn. A cross-check prefers what is least checked.
        in_turn = (self.order - book.acts[suspect, MoveKind.CONFIRM]) % jnp.maximum(scene.known.sum(), 1)
        least_checked = 2 * book.status.astype(jnp.int32) + (book.teller == suspect)
        if scene.plot is not None:
            least_checked += 16 * ~(self._barren(book) & ~scene.evidence) + 16 * ~scene.plot.telling.any(-1)
        queue = jnp.select(
            [tactic == Tactic.CONFIRM, tactic == Tactic.CROSS_CHECK],
            [in_turn + size * scene.topics.any(-1), self.order + size * least_checked],
            self.order,
        )
        candidates = self.questions(book)[suspect, jnp.minimum(tactic, QUESTIONS - 1)]
        if scene.is_mystery:
            needs = self._needs(book)
            asking = self._promising(book) * (1 + _graded(self._to_ask(book, needs)))
            worth = jnp.where(tactic == Tactic.SHOW, _graded(needs.shown), asking * (tactic < Tactic.CONFIRM))
            candidates &= worth == (candidates * worth).max()
        fact = foremost(candidates, queue)
        act = jnp.where(closes, MoveKind.CLOSE, jnp.asarray(ACT_OF)[tactic])
        suspect = jnp.where(closes, action - self.first_closing, suspect)
        return Move(act, suspect, jnp.where(closes | (tactic >= QUESTIONS), 0, fact))

    def action_for(self, book: Notebook, move: Move) -> Array:
        """The action of which a legal move is an instance."""
        fits = jnp.append(
            self.questions(book)[move.suspect, :, move.fact], jnp.ones(len(Tactic) - QUESTIONS, bool)
        )
        action = move.suspect * len(Tactic) + (fits & (jnp.asarray(ACT_OF) == move.act)).argmax()
        return jnp.where(move.act == MoveKind.CLOSE, self.first_closing + move.suspect, action)

    def view(self, book: Notebook, questions: Array) -> dict[str, Array]:
        """What the policy sees of each suspect. It reads the notebook alone; docs/cases.md defines each."""
        scene, left = self.scene, questions[:, : Tactic.CROSS_CHECK].sum(-1)
        next_touchy = foremost(questions[:, Tactic.ASK_TOUCHY], self.order)
        next_again = foremost(questions[:, Tactic.ASK_AGAIN], self.order)
        hers_alone = scene.can_answer & (scene.can_answer.sum(0) == 1) & (book.status == Status.OPEN)
        unchecked = book.unchecked & (book.teller == jnp.arange(len(questions))[:, None])
        asked = book.acts[:, MoveKind.ASK]
        view = {
            "band": book.band[:, None] == jnp.arange(len(BANDS)),
            "ceiling": book.ceiling / TERROR,
            "idle": jnp.full(len(asked), _up_to(PATIENCE, book.idle)),
            "band_rose_fell": book.spell.change[:, None] == jnp.array([1, -1]),
            "acts_in_band": _up_to(4, book.spell.acts[:, MoveKind.PACIFY : MoveKind.CLOSE]),
            "touches_in_band": _up_to(4, book.spell.topics.sum(-1)),
            "topics_in_band": _up_to(4, book.spell.topics),
            "next_topics": scene.topics[next_touchy] & (left[:, Tactic.ASK_TOUCHY, None] > 0),
            "next_again_touchy": scene.topics[next_again].any(-1) & (left[:, Tactic.ASK_AGAIN] > 0),
            "any_left": left > 0,
            "left": _up_to(8, left),
            "left_to_her_alone": _up_to(4, hers_alone.sum(-1)),
            "asked": _up_to(16, asked),
            "asked_before_check": _up_to(16, asked - book.since_check),
            "asked_since_check": book.since_check[:, None] > jnp.arange(4),
            "unchecked": _up_to(12, unchecked.sum(-1)),
            "caught": book.caught > 0,
            "disputed": book.disputes > 0,
            "last_act": book.last[:, : MoveKind.CLOSE],
        }
        if scene.plot is None or book.clues is None:
            return view
        leads, against = scene.plot.telling.any(-1), scene.case_against(book)
        withheld = self._barren(book) & (book.teller == jnp.arange(len(questions))[:, None])
        touchy = scene.topics.any(-1)
        sorts = jnp.stack([~scene.evidence & ~touchy, ~scene.evidence & touchy, scene.evidence])
        view |= {
            "leads_left": (questions[:, : Tactic.CONFIRM] & leads).any(-1),
            "withheld": (withheld[:, None] & sorts).any(-1),
            "can_show": questions[:, Tactic.SHOW].any(-1),
            "against": jnp.stack([against, against == 1], -1),
            "steps": jnp.full(len(asked), book.steps / self.max_steps),
            "promising": (questions[:, : Tactic.CONFIRM] & self._promising(book)).any(-1),
            "denied": (withheld & (scene.plot.secret == Secret.CRACKS).any(0)).any(-1),
            "may_cover": self._may_cover(book),
        }
        return view | self._inferences(book, questions) if scene.is_mystery else view

    def _inferences(self, book: Notebook, questions: Array) -> dict[str, Array]:
        """In a mystery: whom she suspects, and what each suspect can still add to the likely proofs."""
        scene, belief, needs = self.scene, book.belief, self._needs(book)
        assert scene.plot is not None and belief is not None
        culprit = scene.plot.culprits == jnp.arange(len(questions))[:, None]
        to_ask = questions[:, : Tactic.CONFIRM] * (self._promising(book) * self._to_ask(book, needs))
        to_show = questions[:, Tactic.SHOW] * needs.shown
        to_crack = scene.can_answer * (book.status != Status.OPEN) * needs.cracked
        truths = scene.can_answer * scene.unlocked(book)[0] * needs.truth
        most_effect = (scene.topics.any(-1)[:, None] * scene.fact_effects).max(0)
        fears = belief.fear[:, None] + jnp.stack([0 * most_effect, most_effect])
        return {
            "suspicion": (culprit * belief.suspicion).sum(-1),
            "spare_steps": (culprit * _up_to(SPARE, self._spare_steps(book).clip(0))).sum(-1),
            "covering": (belief.suspicion[:, None] * belief.covering).sum(0),
            "needed": jnp.concatenate([to_ask, to_show[:, None], to_crack[:, None]], 1).max(-1),
            "needs_calm": truths.max(-1),
            "fright": scene.fright(fears, scene.thresholds[:, None]),
        }

    def outcome(self, before: SceneState, after: SceneState) -> Outcome:
        """Summed over a dialogue, the reward is -(steps + what the result costs) + a constant.

        Paying it as the change in `_debt` puts each cost on the move that caused it.
        """
        book = after.notebook
        closed = book.last[:, MoveKind.CLOSE].any()
        ending = jnp.select(
            [closed, book.steps >= self.horizon], [Ending.COMPLETED, Ending.TIMED_OUT], Ending.NONE
        )
        cost, success = self.result(after)
        # An unsolved mystery keeps its debt, so that coming close is better than not.
        debt = self._debt(after)
        debt = jnp.where(ending == Ending.NONE, debt, cost + debt * (self.scene.is_mystery & ~success))
        reward = REWARD_SCALE * (self._debt(before) - debt - ~closed * 1.0)
        return Outcome(ending.astype(jnp.int32), reward, jnp.float32(0), closed & success)

    def result(self, state: SceneState) -> tuple[Float[Array, ""], Bool[Array, ""]]:
        """What it would cost to end here, in steps, and whether that is a success."""
        if self.scene.is_mystery:
            _, solved = self.scene.verdict(state)
            return self.unsolved * ~solved, solved
        missed = state.wrong | (state.notebook.status == Status.OPEN)
        return (self.stakes * missed).sum(), ~missed.any()

    def unasked(self, book: Notebook) -> Bool[Array, " facts"]:
        return self.scene.unlocked(book)[0] & (book.status == Status.OPEN)

    def _spare_steps(self, book: Notebook) -> Int[Array, " solutions"]:
        """The steps left over if each lead that the proof still needs took one."""
        assert self.ways is not None and book.clues is not None
        return self.max_steps - book.steps - self.ways.left(book.clues).sum(-1)

    def _needs(self, book: Notebook) -> Needs:
        """A solution that there is no time left to prove counts for next to nothing."""
        assert self.ways and self.scene.plot and book.belief and book.clues is not None
        hopes = book.belief.suspicion * jnp.where(self._spare_steps(book) < 0, 1e-3, 1)
        return self.ways.needs(self.scene.plot, book.clues, hopes / hopes.sum())

    def _to_ask(self, book: Notebook, needs: Needs) -> Float[Array, " facts"]:
        """A secret must be denied before it can crack."""
        return needs.truth + needs.lie + needs.cracked * (book.status == Status.OPEN)

    def _barren(self, book: Notebook) -> Bool[Array, " facts"]:
        """Answers that could have given a clue, and gave none."""
        assert self.scene.plot is not None and book.clues is not None
        telling = self.scene.plot.telling
        unsettled = (book.status != Status.OPEN) & (book.status != Status.SETTLED)
        return unsettled & telling.any(-1) & ~(telling & book.clues).any(-1)

    def _promising(self, book: Notebook) -> Bool[Array, " facts"]:
        """Facts that an ASK may get a clue from: the open ones, and those where a lie may have hidden it."""
        plot = self.scene.plot
        assert plot is not None
        always_secret = (plot.secret != Secret.NONE).all(0)
        may_be_lie = (self._barren(book) | plot.ambiguous) & ~always_secret
        suspected = book.shaky | (book.status == Status.DOUBTED)
        return plot.telling.any(-1) & ((book.status == Status.OPEN) | (may_be_lie & suspected))

    def _may_cover(self, book: Notebook) -> Bool[Array, " suspects"]:
        """Whether she may have a cover story that no check has yet caught or ruled out."""
        asked_before_check = book.acts[:, MoveKind.ASK] - book.since_check
        checked = book.acts[:, MoveKind.CONFIRM] > 0
        ruled_out = checked & (asked_before_check >= self.scene.covers_after[:, 1])
        return (self.scene.covers > 0) & (book.caught == 0) & ~ruled_out

    def _closing(self, book: Notebook) -> Bool[Array, " closings"]:
        if self.scene.is_mystery:
            return jnp.ones(len(book.band), bool)
        return ~self.unasked(book).any(keepdims=True)

    def _stalling(self, book: Notebook) -> Bool[Array, "suspects tactics"]:
        tactic = jnp.arange(len(Tactic))
        idles = (tactic == Tactic.CROSS_CHECK) | (tactic == Tactic.CONFIRM) | (tactic == Tactic.PRESS)
        needless = (tactic == Tactic.PACIFY) & (book.ceiling == 0)[:, None]
        no_time = book.steps + self.unasked(book).sum() + 1 >= self.horizon
        return needless | (idles & (book.idle >= PATIENCE)) | (no_time & (tactic > Tactic.ASK_TOUCHY))

    def _straying(
        self, book: Notebook, questions: Array, view: dict[str, Array]
    ) -> Bool[Array, "suspects tactics"]:
        """In a mystery, the moves that can lead to no clue. Wasted moves never bar a useful one."""
        scene, plot = self.scene, self.scene.plot
        assert plot is not None
        harmless, touchy, doubted, answered = view["promising"].T
        to_ask = questions[:, : Tactic.CONFIRM].any(1) & self._promising(book)
        unchecked = view["may_cover"] & (book.since_check > 0)
        hers = book.teller == jnp.arange(len(questions))[:, None]
        must_crack = (hers & self._barren(book) & (plot.secret == Secret.CRACKS).all(0)).any(-1)
        may_crack = view["denied"] | (unchecked & ~scene.can_confirm)
        pressed_out = (book.band == len(BANDS) - 1) & (book.spell.acts[:, MoveKind.PRESS] > 0)
        useful = {
            Tactic.ASK_HARMLESS: harmless,
            Tactic.ASK_TOUCHY: touchy,
            Tactic.ASK_AGAIN: doubted,
            Tactic.CROSS_CHECK: answered,
            Tactic.CONFIRM: unchecked,
            Tactic.SHOW: view["can_show"],
            Tactic.PACIFY: (to_ask & scene.may_frighten(book)).any(-1) & (book.ceiling > 0),
            Tactic.PRESS: must_crack | (may_crack & ~pressed_out),
        }
        leading = jnp.stack([useful[tactic] for tactic in Tactic], -1) & self.possible(questions)
        needed = leading & self._needed(view)
        return ~jnp.where(needed.any(), needed, leading)

    def _needed(self, view: dict[str, Array]) -> Bool[Array, "suspects tactics"]:
        """The moves that serve the proof against someone whom she still suspects."""
        *asks, show, crack = (view["needed"] >= LEAST_NEED).T
        calm = view["needs_calm"] >= LEAST_NEED
        pacify, press = calm & (view["fright"] > 0).any(-1), crack | (calm & ~self.scene.can_confirm)
        return jnp.stack([*asks, calm, show, pacify, press], -1)

    def _debt(self, state: SceneState) -> Array:
        """A rough count of the steps still to come, plus the stakes of the answers that are or will be lies.

        Lies that no calm prevents and no CONFIRM catches are counted before they are told. Otherwise
        asking would be what costs, and a learner would put it off.
        """
        scene, book, draw = self.scene, state.notebook, state.draw
        if scene.is_mystery:
            return self._steps_to_proof(state)
        is_open = book.status == Status.OPEN
        share = scene.can_answer / scene.can_answer.sum(0)
        questions, to_come, at_stake = (share @ (is_open * x) for x in (1.0, state.effect, self.stakes))
        to_calm = (state.fear + to_come - draw.threshold + 1).clip(0) / -scene.stir[MoveKind.PACIFY]
        before_cover = (draw.cover_after - book.acts[:, MoveKind.ASK]).clip(0)
        covered = (
            (~scene.can_confirm & (book.caught == 0))
            * (questions - before_cover).clip(0)
            / jnp.maximum(questions, 1e-6)
        )
        lies = (self.stakes * (state.wrong + is_open * state.least_risk / 100)).sum() + covered @ at_stake
        return is_open.sum() + to_calm.sum() + lies

    def _steps_to_proof(self, state: SceneState) -> Array:
        """The leads that the true culprit's proof still needs, and the PACIFYs before their true answers."""
        scene, ways, clues, solution = self.scene, self.ways, state.notebook.clues, state.draw.solution
        assert ways is not None and clues is not None
        left = ways.left(clues)[solution]
        needs_calm = left & (jnp.asarray(ways.manner)[solution] == Manner.TRUTH)
        hers = jnp.asarray(scene.can_answer).T[ways.fact][solution].T
        effects = state.effect[jnp.asarray(ways.fact)[solution]]
        excess = state.fear[:, None] + effects - state.draw.threshold[:, None] + 1
        to_calm = (hers * needs_calm * excess).max(-1).clip(0) / jnp.maximum(-scene.stir[MoveKind.PACIFY], 1)
        return STEPS_A_LEAD * left.sum() + scene.allowed[MoveKind.PACIFY] * to_calm.sum()


def foremost(candidates: Array, queue: Array) -> Array:
    """The candidate that is foremost in the queue. A minimum runs far faster than an argmin."""
    size = candidates.shape[-1]
    keys = queue.astype(jnp.uint32) * size + jnp.arange(size, dtype=jnp.uint32)
    return (jnp.where(candidates, keys, np.uint32(2**32 - 1)).min(-1) % size).astype(jnp.int32)


def _graded(chances: Array) -> Array:
    """In sixteenths, so that rounding errors do not choose between equals."""
    return (16 * chances + 0.9).astype(jnp.int32)


def _up_to(most: int, count: ArrayLike) -> Array:
    return jnp.minimum(count, most) / most
