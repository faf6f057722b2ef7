"""What the index and the parsers settle, whatever the network's weights are."""

import pytest

from rejoinder.agent.sources import open_sources
from rejoinder.dialogue import acts as user
from rejoinder.english import cues
from rejoinder.english.headers import names_of
from rejoinder.english.journeys import end_after, moment_before
from rejoinder.english.polarity import is_negated_elsewhere, refuses
from rejoinder.english.quantities import read_number
from rejoinder.english.rates import period_in
from rejoinder.english.tokens import content_stems
from rejoinder.talk.context import Context
from rejoinder.talk.understanding.assembly import acts_of
from rejoinder.talk.understanding.labels import NO_SLOT, Mention, Reading
from rejoinder.talk.understanding.quotes import with_telling_quotes
from rejoinder.talk.understanding.reader import Reader
from rejoinder.tasks.loading import load_task

TASK = """
name = "shop"
[domains.bottle]
table = "bottles.csv"
label = "name"
search = ["name", "style", "strength", "price", "band", "peated"]
compare = { price = "at most" }
"""
BOTTLES = """\
name,style,strength,price,band,peated
Tormaig 12 Year Old,Sparkling,40,35,$,no
Tormaig 25 Year Old,Co-operative blend,46,180,$$$,yes
Inverlair 12 Year Old,Single malt,57,60,$$,yes
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    (folder / "task.toml").write_text(TASK)
    (folder / "bottles.csv").write_text(BOTTLES)
    task = load_task(folder)
    return Reader(task, open_sources(task))


def marked(text, *labels):
    """Each label is some words of the text, a slot and a role."""
    return [
        Mention(
            text.index(words), text.index(words) + len(words), ("bottle", slot) if slot else NO_SLOT, role
        )
        for words, slot, role in labels
    ]


def acts(shop, text, *labels, moves=()):
    context = Context(shop.task)
    reading = Reading("bottle", dict.fromkeys(moves, 1.0), marked(text, *labels))
    return acts_of(reading, text, context, shop.lexicons(context))


@pytest.mark.parametrize(
    ("text", "name", "is_refused"),
    [
        ("one with no [peat]", "peated", True),
        ("he doesn't like [peat] though", "peated", True),
        ("something [unpeated]", "peated", True),
        ("is there a [gluten] free one", "gluten", True),
        ("a [peated] one", "peated", False),
        ("no, [peated]", "peated", False),
        ("not an [unpeated] one", "peated", False),
        ("I can't live without [parking]", "parking", False),
        ("no [gluten] please", "gluten free", False),
        ("a [cordless] drill", "cordless", False),
    ],
)
def test_words_that_refuse_a_feature(text, name, is_refused):
    before, said, after = text.replace("]", "[").split("[")
    assert refuses(before, said, after, set(content_stems(name))) == is_refused


@pytest.mark.parametrize(
    ("text", "slot", "value"),
    [
        ("I don't want any peat", "peated", "no"),
        ("have you got an unpeated one", "peated", "no"),
        ("I'd like the tormaig 25", "name", "Tormaig 25 Year Old"),
        ("one of the $$$ ones", "band", "$$$"),
    ],
)
def test_what_the_table_settles(shop, text, slot, value):
    heard = shop.understand(text, Context(shop.task)).acts
    assert [(act.slot, act.values) for act in heard if isinstance(act, user.Inform)] == [(slot, (value,))]


@pytest.mark.parametrize(("words", "value"), [("some fizz", "Sparkling"), ("coop", "Co-operative blend")])
def test_a_value_that_is_hinted_at_or_shortened(shop, words, value):
    (wish,) = acts(shop, words, (words, "style", "="))
    assert wish.values == (value,) and wish.confidence < 1


def test_a_rough_amount_is_a_range_unless_its_column_is_a_bound(shop):
    assert acts(shop, "about 50", ("50", "strength", ">")) == [
        user.Inform("bottle", "strength", ("45", "55"), "between")
    ]
    assert acts(shop, "about 50", ("50", "price", "=")) == [user.Inform("bottle", "price", ("50",))]
    assert acts(shop, "what about 50", ("50", "strength", "=")) == [
        user.Inform("bottle", "strength", ("50",))
    ]


def test_a_bound_that_another_overrules_is_quoted_back(shop):
    labels = ("45", "strength", "<"), ("60", "strength", "<")
    assert user.Unmatched("bottle", "45") in acts(shop, "under 45 and under 60", *labels)
    assert user.Unmatched not in map(type, acts(shop, "under 45, sorry, under 60", *labels))


@pytest.mark.parametrize(
    ("text", "word", "moves", "act"),
    [
        ("the next cheapest", "cheapest", (), user.Step("bottle", "price")),
        ("I'll have the cheaper one", "cheaper", ("another",), user.Compare("bottle", "price")),
        ("which is cheapest of them all", "cheapest", ("compare",), user.Sort("bottle", "price")),
    ],
)
def test_what_a_ranking_is_of(shop, text, word, moves, act):
    assert acts(shop, text, (word, "price", "min"), moves=moves) == [act]


@pytest.mark.parametrize(
    ("before", "words", "is_quoted"),
    [
        ("", "that", False),
        ("", "bottles", False),
        ("", "other", False),
        ("", "cost", False),
        ("of those ", "three", False),
        ("for my ", "60", True),
        ("", "that sauna", True),
    ],
)
def test_only_words_that_may_hold_a_wish_are_quoted_back(shop, before, words, is_quoted):
    text = f"{before}{words} under 40"
    (lexicon,) = shop.lexicons(Context(shop.task)).values()
    indexes = dict(zip(lexicon.keys, lexicon.indexes, strict=True))
    quote, bound = marked(text, (words, "", "?"), ("40", "price", "<"))
    assert (quote in with_telling_quotes([quote, bound], text, indexes, False)) == is_quoted
    assert with_telling_quotes([quote], text, indexes, False) == [quote]


def test_an_hour_and_a_half_needs_no_article():
    assert read_number("hour and a half", "min") == "90"


def test_a_doubtful_value_that_no_row_has_is_quoted_back(shop):
    context = Context(shop.task)
    (likely,) = marked("ultra", ("ultra", "style", "="))
    for confidence, kind in ((0.9, user.Inform), (0.4, user.Unmatched)):
        reading = Reading("bottle", {}, [likely._replace(confidence=confidence)])
        assert [type(act) for act in acts_of(reading, "ultra", context, shop.lexicons(context))] == [kind]


def test_free_is_a_bound_and_no_order(shop):
    assert acts(shop, "free ones", ("free", "price", "min")) == [
        user.Inform("bottle", "price", ("0",), "at most")
    ]


def test_a_number_in_words_is_read_whole(shop):
    assert acts(shop, "twenty one or so pounds", ("twenty", "price", "=")) == [
        user.Inform("bottle", "price", ("twenty one",))
    ]
    assert acts(shop, "under 20 one day", ("20", "price", "<"))[0].values == ("20",)


GALLERY = """
name = "gallery"
[domains.picture]
table = "pictures.csv"
label = "title"
search = ["title", "medium", "artist", "day", "allergens", "opens"]
request = ["width cm", "height cm", "rent p/m", "description"]
lists = ["allergens"]
"""
PICTURES = """\
title,medium,artist,day,allergens,opens,width cm,height cm,rent p/m,description
Mend with Gold,Oil,Bex,Saturday,"milk, almond",09:00,40,50,£10,Banana yellow with no added glaze
Low Tide,Watercolour,Kit,Monday,"wheat, walnut",13:00,60,30,£20,A grey estuary under a wide sky
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gallery")
    (folder / "task.toml").write_text(GALLERY)
    (folder / "pictures.csv").write_text(PICTURES, "utf-8")
    task = load_task(folder)
    context = Context(task)
    lexicons = Reader(task, open_sources(task)).lexicons(context)

    def read(text, *labels):
        mentions = [each._replace(key=("picture", each.key[1])) for each in marked(text, *labels)]
        return acts_of(Reading("picture", {}, mentions), text, context, lexicons)

    return read


