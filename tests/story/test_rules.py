"""Small scripted interrogations."""

import jax
import numpy as np
import pytest

from rejoinder.errors import RejoinderError
from rejoinder.runs.story import Interrogation
from rejoinder.story import fear
from rejoinder.story.case import parse_case
from rejoinder.story.detectives import GENTLE, ScriptedDetective, dialogue_seeds, play_out, scores_of
from rejoinder.story.environment import REWARD_SCALE, Interview, Tactic
from rejoinder.story.game import Option
from rejoinder.story.recordings import append_recordings, demonstrations, first_step, take_step
from rejoinder.story.scene import Move, MoveKind, draw_all

pytestmark = pytest.mark.usefixtures("briefly")
ANN, BOB = 0, 1


def do(scene, act, fact=None, suspect=ANN, lie=None):
    (option,) = (one for one in scene.options() if (one.act, one.fact, one.suspect) == (act, fact, suspect))
    return scene.make(option, lie)


def statuses(scene):
    return {one.fact: one.status for one in scene.options() if one.act == "ask"}


def opening(env):
    return first_step(env, jax.tree.map(lambda part: part[0], draw_all(env.scene, np.uint32([0]))))


def test_the_hazard_peaks_at_the_threshold():
    grid = np.linspace(0, 1, 1001)
    assert [round(grid[fear.hazard(grid, rho).argmax()], 2) for rho in (2.232, 2.993)] == [0.52, 0.39]
    chances = fear.lying_chance(np.array([0, 26, 52, 90]), 52)
    assert chances == pytest.approx(
        [0, fear.hazard(0.26, fear.PEAK / 0.52) / fear.hazard(0.52, fear.PEAK / 0.52), 1, 1]
    )
    assert fear.band_of(np.array([0, 20, 21, 40, 41, 80, 81, 100])).tolist() == [0, 0, 1, 1, 2, 3, 4, 4]


def test_she_lies_once_fear_after_the_question_reaches_her_threshold(tables):
    scene = Interrogation(parse_case(tables))
    assert [do(scene, "ask", fact).reply for fact in (2, 3, 4, 1)] == ["Yes.", "Yes.", "No.", "Out."]
    assert do(scene, "close").reply is None
    reveal = scene.reveal()
    assert reveal.fear == [[0, 0.13, 0.26, 0.39, 0.39, 0.39]]
    assert (reveal.lies, reveal.wrong, reveal.correct_rate, reveal.steps) == ([2, 3], [1, 4], 0.5, 4)


def test_a_caught_lie_casts_doubt_on_all_since_the_last_check(pair):
    scene = Interrogation(pair)
    assert not do(scene, "confirm", 0).caught
    assert [do(scene, "ask", fact).reply for fact in (1, 2)] == ["Here.", "No."]
    do(scene, "ask", 3, BOB)
    assert [do(scene, "pacify").band for _ in range(3)] == ["normal"] * 3
    assert do(scene, "confirm", 0).caught
    assert statuses(scene) == {1: "doubted", 2: "doubted", 3: "heard", 4: "open"}
    assert do(scene, "ask", 2).reply == "Yes."
    assert not do(scene, "confirm", 0).caught
    assert statuses(scene)[2] == "checked"


def test_accounts_are_checked_against_each_other(pair):
    scene = Interrogation(pair)
    do(scene, "ask", 1)
    do(scene, "ask", 2)
    assert [do(scene, "ask", fact, BOB).disputed for fact in (1, 2)] == [False, True]
    assert statuses(scene) == {1: "checked", 2: "doubted", 3: "open", 4: "open"}


def test_pressing_cracks_a_cover_story_only_at_the_threshold(pair):
    scene = Interrogation(pair)
    do(scene, "ask", 1)
    assert [do(scene, "press").caught for _ in range(3)] == [False, True, False]
    assert not any(do(scene, "press", suspect=BOB).caught for _ in range(4))


def test_evidence_gets_the_truth_and_exposes_an_earlier_lie(pair):
    scene = Interrogation(pair)
    do(scene, "ask", 1)
    assert do(scene, "ask", 4).reply == "No."
    shown = do(scene, "show", 4)
    assert (shown.reply, shown.caught) == ("Yes.", True)
    assert 4 not in statuses(scene)
    assert scene.reveal().fear[ANN][-1] == 0.32


def test_a_player_who_is_the_suspect_decides_the_lies(pair):
    scene = Interrogation(pair)
    assert do(scene, "ask", 1, lie=True).reply == "Out."
    assert not do(scene, "confirm", 0, lie=False).caught
    assert scene.reveal().wrong == [1]


def test_moves_that_are_not_open_are_refused(pair):
    scene = Interrogation(pair)
    for act, suspect, fact in [
        ("close", 0, None),
        ("ask", 0, 0),
        ("show", 0, 1),
        ("ask", 2, 1),
        ("ask", 0, -1),
    ]:
        with pytest.raises(RejoinderError, match="not open"):
            scene.make(Option(act, suspect, fact, "", None))


