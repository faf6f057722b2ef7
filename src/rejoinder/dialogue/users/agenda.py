"""The agenda user (Schatzmann et al. 2007), drawn anew from a population of styles for each dialogue.

A turn has two steps. The reactions take in the system's turn and update the agenda, and then the user speaks.
A shopper is such a user who keeps wishes back, judges the rows shown, and tires; see shopping.py.
"""

from typing import Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from rejoinder.dialogue.turns import SystemTurn, UserTurn
from rejoinder.dialogue.users import reactions, shopping
from rejoinder.dialogue.users.base import User
from rejoinder.dialogue.users.plan import make_plan, one_of, whim
from rejoinder.dialogue.users.rates import measure_population
from rejoinder.dialogue.users.speaking import Urgent, speak
from rejoinder.dialogue.users.state import Agenda, open_items
from rejoinder.dialogue.users.styles import (
    UNIFORM_TALK,
    Habits,
    Population,
    draw_style,
    is_held_out,
    is_shopper,
)
from rejoinder.dialogue.world import World
from rejoinder.learn import chance, trees
from rejoinder.tasks.goals import ABSENT, Goal
from rejoinder.tasks.task import Task
from rejoinder.tasks.values import UNSET

REMINDERS = 2
"""On a noisy line, how often a user repeats a value that the system's read-back leaves out."""
MIXED_SHOPPERS = 0.5


