"""Random turns of a user of `town`, sensible often enough to reach bookings."""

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
    user.Describe, user.Aggregate,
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
                    user.Identify(domain, slot, values[0]),
                    user.Until(domain, slot, values[0]),
                    user.Cancel(all=True),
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
