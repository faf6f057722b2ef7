"""Figures, words, owners, links and forms in whole turns, on the order desk with a car lot beside it."""

import random
import shutil
from datetime import datetime
from pathlib import Path

import msgspec
import pytest
from models import completion, model_server
from serving import Talk, client_of
from weights import with_the_expert

from rejoinder import TextAgent
from rejoinder.agent import replies as said
from rejoinder.agent.booking import Hooks
from rejoinder.agent.insight import explain
from rejoinder.dialogue import acts as user
from rejoinder.experiments.text.users import public_goals
from rejoinder.tasks.goals import ABSENT

CARS = """name,year,mileage,price,body,award,city,description
Toyota Yaris,2020,30000,"£9,000",Hatchback,1 Star,Leeds,"Tidy, with heated seats and one careful owner."
Toyota Corolla,2023,90000,"£12,500",Estate/tourer,2 Stars,York,"Seats five, and the cabin heats up fast."
BMW 320d,2022,12000,"£21,000",Saloon,3 Stars,Leeds,"Leather seats, a towing hitch and a full service history."
Audi A3,2012,8000,,Hatchback,3 Stars,New York,"Barely driven, and kept in a heated garage since it was new."
Honda City,2015,70000,"£4,000",Conv. soft top,1 Star,Riverside,"Open to the sky on the days that deserve it."
Honda City Sport,2016,65000,"£5,250",Saloon,2 Stars,York,"Quicker than it looks, and tows a small trailer."
"""
LOT = """
[domains.car]
table = "cars.csv"
search = ["name", "year", "price", "body", "award", "city"]
request = ["mileage", "description"]
compare = { year = "at least", price = "at most" }
decimal = "."
types = { award = "text" }

[domains."lost item"]
book = { item = "text", date = "date" }
"""
C17, REPORT = {"customer": "c17"}, "damage report"
OTHERS = [
    "A1002", "A1003", "A1005", "A1006", "A1008", "A1009", "A1010", "reading lamp", "bookcase", "wool rug",
    "sofa", "dining table", "mirror", "bedside", "being made", "38.5", "1150", "1,150", "c42", "c58",
]  # fmt: skip
"""What only the orders of other customers hold."""


@pytest.fixture(scope="module")
def speaker(tmp_path_factory):
    folder = shutil.copytree(
        Path(__file__).parents[2] / "examples" / "orders", tmp_path_factory.mktemp("t") / "t"
    )
    (folder / "cars.csv").write_text(CARS, "utf-8")
    with (folder / "task.toml").open("a", encoding="utf-8") as file:
        file.write(LOT)
    return TextAgent.load(with_the_expert(folder), now=datetime(2027, 1, 5, 12))


def inform(domain, slot, *values, operator=None):
    return user.Inform(domain, slot, values, operator)


def say(chat, *acts):
    return chat.say("...", list(acts)).text


def names(chat):
    conversation = chat.conversation
    found = conversation.sources["car"].search(conversation.wishes("car"), limit=9)
    return [row.cells["name"] for row in found.rows]


@pytest.mark.parametrize(
    ("slot", "values", "operator", "expected"),
    [
        ("name", ["toyotas"], None, "Yaris Corolla"),
        ("name", ["bmw", "Audi A3"], "any of", "320d A3"),
        ("name", ["honda city"], None, "City"),
        ("name", ["honda city", "toyotas"], "is not", "320d A3"),
        ("award", ["3 star"], None, "320d A3"),
        ("body", ["hatchbacks", "estate cars"], "any of", "Yaris Corolla A3"),
        ("body", ["saloons"], "is not", "Yaris Corolla A3 City"),
        ("city", ["york"], None, "Corolla Sport"),
        ("city", ["New Jersey"], None, ""),
        ("description", ["with heated seats"], None, "Yaris Corolla"),
        ("description", ["towing", "garage"], "any of", "Sport 320d A3"),
        ("description", ["seats"], "is not", "A3 City Sport"),
    ],
)
def test_typed_words_find_their_rows(speaker, slot, values, operator, expected):
    chat = speaker.chat()
    say(chat, inform("car", slot, *values, operator=operator))
    assert [name.split()[-1] for name in names(chat)] == expected.split()
    assert said.Check not in map(type, chat.conversation.last)