class AgendaUser(User):
    version = 3

    population: Population
    training: Bool[Array, ""]
    notices: Float[Array, ""] = eqx.field(default=np.float32(shopping.NOTICES), kw_only=True)

    @classmethod
    def of(cls, task: Task, training: bool) -> Self:
        return cls(measure_population(task), np.bool_(training))  # type: ignore[arg-type]

    def adapt(self, world: World, goal: Goal, seed: chance.Seed) -> Goal:
        shops = is_shopper(self.population, chance.fold(seed, 0))
        return trees.where(shops, shopping.shopping_goal(world, goal, chance.fold(seed, 5)), goal)

    def start(self, world: World, goal: Goal, noisy: Bool[Array, ""], seed: chance.Seed) -> Agenda:
        seeds = chance.split(seed, 5)
        style = draw_style(self.population, self.training, seeds[0])
        habits = style.habits
        fickle, want = whim(world, goal, habits, seeds[1])
        want = jnp.where(goal.earlier > UNSET, goal.earlier, want)
        plan = make_plan(world, goal._replace(first=want), habits, seeds[2])
        wishes = world.searched & (want > UNSET) & ~fickle
        browsing = shopping.start_browsing(world, wishes, plan.inform_at, style, self.notices, seeds[4])
        unsaid = (want > UNSET) | (goal.source != ABSENT)
        books = world.bookable & world.any_in_domain(world.detail & unsaid)
        has_choice = world.any_in_domain(world.label & world.searched & ~unsaid)
        only_browsing = world.has_table & ~books & ~world.any_in_domain(goal.asks)
        asks_for_one = only_browsing | ((habits.leaves_choice | style.shops) & has_choice)
        no_fields, no_domains = jnp.zeros_like(unsaid), jnp.zeros_like(books)
        return Agenda(
            style=style,
            plan=plan,
            want=want,
            fickle=fickle,
            unsaid=unsaid & ~browsing.withheld,
            said=no_fields,
            disputed=no_fields,
            heard_back=no_fields,
            reminders=jnp.full_like(want, REMINDERS),
            unanswered=goal.asks,
            early=habits.asks_early & one_of(goal.asks, seeds[3]),
            opened=no_domains,
            named=no_domains,
            awaits_offer=(goal.order != ABSENT) & asks_for_one,
            awaits_booking=books,
            noisy=noisy,
            choosy=habits.declines_entity,
            stalls=jnp.int32(0),
            browsing=browsing,
            wants_booking=books,
            has_sequel=goal.sequel > 0,
            adding=no_domains,
            cancelling=no_domains,
        )

    def respond(
        self, world: World, goal: Goal, state: Agenda, reply: SystemTurn, seed: chance.Seed
    ) -> tuple[Agenda, UserTurn, Bool[Array, ""]]:
        seeds, shops = chance.split(seed, 5), state.style.shops
        agenda, relinked = reactions.follow_entities(world, goal, state, reply)
        selects = reactions.choose_from_list(world, agenda, reply)
        agenda = reactions.check_values(world, goal, agenda, reply, selects, seeds[3])
        agenda, fallbacks, gives_up = reactions.fall_back(world, goal, agenda, reply, seeds[4])
        agenda, another = reactions.turn_entity_down(world, goal, agenda, reply)
        amended = fallbacks | agenda.disputed
        agenda, served = reactions.accept_results(world, goal, agenda, reply, amended, another)

        affirms, negates = reactions.say_yes_or_no(world, agenda, reply, amended | relinked, another)
        holds_on = (reply.proposed | reply.cancelling).any()
        agrees = affirms & holds_on
        agenda, reminders = reactions.remind(world, agenda, reply)
        answers, declines = reactions.answer_questions(world, agenda, reply, seeds[0])
        picks = reactions.leave_choice(world, agenda, reply)
        informs = (amended & ~(reply.relaxes & affirms)) | relinked | ((reminders | answers) & ~agrees)
        urgent = Urgent(informs, declines, another, picks, selects, affirms, negates, holds_on)
        only_reacts = (answers.any() | declines.any()) & agenda.style.habits.answers_only
        only_reacts |= picks.any() | agrees | agenda.cancelling.any()
        room = jnp.where(shops & ~agenda.opened.any(), 1, self._room(agenda, seeds[1]))
        agenda, turn = speak(world, goal, agenda, urgent, jnp.where(only_reacts, 0, room), seeds[2])

        progress = (open_items(agenda) < open_items(state)) | agrees | served
        progress |= (fallbacks | reminders | (state.disputed & ~agenda.disputed)).any() | another.any()
        stalls = jnp.where(progress | turn.closes | turn.opens.any(), 0, state.stalls + 1)
        browsing = shopping.wear(agenda.browsing, agenda.want, reply, served | agrees | turn.closes)
        tires = jnp.where(shops, browsing.weariness > browsing.stamina, stalls >= agenda.style.patience)
        return agenda._replace(stalls=stalls, browsing=browsing), turn, gives_up | tires

    def expects_read_back(self, state: Agenda) -> Array:
        return state.style.shops

    def traits(self, state: Agenda) -> dict[str, Array]:
        habits = state.style.habits
        return {"held_out": is_held_out(habits), **habits._asdict(), "shops": state.style.shops}

    def _room(self, agenda: Agenda, seed: chance.Seed) -> Array:
        """How many acts the user will put into this turn."""
        return 1 + (chance.uniform(seed) ** agenda.style.terseness > self.population.talk).sum()


class PlainUser(AgendaUser):
    """The textbook agenda user: none of the habits, and one to four acts a turn."""

    @classmethod
    def of(cls, task: Task, training: bool) -> Self:
        never = Habits(*np.zeros(len(Habits._fields), np.float32))
        return cls(Population(never, UNIFORM_TALK), np.bool_(training))  # type: ignore[arg-type]

    def traits(self, state: Agenda) -> dict[str, Array]:
        return {}


class Shopper(AgendaUser):
    """Shoppers alone. This and the next give an `AgendaUser`, so that all three share their programs."""

    @classmethod
    def of(cls, task: Task, training: bool) -> AgendaUser:  # type: ignore[override]
        return _with_shoppers(AgendaUser.of(task, training), 1)


class MixedUser(AgendaUser):
    @classmethod
    def of(cls, task: Task, training: bool) -> AgendaUser:  # type: ignore[override]
        return _with_shoppers(AgendaUser.of(task, training), MIXED_SHOPPERS)


def _with_shoppers(user: AgendaUser, share: float) -> AgendaUser:
    return AgendaUser(user.population._replace(shoppers=np.float32(share)), user.training)