@pytest.mark.parametrize(
    ("words", "slot", "role", "values", "operator"),
    [
        ("oil painting", "medium", "=", {"Oil"}, None),
        ("mend my old bowl with gold", "title", "=", {"Mend with Gold"}, None),
        ("the weekend", "day", "=", {"saturday", "sunday"}, "any of"),
        ("nuts", "allergens", "!=", {"almond", "walnut"}, "is not"),
        ("dairy", "allergens", "!=", {"milk"}, "is not"),
        ("estuary", "description", "=", {"estuary"}, None),
    ],
)
def test_the_values_that_some_words_cover(read, words, slot, role, values, operator):
    (wish,) = read(words, (words, slot, role))
    assert (set(wish.values), wish.operator) == (values, operator)


def test_an_hour_keeps_its_part_of_the_day(read):
    (wish,) = read("at one in the afternoon", ("afternoon", "opens", "="))
    assert wish.values == ("one in the afternoon",)


def test_a_value_that_is_taken_back_is_no_exclusion(read):
    heard = read("oil, not watercolour", ("oil", "medium", "="), ("watercolour", "medium", "!="))
    assert heard == [user.Inform("picture", "medium", ("Oil",))]


@pytest.mark.parametrize(("word", "slots"), [("big", ["width cm", "height cm"]), ("tall", ["height cm"])])
def test_a_size_is_of_every_side(read, word, slots):
    assert read(f"how {word} is it", (word, "height cm", "ask")) == [
        user.Request("picture", s) for s in slots
    ]