@pytest.mark.parametrize(
    ("slot", "text", "meant"),
    [("city", "near the river", "Riverside"), ("body", "convertible", "Conv. soft top"),
     ("body", "family tourer", "Estate/tourer")],
)  # fmt: skip
def test_a_value_that_only_resembles_the_words_is_checked(speaker, slot, text, meant):
    chat = speaker.chat()
    say(chat, inform("car", slot, text))
    (question,) = chat.conversation.questions
    assert (type(question), question.wish.values) == (said.Check, (meant,))


def test_part_of_a_name_is_searched_and_narrowed(speaker):
    chat = speaker.chat()
    assert "Toyota Yaris" in say(chat, inform("car", "name", "toyotas"), user.Sort("car", "price"))
    reply = say(chat, inform("car", "name", "yaris", operator="is not"), user.Aggregate("car"))
    assert "1 car with “toyota” in the name without “yaris” in the name" in reply


def test_the_best_description_is_told_and_words_that_none_has_are_quoted(speaker):
    reply = say(speaker.chat(), inform("car", "description", "plush heated seats"))
    assert all(words in reply for words in ("“plush”", "2 cars", "Toyota Yaris", "one careful owner"))
    chat = speaker.chat()
    assert "no car" in say(chat, inform("car", "description", "leather garage"))
    assert not chat.conversation.listed("car")


@pytest.mark.parametrize(
    ("acts", "words"),
    [
        ([user.Aggregate("car", "price", "average")], "6 cars is £10,350. That leaves out one whose price"),
        ([inform("car", "name", "hondas"), user.Aggregate("car", "price", "total")], "adds up to £9,250."),
        (
            [inform("car", "city", "york"), user.Aggregate("car", "year", "average")],
            "2 cars in york is 2019.5",
        ),
        (
            [user.Aggregate("car", "city", "commonest")],
            "Leeds and York tie as the commonest city, with 2 each",
        ),
        ([inform("car", "award", "3 Stars"), user.Options("car", "city")], "I have Leeds and New York."),
        ([inform("car", "city", "Leeds"), user.Options("car", "year")], "I have 2020 and 2022."),
        ([user.Aggregate("car", "city", "total")], "cannot tell"),
        ([inform("car", "name", "audi"), user.Aggregate("car", "price", "average")], "cannot tell"),
        ([inform("car", "year", "2030"), user.Aggregate("car", "price", "average")], "I have no car"),
    ],
)
def test_figures_are_of_the_matches(speaker, acts, words):
    assert words in say(speaker.chat(), *acts)


def test_an_earlier_constraint_does_not_answer_its_own_question(speaker):
    chat = speaker.chat()
    say(chat, inform("car", "city", "Leeds"))
    assert "Leeds, York, New York and Riverside" in say(chat, user.Options("car", "city"))
    say(chat, inform("car", "name", "BMW 320d"))
    assert "2 cars in Leeds" in say(chat, user.Aggregate("car"))
    assert names(chat) == ["BMW 320d"]


def test_two_leanings_weigh_together_and_are_saved(speaker):
    recent, unworn, chat = user.Sort("car", "year", True), user.Sort("car", "mileage"), speaker.chat()
    assert "Corolla" in say(chat, recent)
    assert "Audi" in say(chat, unworn)
    assert all(words in say(chat, recent, unworn) for words in ("BMW", "2022", "12"))
    chat = speaker.restore(chat.save())
    say(chat, user.Show("car", count=3))
    assert [row.cells["name"] for row in chat.conversation.listed("car")] == [
        "BMW 320d",
        "Toyota Yaris",
        "Toyota Corolla",
    ]


