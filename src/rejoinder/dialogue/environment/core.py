"""A simulated user, a noisy line, the tracker and the ledger of bookings, as one environment."""

from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from rejoinder.dialogue.environment.errors import Errors
from rejoinder.dialogue.environment.ledger import Ledger, announce, blank_ledger, consult_desk, settle
from rejoinder.dialogue.environment.noise import mishear
from rejoinder.dialogue.environment.scores import Score, score
from rejoinder.dialogue.ontology import NONE, DomainInts, FieldMask
from rejoinder.dialogue.rules.grounding import fault
from rejoinder.dialogue.rules.registry import GUIDED, Rules
from rejoinder.dialogue.tracking.hearing import hear
from rejoinder.dialogue.tracking.tracker import Tracker, blank_tracker, note, puts_forward
from rejoinder.dialogue.turns import SystemTurn, UserTurn, in_full, silent_system, silent_user
from rejoinder.dialogue.users.base import User
from rejoinder.dialogue.world import World
from rejoinder.errors import RejoinderError
from rejoinder.learn import chance, trees
from rejoinder.learn.environment import Ending, Environment, Outcome, Spec
from rejoinder.learn.observation import Observation
from rejoinder.tasks.goals import Goal
from rejoinder.tasks.values import UNSET

TURN_REWARD, SUCCESS_REWARD, FAILURE_REWARD = -0.1, 4.0, -2.0
"""The hand-made reward: GDPL's -1, 2L and -L for L = 20 turns, in tenths."""
MISHEARD_REWARD = -2.0
"""For each wish while the tracker has it otherwise than it was said. It is paid back when the wish is put
right or the dialogue ends, so no choice gains by it: it only gets its due sooner."""
NEEDLESS_CHECK_REWARD = -1.25
"""For a check in a chat of a wish that was heard rightly. On a bad line nobody minds that."""


class DialogueState(NamedTuple):
    goal: Goal
    user: Any
    tracker: Tracker
    ledger: Ledger
    said: UserTurn
    """The user's last turn."""
    heard: UserTurn
    """That turn as the tracker got it."""
    misheard: FieldMask
    """The wishes that were lost or confused when they were last said."""
    exposure: Float[Array, ""]
    """The share of the user's turns that are open to errors."""
    turn: Int[Array, ""]
    """System turns so far, or -1 before the user's opening turn."""
    ending: Int[Array, ""]


class Exchange(NamedTuple):
    """A user's turn and the reply as they heard it, for transcripts."""

    said: UserTurn
    heard: UserTurn
    reply: SystemTurn
    matches: DomainInts


