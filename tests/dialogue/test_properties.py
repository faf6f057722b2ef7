"""What holds for any task, any style of user and any policy."""

import random
from functools import partial

import jax
import numpy as np
import pytest
from compiling import brief_programs
from hypothesis import given
from hypothesis import strategies as st
from probes import real_turns

from rejoinder import RejoinderError
from rejoinder.arrays.compilation import brief_program
from rejoinder.arrays.lanes import over_batch
from rejoinder.dialogue.controls import Echo
from rejoinder.dialogue.environment.core import DialogueEnvironment
from rejoinder.dialogue.environment.errors import errors_of
from rejoinder.dialogue.simulation import BATCH, Dialogues, Player
from rejoinder.dialogue.turns import silent_user
from rejoinder.dialogue.users.base import User
from rejoinder.learn import chance, rollout
from rejoinder.learn.environment import Ending
from rejoinder.learn.networks import NetworkPolicy
from rejoinder.tasks.goals import drop_needless_fallbacks, solvable
from rejoinder.tasks.loading import load_task
from rejoinder.tasks.sampling import sample_goals
from rejoinder.tasks.schema.definition import TaskSchema
from rejoinder.tasks.tables import index
from rejoinder.tasks.tables.files import table_from_rows
from rejoinder.tasks.task import Task
from rejoinder.training.simulator import Simulator, demonstrate_goals, play_goals
from rejoinder.training.transcripts import transcribe


def random_task(seed, domains=None):
    rng, parts, tables = random.Random(seed), {}, {}
    for name in "abcdefgh"[: domains or rng.randint(1, 4)]:
        search = rng.sample(["name", "kind", "zone", "cost"], rng.randint(1, 4))
        parts[name] = {
            "table": name,
            "search": search,
            "request": ["phone", *rng.sample(["kind", "zone"], rng.randint(0, 1))],
            "compare": {"cost": rng.choice(["at least", "at most"])} if "cost" in search else {},
            "book": rng.choice([{}, {"day": ["mon", "tue"]}, {"day": ["mon", "tue"], "people": "number"}]),
        }
        rows = [
            {
                "name": f"{name} {row}",
                "kind": rng.choice(["x", "y", "z", ""]),
                "zone": f"zone {rng.randrange(5)}",
                "cost": rng.choice(["", *map(str, range(1, 30))]) if row else "7",
                "phone": rng.choice(["", f"0{row}"]),
            }
            for row in range(rng.choice([1, 9, 70, 300]))
        ]
        columns = TaskSchema(name="r", domains={name: parts[name]}).domains[name].columns
        tables[name] = table_from_rows(rows, columns, name)
    return Task(TaskSchema(name="random", domains=parts), tables)


@given(st.integers(0, 10**6))
def test_sampled_goals_have_solutions_and_first_choices_have_none(seed):
    task = random_task(seed)
    goals = sample_goals(task, 200, seed)
    assert solvable(task, goals).all()
    assert drop_needless_fallbacks(task, goals) == 0