def test_a_question_with_nothing_named_is_about_the_callers_own_rows(speaker):
    chat = speaker.chat(caller=C17)
    say(chat, user.Request("order", "total"))
    (listing,) = (act for act in chat.conversation.last if isinstance(act, said.Listing))
    assert [row.cells["total"] for row in listing.rows] == ["£340.00", "£129.00", "£62.00"]
    assert "£531.00" in say(chat, user.Aggregate("order", "total", "total"))
    only = speaker.chat(caller={"customer": "c71"})
    assert say(only, user.Verify("order", "status", ("ready",))).startswith("Yes.")
    assert "You have no orders" in say(speaker.chat(caller={"customer": "new"}), user.Open("order"))


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (user.Recall(), "A1007"),
        (user.Recall(reference="a1004"), "desk chair"),
        (user.Recall(reference="A1002"), "no booking"),
        (user.Cancel(), "cannot change or cancel"),
        (user.Amend("order"), "cannot change or cancel"),
    ],
)
def test_an_order_is_no_booking(speaker, act, words):
    assert words in say(speaker.chat(caller=C17), act)


def test_another_callers_row_is_answered_as_one_that_does_not_exist(speaker):
    for slot, held, unheld in (("order", "A1008", "A1000"), ("item", "wool rug", "silk mat")):
        one, other = (say(speaker.chat(caller=C17), inform("order", slot, text)) for text in (held, unheld))
        assert one.replace(held, unheld) == other


@pytest.mark.parametrize("domain", ["order", REPORT])
def test_a_customer_with_no_caller_must_sign_in(speaker, domain):
    assert say(speaker.chat(), inform(domain, "order", "A1004"), user.Book(domain)).count("sign in") == 1
    assert speaker.agent.sources["order"].search([]).count == 0


def test_random_turns_show_nothing_of_other_callers(speaker):
    """Another customer talks in between, so that whatever is kept of their turns could show."""
    draw, typed = (
        random.Random(0),
        ["A100", "A1000", "lamp", "table", "ready", "North Road", "100", "2027-01-01"],
    )
    slots = list(speaker.agent.task.require("order", "").fields)
    operators = [None, None, "is not", "at most", "above", "contains", "lacks"]
    seen = ""
    for caller in [C17, C17, None] * 8:
        chat, other = speaker.chat("one", caller), speaker.chat(caller={"customer": "c42"})
        for _ in range(12):
            slot, text = draw.choice(slots), draw.choice(typed)
            act = draw.choice(
                [
                    inform("order", slot, text, operator=draw.choice(operators)),
                    draw.choice([user.Request, user.Options, user.Sort, user.Step, user.DontCare])(
                        "order", slot
                    ),
                    draw.choice([user.Show, user.Nearest, user.Another, user.Suggest, user.Select])("order"),
                    user.Aggregate("order", slot, draw.choice(["count", "average", "total", "commonest"])),
                    draw.choice([user.Describe("order", (text,)), user.Compare("order", slot, of=(text, 2))]),
                    draw.choice(
                        [user.Request("branch", "phone"), inform(REPORT, "order", text), user.Affirm()]
                    ),
                ]
            )
            other.say("...", [act])
            answer = chat.say("...", [act])
            insight = explain(speaker.agent, chat.conversation, answer.reply)
            shown = [answer.text, list(answer.reply), chat.quick_replies, chat.chips, insight.matches]
            seen += msgspec.json.encode(shown).decode() + chat.save().partition('"tracker"')[0]
            assert getattr(insight.matches, "count", 0) <= 3
    assert all(words in seen for words in ("A1004", "floor lamp", "closest", "sign in"))
    assert [words for words in OTHERS if words in seen] == []


