"""Dialogues on `town`, stepped one turn at a time, so that a test reads as a short script."""

from functools import cache

import jax
import numpy as np

from rejoinder.arrays.compilation import brief_program
from rejoinder.dialogue.environment.core import DialogueEnvironment
from rejoinder.dialogue.environment.errors import errors_of
from rejoinder.dialogue.expert import expert_action
from rejoinder.dialogue.formats.reading import LogCoder
from rejoinder.dialogue.formats.writing import act_names, write_system, write_user
from rejoinder.dialogue.rules.grounding import ground
from rejoinder.dialogue.rules.observation import observe
from rejoinder.dialogue.tracking.hearing import hear
from rejoinder.dialogue.tracking.tracker import blank_tracker, note
from rejoinder.dialogue.turns import silent_system, silent_user
from rejoinder.dialogue.users.agenda import AgendaUser
from rejoinder.dialogue.users.styles import Habits, Population
from rejoinder.dialogue.world import World
from rejoinder.learn import chance
from rejoinder.learn.environment import Ending
from rejoinder.tasks.corpus import Wish
from rejoinder.tasks.goals import encode_goals
from rejoinder.tasks.loading import load_task
from rejoinder.tasks.tables.operators import wish_text
from rejoinder.tasks.task import Task

_hear, _ground, _note, _observe, _expert = map(brief_program, (hear, ground, note, observe, expert_action))
_open, _deliver, _step, _score = map(
    brief_program,
    (
        DialogueEnvironment.open,
        DialogueEnvironment.deliver,
        DialogueEnvironment.step_with,
        DialogueEnvironment.score,
    ),
)


@cache
def town():
    """With one quirk more than the shipped one: the first two ferries share an id."""
    task = load_task("town")
    tables = {domain.name: domain.table for domain in task.domains}
    tables["ferry"].columns["sailing"][1] = "F101"
    task = Task(task.schema, tables)
    return task, World.of(task)


def acts(*texts):
    """Acts from "inform hotel area=harbour", "request hotel phone" or "thank"."""
    found = []
    for text in texts:
        intent, domain, rest = (*text.split(" ", 2), "general" if " " not in text else "none", "none")[:3]
        slot, _, value = rest.partition("=")
        found.append((intent, domain, slot, value or "none"))
    return found


def short(written):
    """The reverse of `acts`, as a set."""
    texts = (f"{i.lower()} {d} {s.lower()}={v}" for i, d, s, v in written)
    return {
        t.removesuffix("=?").removesuffix("=none").removesuffix(" none").removesuffix(" general")
        for t in texts
    }


def action(*names):
    known = act_names(town()[0])
    return np.isin(np.arange(len(known)), [known.index(name) for name in names])


def allowed(tracker):
    task, world = town()
    return set(np.array(act_names(task))[np.asarray(_observe(world, tracker).mask)].tolist())


class ScriptedUser(AgendaUser):
    """Takes the goal as it is. As a shopper they keep back just `withheld`, and notice nothing unprompted."""

    withheld: np.ndarray

    def adapt(self, world, goal, seed):
        return goal

    def start(self, world, goal, noisy, seed):
        agenda = super().start(world, goal, noisy, seed)
        shops, browsing = agenda.style.shops, agenda.browsing
        return agenda._replace(
            unsaid=(agenda.unsaid | browsing.withheld) & ~self.withheld,
            choosy=agenda.choosy & ~shops,
            browsing=browsing._replace(
                withheld=self.withheld, attentive=browsing.attentive & ~shops, wants_list=shops & False
            ),
        )


class Script:
    """Both sides are scripted."""

    def __init__(self):
        self.task, self.world = town()
        self.tracker, self.coder = jax.device_get(blank_tracker(self.world)), LogCoder(self.task)

    def user(self, *texts, confidence=1.0):
        turn = silent_user(self.world)
        turn.confidence[:] = confidence
        problems = self.coder.read_user(acts(*texts), turn)
        self.tracker = jax.device_get(_hear(self.world, self.tracker, turn))
        return problems

    def system(self, *names):
        reply = jax.device_get(_ground(self.world, self.tracker, action(*names)))
        self.tracker = jax.device_get(_note(self.world, self.tracker, reply))
        return short(write_system(self.task, reply, self.tracker.count))

    def allowed(self):
        return allowed(self.tracker)

    def belief(self):
        fields = (each for each in self.task.fields if self.tracker.belief[each.number])
        return {each.name: wish_text(each, self.tracker.belief[each.number]) for each in fields}


class Visit:
    """The agenda user, with the given habits and `pace` acts a turn, talks to a scripted system.

    `change` may alter the coded goal in place.
    """

    def __init__(
        self,
        goal,
        habits=(),
        pace=4,
        noise=0.0,
        seed=0,
        *,
        shops=False,
        withheld=(),
        read_back=None,
        change=id,
    ):
        self.task, self.world = town()
        goals = encode_goals(self.task, [{name: Wish(**wish) for name, wish in goal.items()}])
        rates = Habits(*(np.float32(name in habits) for name in Habits._fields))
        change(goals.select(0))
        population = Population(rates, np.float32(np.arange(1, 4) >= pace) * 2, np.float32(shops))
        user = ScriptedUser(
            population, np.False_, np.array([each.name in withheld for each in self.task.fields])
        )
        self.env = DialogueEnvironment.of(
            self.world, user, goals, errors_of(self.task, noise), read_back=read_back
        )
        self.seed, self.history, self.reply = seed, [], silent_system(self.world)
        self.state = jax.device_get(_open(self.env, goals.select(0), chance.root(seed)))

    @property
    def said(self):
        return short(write_user(self.task, self.state.said))

    def system(self, *names, change=lambda reply: reply):
        """The system's turn, which `change` may tamper with. Returns the user's answer."""
        return self._play(action(*names), change)

    def expert(self, turns=40, change=lambda reply: reply):
        while turns and self.state.ending == Ending.NONE:
            self._play(np.asarray(_expert(self.world, self.state.tracker)), change)
            turns -= 1
        return self

    def allowed(self):
        return allowed(self.state.tracker)

    def score(self):
        return jax.device_get(_score(self.env, self.state))

    def field(self, name):
        return next(each for each in self.task.fields if each.name == name)

    def _play(self, chosen, change):
        seen = jax.device_get(_observe(self.world, self.state.tracker))
        reply = change(jax.device_get(_ground(self.world, self.state.tracker, chosen)))
        self.reply = jax.device_get(_deliver(self.env, self.state, reply)[1])
        seed = chance.root(self.seed, 1 + len(self.history))
        self.state, outcome, _ = jax.device_get(_step(self.env, self.state, reply, seed))
        self.history.append((seen, chosen, outcome))
        return self.said