class DialogueEnvironment(Environment):
    version = 3

    world: World
    user: User
    goals: Goal
    """The batch that `reset` draws from."""
    errors: Errors
    noisy_share: Float[Array, ""]
    """Of dialogues that have those errors; the rest have none."""
    read_back: Bool[Array, " 2"]
    """Whether bookings await a yes: for a user who does not expect that, and for one who does."""
    rules: Rules
    shapes: Spec = eqx.field(static=True)

    @classmethod
    def of(
        cls,
        world: World,
        user: User,
        goals: Goal,
        errors: Errors,
        noisy_share: float = 1,
        rules: Rules = GUIDED,
        read_back: bool | None = None,
    ) -> Self:
        awaits_yes = np.array([False, True] if read_back is None else [read_back] * 2)
        shapes, share = world.spec(rules), np.float32(noisy_share)
        return cls(world, user, goals, errors, share, awaits_yes, rules, shapes)  # type: ignore[arg-type]

    @property
    def spec(self) -> Spec:
        return self.shapes

    def reset(self, seed: chance.Seed) -> DialogueState:
        goal = trees.take(self.goals, chance.below(chance.fold(seed, 0), trees.length(self.goals)))
        return self.open(goal, seed)

    def open(self, goal: Goal, seed: chance.Seed) -> DialogueState:
        """The dialogue of a user with this goal, after their opening turn."""
        unopened, seed = self.begin(goal, seed)
        return self.step_with(unopened, silent_system(self.world), seed)[0]

    def begin(self, goal: Goal, seed: chance.Seed) -> tuple[DialogueState, chance.Seed]:
        """A user with this goal, as they adapt it, and the seed of the step in which they open.

        The system is silent in that step, whatever its action. So no program needs a second user's turn.
        """
        world, own_seed = self.world, chance.fold(seed, 2)
        has_errors = chance.bernoulli(chance.fold(seed, 1), self.noisy_share)
        noisy, in_chat = has_errors & self.errors.is_noisy, has_errors & self.errors.in_chat
        goal = self.user.adapt(world, goal, own_seed)
        user = self.user.start(world, goal, noisy & ~in_chat, own_seed)
        tracker = blank_tracker(world)._replace(in_chat=in_chat)
        reads_back = jnp.where(self.user.expects_read_back(user), self.read_back[1], self.read_back[0])
        silence, ledger = in_full(world, silent_user(world)), blank_ledger(tracker, reads_back)
        counts = jnp.int32(-1), jnp.int32(Ending.NONE)
        exposure = noisy * chance.share(chance.fold(seed, 4), self.errors.exposure)
        state = DialogueState(
            goal, user, tracker, ledger, silence, silence, tracker.pending, exposure, *counts
        )
        return state, chance.fold(seed, 3)

    def observe(self, state: DialogueState) -> Observation:
        return self.rules.observe(self.world, state.tracker)

    def step(
        self, state: DialogueState, action: Bool[Array, " acts"], seed: chance.Seed
    ) -> tuple[DialogueState, Outcome]:
        return self.witnessed_step(state, action, seed)[:2]

    def witnessed_step(
        self, state: DialogueState, action: Bool[Array, " acts"], seed: chance.Seed
    ) -> tuple[DialogueState, Outcome, tuple[Exchange, Score]]:
        reply = self.rules.ground(self.world, state.tracker, action)
        return self.step_with(state, trees.where(state.turn < 0, silent_system(self.world), reply), seed)

    def step_with(
        self, state: DialogueState, reply: SystemTurn, seed: chance.Seed
    ) -> tuple[DialogueState, Outcome, tuple[Exchange, Score]]:
        """A turn of a system that fills in its own values."""
        spoken, delivered = self.deliver(state, reply)
        after, hangs_up = self._user_turn(spoken, delivered, seed)
        ending = jnp.where(state.turn + 1 >= self.spec.horizon, Ending.TIMED_OUT, Ending.NONE)
        ending = jnp.where(state.said.closes, Ending.COMPLETED, jnp.where(hangs_up, Ending.ABANDONED, ending))
        after = after._replace(turn=state.turn + 1, ending=(ending * (state.turn >= 0)).astype(jnp.int32))
        success = (scores := self.score(after)).strict_success
        reward = TURN_REWARD + (ending != Ending.NONE) * jnp.where(success, SUCCESS_REWARD, FAILURE_REWARD)
        reward += MISHEARD_REWARD * ((ending == Ending.NONE) * after.misheard.sum() - state.misheard.sum())
        reward += NEEDLESS_CHECK_REWARD * state.tracker.in_chat * (delivered.checks & ~state.misheard).sum()
        outcome = Outcome(after.ending, reward, fault(self.world, state.tracker, reply), success)
        return after, outcome, (Exchange(state.said, state.heard, delivered, state.tracker.count), scores)

    def deliver(self, state: DialogueState, reply: SystemTurn) -> tuple[DialogueState, SystemTurn]:
        """The state once the system has spoken, and its turn as the user hears it."""
        tracker = note(self.world, state.tracker, reply)
        forward = puts_forward(self.world, state.tracker, reply) & (reply.row != NONE)
        ledger, reply = announce(self.world, state.ledger, tracker, reply, forward)
        return state._replace(tracker=tracker, ledger=ledger), reply

    def score(self, state: DialogueState) -> Score:
        completed = state.ending == Ending.COMPLETED
        return score(self.world, state.goal, state.tracker, completed, state.ledger.standing)

    def _user_turn(
        self, state: DialogueState, reply: SystemTurn, seed: chance.Seed
    ) -> tuple[DialogueState, Bool[Array, ""]]:
        world = self.world
        user, said, hangs_up = self.user.respond(world, state.goal, state.user, reply, chance.fold(seed, 0))
        _require_same_layout(self.user, state.user, user)
        said = in_full(world, said)
        heard = mishear(world, said, self.errors, state.exposure, chance.fold(seed, 1))
        tracker = consult_desk(world, hear(world, state.tracker, heard), state.goal)
        gone = state.said.closes | hangs_up  # so they agree to nothing, and cancel nothing
        answer = heard._replace(affirms=heard.affirms & ~gone, cancels=heard.cancels & ~gone)
        ledger = settle(world, state.ledger, tracker, reply, answer)
        misheard = _misheard(world, state.misheard, said, tracker)
        state = state._replace(user=user, tracker=tracker, ledger=ledger, said=said, heard=heard)
        return state._replace(misheard=misheard), hangs_up


def _misheard(world: World, before: FieldMask, said: UserTurn, tracker: Tracker) -> FieldMask:
    """A wish that was never said counts too, for as long as the tracker holds it."""
    invented = tracker.changed & (tracker.belief > UNSET) & (said.refers == NONE)
    lingers = before & (said.values == UNSET)
    return world.searched & jnp.where(said.values > UNSET, tracker.belief != said.values, invented | lingers)


def _require_same_layout(user: User, before: Any, after: Any) -> None:
    was, now = jax.tree.map(lambda leaf: f"{jnp.result_type(leaf)}{list(jnp.shape(leaf))}", (before, after))
    if was != now:
        raise RejoinderError(
            f"user {type(user).__name__}: `respond` turned its state from {was} into {now}. "
            "Have `start` return arrays of the types and shapes that `respond` does."
        )
