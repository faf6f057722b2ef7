import pytest
from bench import acts, town

from rejoinder.tasks.corpus import Dialogue, Turn
from rejoinder.training.evaluation.outcome import judge_outcomes

INN, NAME, PHONE = "inform hotel name=Anchor Inn", "inform hotel name=any", "inform hotel phone=any"
ASKS, BOOK, THANKS = [INN, "request hotel phone"], "book hotel ref=1", [["thank"], ["bye"]]
DETAILS = [INN, "inform hotel day=monday", "inform hotel people=2", "inform hotel nights=2"]
HARBOUR, OLD_TOWN = ["inform hotel area=harbour"], ["inform hotel area=old town"]
GOOD = {
    "answered": [ASKS, [PHONE], *THANKS],
    "ends on the user's thanks": [ASKS, [PHONE], ["thank"]],
    "booked": [DETAILS, [BOOK], *THANKS],
    "told again": [HARBOUR, [NAME], OLD_TOWN, [NAME], *THANKS],
}
BAD = {
    "no goodbye": [ASKS, [PHONE]],
    "unanswered requests": [[INN], [NAME], ["request hotel phone", "thank"]],
    "stale facts": [HARBOUR, [NAME], OLD_TOWN, ["reqmore"], *THANKS],
    "bookings not made": [DETAILS, [NAME], *THANKS],
    "bookings not asked for": [[INN], [BOOK], *THANKS],
    "bookings with earlier details": [DETAILS, [BOOK], ["inform hotel people=3"], ["reqmore"], *THANKS],
    "searches with nothing told": [HARBOUR, ["reqmore"], *THANKS],
    "false denials": [ASKS, [PHONE, "nooffer hotel"], *THANKS],
    "requests passed over": [ASKS, ["reqmore"], ASKS, [PHONE], *THANKS],
}


@pytest.fixture(scope="module")
def verdicts():
    logs = [
        Dialogue([Turn(("user", "system")[n % 2], acts(*turn)) for n, turn in enumerate(turns)])
        for turns in (GOOD | BAD).values()
    ]
    return dict(zip(GOOD | BAD, judge_outcomes(*town(), logs), strict=True))


@pytest.mark.parametrize("name", GOOD)
def test_a_good_dialogue_shows_no_sign(verdicts, name):
    assert verdicts[name].signs == {} and verdicts[name].success > 0.9


@pytest.mark.parametrize("sign", BAD)
def test_each_fault_shows_its_own_sign_and_lowers_the_verdict(verdicts, sign):
    assert verdicts[sign].signs == {sign: 1}
    assert verdicts[sign].success < verdicts["answered"].success