@given(st.integers(1, 200), st.integers(1, 3000), st.booleans(), st.sampled_from([1, 2**22]))
def test_bitsets_agree_with_plain_comparison(rows, values, ordered, budget):
    rng = np.random.default_rng(rows)
    cells = rng.integers(0, values + 1, rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(index, "_BUDGET", budget)  # a small one forces several digits
        bitsets = index.build_bitsets(cells, values, ordered)
    for code in (-1, 0, values, values + 1, values + 10**6, *cells[:5]):
        expected = (code <= 0) | (cells >= code if ordered else cells == code)
        found = index.row_numbers(index.rows_meeting(bitsets, ordered, np.array(code)))
        assert found.tolist() == np.flatnonzero(expected).tolist()


@pytest.fixture(scope="module", params=["town", "random"])
def simulator(request):
    if request.param == "town":
        yield Simulator(load_task("town"))
    else:
        with brief_programs():
            yield Simulator(random_task(5, domains=3))


def play(simulator, seed, noise, user="agenda"):
    """A batch of dialogues with a policy of random weights that heeds its prompts more or less."""
    rng = np.random.default_rng(seed)
    blank = jax.eval_shape(lambda seed: NetworkPolicy(simulator.spec, 128, seed), chance.root(0))
    policy = jax.tree.map(
        lambda leaf: np.float32(rng.normal(0, 0.15, leaf.shape) if leaf.shape else seed / 2), blank
    )
    goals = simulator.sample_goals(BATCH, seed, purpose=0)
    [played] = play_goals(
        simulator.environment(user, goals, False, noise), Player(policy), goals, BATCH, seed
    )
    return played


@pytest.mark.parametrize(("seed", "noise"), [(0, 0.0), (1, 0.3), (2, 0.0)])
def test_dialogues_end_and_the_agent_is_truthful(simulator, seed, noise):
    played = play(simulator, seed, noise)
    assert (played.episodes.final.ending != Ending.NONE).all()
    assert (played.scores.success | ~played.scores.strict_success).all()
    assert played.scores.strict_success.any()
    for number in range(150):
        for step, turn in enumerate(transcribe(simulator.task, played, number)["turns"]):
            assert turn["user"]
            assert turn["system"]
            check_truth(simulator.task, played.episodes.trace.reply.row[step, number], turn["system"])


def test_dialogues_played_in_turn_are_those_of_one_program_for_all(simulator):
    goals, policy, seed = simulator.sample_goals(BATCH, 0, purpose=0), Echo(simulator.spec), chance.root(7)
    env = simulator.environment("mixed", goals, False, 0.3)
    dialogues = Dialogues(env)
    in_turn = dialogues.play(Player(policy), dialogues.open(goals, 0, 0, 300), seed).episodes

    @brief_program
    def at_once(env, goals):
        opened = over_batch(env.open)(goals, chance.split(chance.root(0, 1000), 300))
        return rollout.play(env, rollout.deployed(policy), opened, seed)

    whole = jax.device_get(at_once(env, goals.select(np.arange(300))))
    assert (in_turn.real == whole.real).all()
    assert len(set(whole.final.turn)) > 5
    jax.tree.map(partial(np.testing.assert_allclose, atol=1e-5), in_turn.final, whole.final)
    for own, other in zip(*(jax.tree.leaves(each.turns[:2]) for each in (in_turn, whole)), strict=True):
        assert (own[whole.real] == other[whole.real]).all()


def test_demonstrations_are_the_turns_of_the_dialogues_in_order(simulator):
    goals, player = simulator.sample_goals(BATCH, 0, purpose=0), Player(Echo(simulator.spec))
    env = simulator.environment("mixed", goals, False, 0.3)
    [played], [shown] = play_goals(env, player, goals, 300, 0), demonstrate_goals(env, player, goals, 300)
    jax.tree.map(partial(np.testing.assert_array_equal, strict=True), shown, real_turns(played.episodes))


def test_a_user_whose_state_changes_its_type_is_told_so(simulator):
    class Drifting(User):
        of = classmethod(lambda cls, task, training: cls())

        def start(self, world, goal, noisy, seed):
            return 0

        def respond(self, world, goal, state, reply, seed):
            return state + 0.5, silent_user(world), np.False_

    goals = simulator.sample_goals(BATCH, 0, purpose=0)
    env = DialogueEnvironment.of(simulator.world, Drifting(), goals, errors_of(simulator.task, 0))
    with pytest.raises(RejoinderError, match=r"Drifting: .* from int32\[\] into float32\[\]"):
        Dialogues(env)


def check_truth(task, rows, acts):
    for domain in task.domains:
        mine = [
            (intent, domain.find(slot), value) for intent, name, slot, value in acts if name == domain.name
        ]
        for intent, field, value in mine:
            if intent in ("Inform", "Recommend") and field and not field.detail:
                assert value == (field.texts[rows[domain.number]] or "unknown")
        if refused := {field.slot: value for intent, field, value in mine if intent == "NoOffer"}:
            assert task.query(domain.name, refused) == []


def test_no_booking_is_made_or_ended_without_a_yes(simulator):
    trace, real = (episodes := play(simulator, 2, 0.3, "shopper").episodes).trace, episodes.real[1:]
    reply, agreed = trace.reply, trace.heard.affirms[1:, :, None]
    booked = reply.acts.book[1:] & real[..., None]
    assert booked.sum() > 100
    assert (agreed & reply.proposed[:-1] & (reply.row[:-1] == reply.row[1:]))[booked].all()
    assert (agreed & reply.cancelling[:-1])[
        reply.cancelled[1:] & real[..., None] & ~trace.heard.cancels[1:]
    ].all()


def test_a_shoppers_goal_has_operators_and_keeps_a_solution(simulator):
    goals = play(simulator, 2, 0.0, "shopper").episodes.final.goal
    assert solvable(simulator.task, goals).all()
    assert {index.NOT, index.PAIR} < set(index.wish_parts(goals.want)[0].ravel())
    assert set(goals.sequel.ravel()) == {0, 1, 2, 3}


def test_a_misheard_wish_is_paid_back_by_the_end(simulator):
    played = play(simulator, 2, 0.3, "shopper")
    episodes, rewards = played.episodes, played.episodes.turns.outcome.reward
    plain = -0.1 * episodes.final.turn + np.where(played.scores.strict_success, 4, -2)
    opening = (
        (episodes.trace.said.values[0] > 0)
        & (episodes.trace.said.values[0] != episodes.trace.heard.values[0])
        & simulator.world.searched
    ).sum(-1)
    assert (rewards * episodes.real).sum(0) == pytest.approx(plain + 2 * opening, abs=1e-3)
    assert (rewards[episodes.real & ~episodes.turns.last] > 1).any()