def test_a_language_model_is_sent_nothing_of_other_callers_and_cannot_name_it(speaker):
    guess = msgspec.json.encode({"acts": [inform("order", "item", "wool rug")]}).decode()
    with model_server(lambda _: completion(guess)) as server:
        chat = TextAgent.load(speaker.agent.run.path, llm=server.url, model="m", llm_always=True).chat(
            caller=C17
        )
        replies = [chat.say(text).text for text in ("where is my rug, lamp or table?", "and order A100?")]
    assert len(server.requests) == 2
    assert [words for words in OTHERS if words in str([server.requests, replies])] == []


def test_a_served_conversation_keeps_its_callers_view(speaker, tmp_path):
    show = {"acts": [{"act": "show", "domain": "order"}], "explain": True}
    with client_of(speaker.agent.run.path, tmp_path / "store.sqlite") as client:
        talks = [Talk(client, caller={"customer": "c42"}), Talk(client, caller=C17), Talk(client)]
        other, own, nobodys = (client.post(f"{talk.path}/turns", json=show).text for talk in talks)
    assert ("wool rug" in other, "floor lamp" in own, "sign_in" in nobodys) == (True, True, True)
    assert "A100" not in nobodys
    assert [words for words in OTHERS if f'"{words}' in own] == []


def test_a_reference_opens_a_report_on_an_order_to_its_owner_alone(speaker, tmp_path):
    stored = TextAgent.load(speaker.agent.run.path, store=tmp_path / "store.sqlite")
    chat, details = stored.chat(caller=C17), {"order": "A1004", "problem": "bent", "email": "a@example.org"}
    say(chat, *(inform(REPORT, slot, value) for slot, value in details.items()))
    chat.say("yes")
    recall = user.Recall(reference=chat.conversation.bookings[0].reference)
    callers = [None, {"customer": "c42"}, C17 | {"channel": "web"}]
    assert ["A1004" in say(stored.chat(caller=caller), recall) for caller in callers] == [False, False, True]


def test_simulated_users_know_no_owned_rows(speaker):
    task = speaker.agent.task
    in_goals = (public_goals(task).order != ABSENT).any(axis=0)
    assert [each.name for each in task.domains if in_goals[each.number]] == ["branch", "car", "lost item"]


def test_a_link_is_followed_from_the_row_under_discussion(speaker):
    chat = speaker.chat(caller=C17)
    assert "Riverside" in say(chat, inform("order", "item", "chair"), user.Request("order", "branch"))
    assert "960202" in say(chat, user.Request("", "phone"))
    assert "960101" in say(chat, user.Request("branch", "phone"), inform("order", "order", "A1001"))
    assert "960303" in say(chat, inform("branch", "name", "North Road"), user.Request("branch", "phone"))


def test_a_form_is_read_back_and_goes_to_the_hook_on_a_yes(speaker, desk):
    chat = speaker.chat(caller=C17, hooks=Hooks(desk.book))
    assert "nothing of yours" in say(chat, inform(REPORT, "order", "A1002"))
    say(chat, inform(REPORT, "order", "a1004"), inform(REPORT, "problem", "a leg is broken"))
    assert say(chat, inform(REPORT, "email", "ann@example.org")).endswith("Shall I send it?")
    assert not desk.booked
    reply = chat.say("yes, send it").text
    assert "I have sent it. Your reference is R-1." in reply
    assert "book" not in reply + say(chat, user.Recall())
    assert "received" not in reply
    (sent,) = desk.booked
    assert (sent.details["order"], sent.details["problem"], sent.caller) == ("A1004", "a leg is broken", C17)


def test_the_date_of_a_loss_is_in_the_past(speaker):
    chat = speaker.chat()
    say(chat, inform("lost item", "date", "Sunday"))
    assert chat.conversation.details("lost item") == {"date": "2027-01-03"}


def test_a_question_that_only_a_linked_row_can_answer_goes_to_that_row(speaker):
    chat = speaker.chat(caller=C17)
    say(chat, user.Request("order", "branch", ("A1001",)))
    assert "Market Square closes at 17:30" in say(chat, user.Unmatched("order", "close", question=True))
