import random

import jax
import numpy as np
import pytest

from rejoinder.arrays.lanes import over_batch
from rejoinder.dialogue.formats.writing import write_user
from rejoinder.dialogue.ontology import NONE
from rejoinder.dialogue.turns import in_full, no_action, silent_system
from rejoinder.dialogue.users import user_class
from rejoinder.dialogue.users.vhus import training as vhus_training
from rejoinder.dialogue.users.vhus.corpus import read_examples
from rejoinder.dialogue.users.vhus.training import Recipe, Sizes, fitted_network, score_vhus
from rejoinder.dialogue.users.vhus.user import LearnedUser
from rejoinder.dialogue.world import World
from rejoinder.errors import RejoinderError
from rejoinder.learn import trees
from rejoinder.tasks.corpus import Dialogue, Turn, Wish
from rejoinder.tasks.goals import encode_goals
from rejoinder.tasks.loading import load_task
from rejoinder.tasks.schema.definition import TaskSchema
from rejoinder.tasks.tables.files import Table
from rejoinder.tasks.task import Task

SMALL = Recipe(Sizes(8, 2, 8), steps=250, rate=0.02)
GOAL = {"doctor": Wish({"area": "east"}, ["phone"], first={"area": "west"})}
ASK, BYE = ("Request", "doctor", "phone", "?"), ("bye", "general", "none", "none")


def area(value):
    return "Inform", "doctor", "area", value


def clinic(dialogues):
    schema = {"table": "doctors.csv", "search": ["name", "area"], "request": ["phone"]}
    table = Table({"name": ["Ash", "Birch"], "area": ["east", "north"], "phone": ["1", "2"]}, "doctors")
    return Task(TaskSchema(name="clinic", domains={"doctor": schema}), {"doctor": table}, dialogues)


def scripted(number):
    """A user who repeats each wish until the system, which often stalls, has dealt with it."""
    rng, turns = random.Random(number), []
    refusal, answer = ("NoOffer", "doctor", "none", "none"), ("Inform", "doctor", "phone", "1")
    for wish, reply in ((area("west"), refusal), (area("east"), None), (ASK, answer)):
        while reply and rng.random() < 0.45:
            turns += [Turn("user", [wish]), Turn("system", [])]
        turns += [Turn("user", [wish]), Turn("system", [reply] if reply else [])]
    return Dialogue([*turns, Turn("user", [BYE])], GOAL, split="test" if number % 4 == 0 else "train")


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("cache")
        patch.setattr(vhus_training, "cache_folder", lambda: folder)
        yield clinic([scripted(number) for number in range(60)])


def test_slots_are_tagged_against_the_goal():
    turns = [
        Turn("user", [area("west"), ("Inform", "doctor", "name", "Birch")]),
        Turn("system", [area("north"), ("Inform", "doctor", "phone", "2")]),
        Turn(
            "user", [area("east"), ("Inform", "doctor", "name", "any"), ("thank", "general", "none", "none")]
        ),
        Turn("system", [area("east"), ("Inform", "doctor", "name", "Ash")]),
        Turn("user", [ASK]),
        Turn("system", [BYE]),
    ]
    task = clinic([Dialogue(turns, GOAL)])
    examples = jax.device_get(read_examples(task, World.of(task), task.dialogues * 2))

    def named(kinds, masks):
        rows = masks[: len(kinds) * len(task.fields)].reshape(len(kinds), -1)
        return {f"{kinds[kind]} {task.fields[field].slot}" for kind, field in np.argwhere(rows)}

    said = [
        named(["first", "fallback", "any", "asks"], row) for row in examples.tokens & examples.cues.sayable
    ]
    heard = [named(["right", "wrong", "requested", "irrelevant"], row) for row in examples.cues.reply]
    assert said == [{"first area"}, {"fallback area", "any name"}, {"asks phone"}] * 2
    assert heard == [set(), {"wrong area", "requested phone"}, {"right area", "irrelevant name"}] * 2
    assert examples.last.tolist() == [False, False, True] * 2


def test_it_beats_a_model_that_ignores_the_system(task):
    scores = score_vhus(task, recipe=SMALL)
    assert scores["vhus"]["act_f1"] == scores["vhus"]["ending_accuracy"] == 1
    assert scores["without_system"]["act_f1"] < 0.85
    assert scores["without_system"]["ending_accuracy"] < 0.95


def test_it_pursues_its_goal_in_a_simulated_dialogue(task):
    world, user = jax.device_put((World.of(task), LearnedUser(fitted_network(task, SMALL))))
    goals, seeds = encode_goals(task, [GOAL] * 2), np.uint32([1, 2])
    minds = jax.jit(over_batch(lambda goal, seed: user.start(world, goal, False, seed)))(goals, seeds)
    respond = jax.jit(over_batch(lambda *arguments: user.respond(world, *arguments)))

    helped, stalled = [], []
    for step in range(4):
        acts = no_action(world, 2)  # only the first of the two systems ever says anything
        acts.no_offer[0, 0] = step == 1
        acts.inform[0, task.domains[0].fields["phone"].number] = step == 3
        reply = jax.tree.map(lambda leaf: np.stack([leaf] * 2), silent_system(world))
        reply = reply._replace(acts=acts, values=np.where(acts.inform, 1, NONE))
        minds, turns, _ = jax.device_get(respond(goals, minds, reply, seeds + step))
        helped.append(write_user(task, in_full(world, trees.take(turns, 0))))
        stalled.append(write_user(task, in_full(world, trees.take(turns, 1))))
    assert helped[:3] == [[area("west")], [area("east")], [ASK]]
    assert turns.closes.tolist() == [True, False]
    assert stalled == [[area("west")]] * 4


def test_the_cache_follows_the_training_split_and_mends_itself(task):
    def files():
        return {path: path.stat().st_mtime_ns for path in vhus_training.cache_folder().glob("vhus/*")}

    brief, others = SMALL._replace(steps=3), files()
    fitted_network(task, brief)
    (path,) = files().keys() - others
    before, whole = files(), path.read_bytes()
    fitted_network(clinic(task.split("train")), brief)
    assert files() == before

    path.write_bytes(whole[:-9])
    fitted_network(task, brief)
    assert path.read_bytes() == whole

    fitted_network(clinic(task.dialogues[::-1]), brief)
    assert len(files()) == len(before) + 1


def test_a_task_without_logs_is_refused():
    with pytest.raises(RejoinderError, match=r"town: .* needs logged dialogues with goals.*agenda user"):
        user_class("vhus").of(load_task("town"), training=True)