def test_chance_lies_follow_the_hazard_curve(tables):
    tables["rules"] = {"lying": "chance"}
    env = Interview.of(parse_case(tables))
    wrong = np.asarray(
        play_out(env, ScriptedDetective(pacify_from=5), dialogue_seeds(0, 0, 4000)).final.wrong
    )
    assert wrong.mean(0)[1:] == pytest.approx(fear.lying_chance(np.array([0, 13, 26, 39]), 39), abs=0.025)
    assert abs(np.corrcoef(wrong[:, 2], wrong[:, 3])[0, 1]) < 0.05


def test_ranges_are_drawn_from_end_to_end(tables):
    tables["topics"]["vase"], tables["suspects"]["ann"]["fear"] = [0.01, 0.03], [0.1, 0.12]
    draws = draw_all(Interview.of(parse_case(tables).varied("unknown")).scene, dialogue_seeds(0, 0, 1000))
    seen = [np.unique(part).tolist() for part in (draws.threshold, draws.effect, draws.fear)]
    assert seen == [list(range(30, 71)), [1, 2, 3], [10, 11, 12]]


def test_the_policy_sees_nothing_hidden(pair):
    env = Interview.of(pair, hurried=True)
    state = take_step(env, opening(env)[0], Move(MoveKind.ASK.value, ANN, 2)).state
    hidden = jax.tree.map(lambda part: ~part if part.dtype == bool else part + 7, state)
    observe = jax.jit(Interview.observe)
    for ours, theirs in zip(
        observe(env, state), observe(env, hidden._replace(notebook=state.notebook)), strict=True
    ):
        assert (ours == theirs).all()


def test_rewards_add_up_to_steps_and_stakes(tables):
    env = Interview.of(parse_case(tables))

    def total(*moves):
        state, reward = opening(env)[0], 0
        for act, fact in (*moves, (MoveKind.CLOSE, 0)):
            step = take_step(env, state, Move(act.value, ANN, fact))
            state, reward = step.state, reward + step.outcome.reward / REWARD_SCALE
        return reward

    asks, pacify = [(MoveKind.ASK, fact) for fact in (1, 2, 3, 4)], (MoveKind.PACIFY, 0)
    best = total(*asks[:3], pacify, asks[3])
    assert best - total(pacify, *asks[:3], pacify, asks[3]) == pytest.approx(1, abs=1e-4)
    assert best - total(*asks) == pytest.approx(24 - 1, abs=1e-4)


def test_a_hurried_detective_cannot_stall(pair):
    env = Interview.of(pair, hurried=True)
    state, seen, _ = opening(env)
    for _ in range(4):
        assert seen.mask[Tactic.PACIFY]
        state, *_, seen, _ = take_step(env, state, Move(MoveKind.PACIFY.value, ANN, 0))
    for _ in range(6):
        assert seen.mask[Tactic.CONFIRM]
        state, *_, seen, _ = take_step(env, state, Move(MoveKind.CONFIRM.value, ANN, 0))
    assert np.flatnonzero(seen.mask[: len(Tactic)]).tolist() == [
        Tactic.ASK_HARMLESS,
        Tactic.ASK_TOUCHY,
        Tactic.SHOW,
    ]


def test_caution_alone_does_not_beat_a_cover_story(pair):
    env, seeds = Interview.of(pair), dialogue_seeds(0, 0, 1)
    cautious, checking = (
        scores_of(env, play_out(env, rule, seeds).final) for rule in (ScriptedDetective(1), GENTLE)
    )
    assert (cautious["correct_rate"], checking["correct_rate"], checking["asked_again"]) == (0.25, 1, 3)


def test_a_recording_replays_as_it_was_played_until_the_case_changes(tables, tmp_path):
    case, path = parse_case(tables), tmp_path / "mine.jsonl"
    scene = Interrogation(case)
    for move in [
        ("ask", 4),
        ("ask", 2),
        ("confirm", 0),
        ("pacify",),
        ("ask", 2),
        ("ask", 1),
        ("ask", 3),
        ("close",),
    ]:
        do(scene, *move)
    append_recordings(path, [scene.recording()])
    append_recordings(path, [scene.recording()])
    shown = demonstrations(case, path)
    assert shown.action.argmax(-1).tolist() == [1, 1, 4, 6, 3, 0, 1, 8] * 2
    assert shown.last.nonzero()[0].tolist() == [7, 15]
    assert shown.seen.mask[shown.action].all()

    tables["facts"].reverse()
    assert (demonstrations(parse_case(tables), path).action == shown.action).all()
    tables["facts"][0]["topics"] = []
    with pytest.raises(RejoinderError, match=r"mine.jsonl: line 1: move 2 .* another band"):
        demonstrations(parse_case(tables), path)
    tables["facts"][0]["question"] = "Reworded?"
    with pytest.raises(RejoinderError, match=r"line 1: move 1 \(ask Did you drop it\?\) is not possible"):
        demonstrations(parse_case(tables), path)
