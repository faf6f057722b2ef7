"""The simulator makes each kind of error as often as it is told to, and the reader's are counted rightly."""

import jax
import numpy as np
import pytest
from bench import town

from rejoinder.arrays.lanes import over_batch
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.environment.errors import errors_of, reader_errors
from rejoinder.dialogue.environment.noise import mishear
from rejoinder.dialogue.turns import silent_user
from rejoinder.learn import chance
from rejoinder.tasks.tables.index import NOT, wish_code
from rejoinder.training.evaluation.reader_errors import ErrorTally
from rejoinder.training.reader.scoring import Outcome

TASK, WORLD = town()
AREA = TASK.domains[0].fields["area"]
SAID = AREA.choices[0]


@jax.jit
def _hear(world, turn, errors):
    return over_batch(lambda seed: mishear(world, turn, errors, errors.is_noisy * errors.exposure, seed))(
        chance.split(0, 20_000)
    )


def hearings(noise, training=False):
    """Of one turn that gives a restaurant's area and says yes."""
    turn = silent_user(WORLD)._replace(affirms=np.True_)
    turn.values[AREA.number] = SAID
    return jax.device_get(_hear(WORLD, turn, errors_of(TASK, noise, training)))


def test_without_noise_all_is_heard_with_certainty():
    heard = hearings(0)
    assert (heard.values[:, AREA.number] == SAID).all() and heard.affirms.all()
    assert (heard.confidence == 1).all() and not heard.unclear.any()


def test_uniform_noise_drops_or_confuses_an_act_with_the_given_chance():
    heard = hearings(0.3)
    values, confidence = heard.values[:, AREA.number], heard.confidence[:, AREA.number]
    shares = [(values == SAID).mean(), (values == 0).mean(), heard.affirms.mean()]
    assert shares == pytest.approx([0.7, 0.15, 0.7], abs=0.015)
    assert set(values) == {0, *AREA.choices}
    assert np.count_nonzero(heard.values) == np.count_nonzero(values)
    right, wrong = confidence[values == SAID], confidence[(values != SAID) & (values > 0)]
    assert (right[:, None] > wrong).mean() == pytest.approx(0.8, abs=0.03)


def test_in_training_half_of_the_turns_are_plain():
    misread = hearings("reader", training=True).values[:, AREA.number] != SAID
    always = hearings("reader").values[:, AREA.number] != SAID
    assert misread.mean() == pytest.approx(always.mean() / 2, abs=0.01)


def test_the_readers_errors_are_made_as_they_were_measured():
    heard, measured = hearings("reader"), reader_errors()
    values, rates = heard.values[:, AREA.number], measured.slots["category"]
    strays = np.delete(heard.values, AREA.number, 1).any(1)
    assert (values == 0).mean() == pytest.approx(rates.dropped + rates.wrong_slot, abs=0.01)
    assert (values == wish_code(NOT, SAID)).mean() == pytest.approx(rates.wrong_operator, abs=0.005)
    assert np.isin(values, AREA.choices[1:]).mean() == pytest.approx(rates.wrong_value, abs=0.005)
    assert 0 < strays[values == SAID].mean() < strays[values == 0].mean()
    assert not heard.values[:, WORLD.domain_of != 0].any()
    right = heard.confidence[values == SAID, AREA.number]
    assert right.mean() == pytest.approx(np.mean(measured.confidences["right category"]), abs=0.005)
    assert heard.unclear[values == SAID].mean() == pytest.approx(measured.flagged_otherwise, abs=0.01)


@pytest.mark.parametrize(
    ("heard", "fate"),
    [
        ([], "dropped"),
        ([("area", "hillside", None)], "wrong_value"),
        ([("area", "harbour", "is not")], "wrong_operator"),
        ([("food", "harbour", None)], "wrong_slot"),
        ([("area", "harbour", None), ("food", "thai", None)], "spurious"),
    ],
)
def test_each_error_of_the_reader_is_counted_once(heard, fate):
    meant, tally = [user.Inform("restaurant", "area", ("harbour",))], ErrorTally()
    acts = [user.Inform("restaurant", slot, (value,), how, confidence=0.4) for slot, value, how in heard]
    missed = set() if fate == "spurious" else {("inform", "restaurant", "area", "harbour")}
    tally.add(TASK, Outcome(None, missed, set(), False, [], meant, acts))
    errors = tally.errors()
    assert {name for name, share in errors.slots["category"]._asdict().items() if share} == {"said", fate}
    assert fate == "dropped" or set(errors.confidences[fate]) == {0.4}
