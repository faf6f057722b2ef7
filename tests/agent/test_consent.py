"""Random acts through random policies: nothing is written without agreement to exactly that."""

import random
from collections import Counter
from datetime import datetime

import pytest
from random_acts import VALUES, random_turn
from weights import with_random_weights

from rejoinder import Agent, Refusal
from rejoinder.agent import replies as said
from rejoinder.agent.booking import Hooks
from rejoinder.dialogue import acts as user


def terms(booking):
    return booking.domain, booking.row_key, booking.details, booking.replaces


def says(turn, domain, *kinds):
    return any(isinstance(act, kinds) and act.domain in ("", domain) for act in turn)


def agrees(turn, domain, also):
    sure = [act for act in turn if getattr(act, "confidence", 0) >= 0.8]
    return says(sure, domain, user.Affirm, also) and not says(
        turn, domain, user.Negate, user.Decline, user.Pause
    )


@pytest.mark.parametrize("seed", range(3))
def test_no_write_without_agreement_to_exactly_that(town_run, tmp_path, seed):
    run = with_random_weights(town_run, tmp_path / "run", seed)
    agent, draw, seen = Agent.load(run, now=datetime(2027, 1, 5)), random.Random(seed), Counter()
    calls = []

    def hook(kind, *answers):
        def call(booking):
            calls.append((kind, booking))
            if (answer := draw.choice(answers)) is None:
                raise TimeoutError
            return answer

        return call

    hooks = Hooks(
        hook("book", True, True, True, Refusal("", [{"time": "18:00"}]), None),
        hook("cancel", True, True, False, None),
    )
    for number in range(700):
        conversation, in_words = agent.conversation(hooks=hooks), number % 2 == 0
        for _ in range(10):
            before, last = conversation.bookings, conversation.last
            is_read_back = any(isinstance(act, said.ReadBack | said.ReadBackCancel) for act in last)
            turn = random_turn(draw, list(VALUES)[number % 3], is_read_back)
            calls.clear()
            try:
                assert conversation.respond(turn, in_words)
            except TimeoutError:
                assert (conversation.bookings, conversation.last) == (before, last)
            for kind, booking in calls:
                question = said.ReadBack if kind == "book" else said.ReadBackCancel
                asked = [terms(act.booking) for act in last if isinstance(act, question | said.DeskFailed)]
                if terms(booking) in asked and agrees(
                    turn, booking.domain, user.Book if kind == "book" else user.Cancel
                ):
                    seen[kind, bool(booking.replaces)] += 1
                else:
                    assert kind == "book" and not (in_words or booking.replaces), (last, turn)
                    assert says(turn, booking.domain, user.Book) and agrees(turn, booking.domain, user.Book)
                    assert "0" not in booking.details.values() and "doomsday" not in booking.details.values()
                    seen["order"] += 1
            given_up = {b.reference if kind == "cancel" else b.replaces for kind, b in calls}
            assert {b.reference for b in before if b not in conversation.bookings} <= given_up
            assert {b.key for b in conversation.bookings if b not in before} <= {b.key for _, b in calls}
        assert agent.restore(conversation.save()).bookings == conversation.bookings
    assert min(seen[kind] for kind in (("book", False), ("book", True), ("cancel", False), "order")) >= 10, (
        seen
    )
