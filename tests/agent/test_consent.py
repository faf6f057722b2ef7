"""Random acts through random policies: nothing is written without agreement to exactly that."""

import random
from collections import Counter
from datetime import datetime

import pytest
from weights import with_random_weights

from rejoinder import Agent, Refusal
from rejoinder.agent import replies as said
from rejoinder.agent.booking import Hooks
from rejoinder.dialogue import acts as user

VALUES = {
    "restaurant": {
        "name": ["Tre Gatti", "El Faro", "Golden Dragon"], "food": ["thai", "korean"], "price": ["cheap"],
        "day": ["friday", "saturday", "doomsday"], "time": ["19:00", "20:00"], "people": ["2", "3", "0"],
    },
    "ferry": {
        "destination": ["Seal Point", "Puffin Island"], "day": ["monday"], "leaves": ["10:00", "banana"],
        "arrives": ["09:00"], "fare": ["7"], "people": ["1", "4"],
    },
    "taxi": {"from": ["the pier", "home"], "to": ["Anchor Inn"], "time": ["08:00", "22:00"], "car": ["red"]},
}  # fmt: skip
OPERATORS = [None, None, None, "is not", "at least", "below", "any of", "between", "contains"]
PLAIN = [
    user.Affirm, user.Negate, user.Book, user.Amend, user.Cancel, user.Decline, user.Availability,
    user.Another, user.Suggest, user.Show, user.Nearest, user.Open, user.Select, user.Pause, user.Help,
    user.Repeat, user.Thank, user.Bye, user.Restart, user.Recall, user.OffTopic, user.Unmatched,
]  # fmt: skip
OF_A_SLOT = [
    user.Request, user.DontCare, user.Refer, user.Sort, user.Step, user.Compare, user.Total, user.Options,
]  # fmt: skip


def random_act(draw, domain):
    slot = draw.choice(list(VALUES[domain]))
    values, sure = (draw.choice(VALUES[domain][slot]),), draw.choice([1.0, 1.0, 0.6, 0.2])
    return draw.choice(
        [
            user.Inform(domain, slot, values, draw.choice(OPERATORS), confidence=sure),
            user.Inform(domain, slot, values),
            draw.choice(PLAIN)(draw.choice([domain, ""])),
            draw.choice(PLAIN[:6])(domain),
            draw.choice(OF_A_SLOT)(domain, slot),
            draw.choice(
                [
                    user.Affirm(confidence=sure),
                    user.Book(domain, additional=True),
                    user.Book(domain, back=True),
                    user.Adjust(domain, slot, 1),
                    user.Verify(domain, slot, values),
                    user.Request(domain, slot, ("El Faro", 2)),
                    user.Request(domain, "Ref"),
                ]
            ),
        ]
    )


def random_turn(draw, usual, is_read_back):
    domain, lot = draw.choice([*VALUES, *[usual] * 6]), draw.random()
    extra = [random_act(draw, domain) for _ in range(draw.choice([0, 0, 1, 2]))]
    if is_read_back and lot > 0.5:
        return [user.Affirm(), *extra]
    if lot < 0.25:
        whole = [(slot, draw.choice(values[:2])) for slot, values in VALUES[domain].items()]
        left_out = ("food", "price", "leaves", "arrives", "fare", "car")
        return [user.Inform(domain, slot, (value,)) for slot, value in whole if slot not in left_out] + extra
    return [
        user.Affirm() if lot < 0.55 else user.Cancel() if lot < 0.62 else random_act(draw, domain),
        *extra,
    ]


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