def test_nobody_asks_for_the_category_that_they_give(read):
    heard = read("what did Bex paint", ("Bex", "artist", "="), ("paint", "artist", "ask"))
    assert heard == [user.Inform("picture", "artist", ("Bex",)), user.Show("picture")]


@pytest.mark.parametrize(
    ("text", "is_pronoun"),
    [
        ("I meant [one] leaving from York", True),
        ("I'd like [one] with a view", True),
        ("how about [one] for this Friday?", True),
        ("a table for [one] on Friday", False),
        ("a table for [one] with a view", False),
        ("I need [one] morning", False),
        ("make it [one] parking space", False),
    ],
)
def test_one_as_a_pronoun(text, is_pronoun):
    assert cues.is_pronoun(*text.replace("]", "[").split("[")) == is_pronoun


@pytest.mark.parametrize(
    ("header", "words", "period"),
    [
        ("Rent p/m", "rent per month", "month"),
        ("£/hr", "£ per hour", "hour"),
        ("Day rate", "day rate", "day"),
        ("Years exp", "years experience", ""),
        ("Min. booking", "minimum booking", ""),
        ("Opens pm", "opens pm", ""),
    ],
)
def test_a_header_is_spelled_out(header, words, period):
    assert (names_of(header), period_in(header)) == ([words], period)


def test_half_of_any_unit():
    assert (read_number("half a year", "month"), read_number("half a kilo", "g")) == ("6", "500")


@pytest.mark.parametrize(
    ("before", "end"),
    [
        ("a train out of ", "origin"),
        ("one that stops at the ", "destination"),
        ("change the departure to ", "origin"),
        ("change it to ", None),
        ("not from ", None),
        ("close to the ", None),
    ],
)
def test_the_words_before_a_place_tell_its_end_of_a_journey(before, end):
    assert end_after(before) == end


@pytest.mark.parametrize(
    ("text", "is_elsewhere"),
    [
        ("not booking yet, which one has [parking]?", True),
        ("not now, and one without [parking]", False),
        ("no wifi, [parking] or pets", False),
        ("not that. I hate [parking]", False),
        ("which one has [parking]?", False),
    ],
)
def test_a_negation_stays_in_its_clause(text, is_elsewhere):
    assert is_negated_elsewhere(*text.replace("]", "[").split("[")) == is_elsewhere


@pytest.mark.parametrize(
    ("before", "end"),
    [
        ("a taxi arriving no later than ", "destination"),
        ("one that gets me there by ", "destination"),
        ("arriving early, so setting off at ", "origin"),
        ("whose leaving time is below ", "origin"),
        ("leaving after 9 and there by ", ""),
        ("leaving from Ely by ", ""),
    ],
)
def test_the_verb_before_a_time_tells_the_end_of_the_journey(before, end):
    assert moment_before(before) == end


def test_a_point_of_the_compass_belongs_to_the_cuisine_after_it():
    assert cues.qualifies_a_region("one doing ", "north", "african")
    assert not cues.qualifies_a_region("in the ", "north", "african")
    assert not cues.qualifies_a_region("somewhere ", "north", "cheap")
