from collections import Counter

import pytest

from rejoinder.errors import RejoinderError
from rejoinder.story.case import case_path, copy_case, load_case, parse_case, shipped_cases
from rejoinder.training.story.checking import oddities


def test_the_papers_scene_is_as_fixed():
    case = load_case("cards")
    effects = Counter(sum(case.topics[topic].low for topic in fact.topics) for fact in case.unknown_facts)
    assert (len(case.facts), len(case.topics), case.rules.pacify) == (84, 6, 6)
    assert effects == {0: 25, 3: 25, 9: 11}
    limits = [case.varied(name).thresholds for name in ("bold", "cowardly", "unknown")]
    assert limits == [[(52, 52)], [(39, 39)], [(30, 70)]]


@pytest.mark.parametrize("name", shipped_cases())
def test_shipped_cases_have_no_oddities(name):
    assert list(oddities(load_case(name))) == []


def test_a_yes_or_no_fact_needs_no_lie(tables):
    tables["facts"][1] = {"question": "How\n  many?", "truth": 3, "lie": 4}
    facts = parse_case(tables).facts
    assert (facts[0].truth, facts[0].lie) == ("Yes.", "No.")
    assert (facts[1].question, facts[1].truth) == ("How many?", "3")


@pytest.mark.parametrize(
    ("path", "value", "complaint"),
    [
        (("facts", 2, "topics"), ["vaze"], r"fact 3 \('Did you see it\?'\): topics: .* Did you mean 'vase'"),
        (("facts", 1, "who"), "bob", "fact 2 .*: who: unknown suspect 'bob'"),
        (("facts", 1, "lie"), "Here.", "fact 2 .*same as the truth"),
        (("facts", 1, "topic"), "vase", "fact 2 .*Did you mean 'topics'"),
        (("facts", 1, "truth"), "\x1b[2J", "fact 2 .*truth: holds a control character"),
        (("facts", 1, "question"), "Are you Ann?", "fact 2 .*an earlier fact asks the same"),
        (("facts", 1, "evidence"), "a shard", 'fact 2 .*Add "show"'),
        (("topics", "vase"), 13, "topics.vase: 13 is not a number from 0 to 1"),
        (("topics", "vase"), 0.125, "topics.vase: .*two decimals"),
        (("topics", "vase"), [0.2, 0.1], r"topics.vase: .*\[low, high\]"),
        (("suspects", "ann", "personality"), "bolt", "suspects.ann.personality: .*Did you mean 'bold'"),
        (("suspects", "ann", "cover_after"), 2, "suspects.ann: cover_after needs"),
        (("personalities",), {"odd": {}}, "personalities.odd: give either"),
        (("rules",), {"max_steps": 4}, "rules.max_steps: too few"),
        (("rules",), {"acts": ["pacify"]}, "rules.acts: .*able to ask"),
        (("facts",), [{"question": "Q", "truth": True, "known": True}], "nothing to ask"),
    ],
)
def test_a_mistake_is_named_with_its_place(tables, path, value, complaint):
    table = tables
    for key in path[:-1]:
        table = table[key]
    table[path[-1]] = value
    with pytest.raises(RejoinderError, match=f"mine.toml: .*{complaint}"):
        parse_case(tables, "mine.toml")


def test_a_truth_out_of_reach_is_noted(tables):
    tables["topics"] = {"vase": 0.39, "rug": 0.01}
    tables["suspects"]["ann"]["cover"] = 0.5
    notes = "\n".join(oddities(parse_case(tables).varied(without=["confirm"])))
    assert all(part in notes for part in ("cover story", "Did you see it?", "'rug'"))


def test_a_file_saved_on_windows_is_the_same_case(tmp_path):
    path = tmp_path / "case.toml"
    path.write_text(case_path("lighthouse").read_text(), encoding="utf-8-sig", newline="\r\n")
    assert load_case(path) == load_case("lighthouse")
    with pytest.raises(RejoinderError, match="exists already"):
        copy_case("cards", path)


def test_pictures_travel_with_a_copy_and_come_only_from_the_cases_folder(tmp_path):
    (tmp_path / "art").mkdir()
    (tmp_path / "art" / "ann.png").write_bytes(b"picture")

    def written(file):
        text = case_path("cake").read_text().replace("[suspects.ann]", f'[suspects.ann]\nfaces = "{file}"')
        (tmp_path / "case.toml").write_text(text)
        return tmp_path / "case.toml"

    copy_case(written("art/ann.png"), copy := tmp_path / "elsewhere" / "copy.toml")
    assert load_case(copy).cast[0].face_addresses["terrified"] == "data:image/png;base64,cGljdHVyZQ=="
    for file, complaint in [("../ann.png", "outside"), ("case.toml", "ends in"), ("bert.png", "there is no")]:
        with pytest.raises(RejoinderError, match=f"suspects.ann.faces.normal: .*{complaint}"):
            load_case(written(file))
