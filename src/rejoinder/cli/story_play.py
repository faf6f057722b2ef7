"""`rejoinder story play`: an interrogation at the terminal."""

import secrets
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rejoinder.cli.shared import say
from rejoinder.errors import RejoinderError
from rejoinder.runs.story import Interrogation
from rejoinder.story.game import KINDS, Game, GameView, Option, Reveal, Solution, StoryExchange, billing
from rejoinder.story.recordings import append_recordings, read_recordings
from rejoinder.story.typed import Guess, TypedMoves
from rejoinder.talk.understanding.closeness import SentenceMatcher

HELP = """\
  list, notes   what you can put to this suspect; what you have been told
  12            put question 12, or type a question in your own words
  ask           ask the next question that is open or in doubt
  confirm       ask what you already know, to catch a lie
  pacify, press calm her; lean on her
  show [12]     put evidence to her, or another's account
  to NAME       turn to another suspect
  hint          what the learned detective would do, and why
  {ending}
  help, quit"""
_CLOSE, _ACCUSE = "close         end, once all is answered", "accuse NAME   end, by naming the culprit"
_NO_MATCH = "That matches nothing that you can put to this suspect now. Type list, or help."
_BARS = "▁▂▃▄▅▆▇█"
_LINE = 80


def play_in_terminal(
    source: str, role: str, suspect: str | None, record: Path | None, seed: int | None
) -> None:
    if record and role != "detective":
        raise RejoinderError("--record: only what you do as the detective is recorded. Leave out --as.")
    scene = Interrogation.open(source, secrets.randbits(32) if seed is None else seed, suspect)
    if role != "detective":
        scene.suggest()  # refuses a case with no detective before anything is printed
    if record:
        append_recordings(record, [])  # so that a file that cannot take it is refused before the play
    cast = "".join(f"{one.name}: {one.about}\n" for one in scene.case.cast if one.about)
    print(*filter(None, [scene.case.title, *(scene.case.opening or "").split("\n"), cast]), sep="\n\n")
    with suppress(EOFError, KeyboardInterrupt):
        _question(scene) if role == "detective" else _be_questioned(scene, role == "suspect")
    if record and scene.exchanges:
        append_recordings(record, [scene.recording()])
        say(f"Recorded as number {len(read_recordings(record))} in {record}.")
    _tell_all(scene, scene.reveal())


def _question(scene: Game) -> None:
    who, commands = 0, HELP.format(ending=_ACCUSE if scene.case.culprits else _CLOSE)
    typed = TypedMoves(scene.case, SentenceMatcher)
    say("\n".join([*billing(scene.case, None).rules, commands]))
    while not scene.over:
        before = scene.view()
        line = _read(f"{scene.names[who]} ({scene.bands[who]}), {before.steps_left} steps left")
        word = line.lower().partition(" ")[0]
        if word == "quit":
            return
        if word == "help":
            say(commands)
        elif line.lower() in _REPORTS:
            _REPORTS[line.lower()](scene, who)
        elif line:
            who, option = _understood(scene, typed, line, who)
            if option:
                _narrate(scene, scene.make(option))
                who = option.suspect
                _announce(scene, before)


def _understood(scene: Game, typed: TypedMoves, line: str, who: int) -> tuple[int, Option | None]:
    """The suspect to whom the line turns, and its move if it has one."""
    word, _, rest = line.lower().partition(" ")
    if word in ("to", "accuse") and (len(rest.split()) < 3 or scene.case.suspect_called(rest) is not None):
        return _named(scene, word, rest, who)
    if word.isdecimal() or (word in KINDS and (rest or "0").isdecimal()):
        return who, _meant(scene, word, rest, who)
    if not rest and not word.endswith("?"):
        say("Type a question, or help.")
        return who, None
    return _guessed(scene, typed.guess(scene.options(), who, line), who)


def _named(scene: Game, word: str, name: str, who: int) -> tuple[int, Option | None]:
    named = scene.case.suspect_called(name)
    if word == "accuse" and not name:
        say("You have one accusation. Type accuse and a name.")
    elif named is None:
        say(f"Whom? Choose from: {', '.join(scene.case.suspects)}.")
    elif word == "to":
        return named, None
    else:
        return who, _meant(scene, word, "", named)
    return who, None


def _meant(scene: Game, word: str, number: str, who: int) -> Option | None:
    fitting = _fitting(scene.options(), word, word if word.isdecimal() else number, who)
    if fitting:
        made = sum((one.move.act, one.move.suspect) == ("confirm", who) for one in scene.exchanges)
        return fitting[made % len(fitting) if word == "confirm" else 0]
    if word == "close" and not scene.case.culprits:
        say(f"Facts with no answer yet: {scene.view().unanswered}. Ask them, or quit.")
    else:
        say("That move is not open with this suspect now. Type list, or help.")
    return None


def _fitting(options: Sequence[Option], word: str, number: str, who: int) -> list[Option]:
    acts = ("ask", "confirm") if word.isdecimal() else ("show", "confront") if word == "show" else (word,)
    fitting = [one for one in options if one.act in acts]
    if number:
        fitting = [one for one in fitting if one.fact is not None and str(one.fact + 1) == number]
    elif word == "ask":
        fitting = [one for one in fitting if one.status in ("open", "doubted")]
    if number and len(fitting) < 2:  # a number that only one suspect can answer turns to her
        return fitting
    return [one for one in fitting if one.suspect == who or one.act == "close"]


def _guessed(scene: Game, guess: Guess, who: int) -> tuple[int, Option | None]:
    if guess.aside:
        print(f"({guess.aside})")
    elif not guess.options:
        say(_NO_MATCH)
    elif guess.sure:
        return who, guess.options[0]
    else:
        say("Did you mean one of these? Type what stands before it.")
        _list(guess.options, scene)
        who = guess.options[0].suspect
    return who, None


def _show_questions(scene: Game, who: int) -> None:
    _list([one for one in scene.options() if one.suspect == who and one.fact is not None])


def _show_hint(scene: Game, _: int) -> None:
    if scene.detective is None:
        say("Hints come from a learned detective. Play a run of `rejoinder story train`.")
        return
    hint = scene.hint()
    _list([hint.move], scene)
    print(f"  {hint.why}")


def _list(options: list[Option], scene: Game | None = None) -> None:
    """Each option after the command that makes it. With `scene`, also whom it is for."""
    for one in options:
        command = f"{one.act} {one.fact + 1}" if one.fact is not None else one.act
        command += f" {list(scene.case.suspects)[one.suspect]}" if scene and one.act == "accuse" else ""
        whom = f"to {scene.names[one.suspect]}: " if scene else ""
        mark = "" if one.act != "ask" or one.status == "open" else f" [{one.status}]"
        print(f"  {command:<12} {whom}{one.words}{mark}")


def _announce(scene: Game, before: GameView) -> None:
    """Tell what the latest move has opened up."""
    now, known = scene.view(), {(one.act, one.suspect, one.fact) for one in before.options}
    questions = [one for one in now.options if one.fact is not None]
    if fresh := [one for one in questions if (one.act, one.suspect, one.fact) not in known]:
        print("New:")
        _list(fresh, scene)
    if doubted := [note for note in now.notebook if note.status == "doubted" and note not in before.notebook]:
        print(f"Now in doubt: {', '.join(str(note.fact + 1) for note in doubted)}.")
    for name, share, earlier in zip(scene.names, now.against, before.against, strict=False):
        if share == 100 > earlier:
            print(f"You have the whole proof against {name}.")
    if not now.steps_left and not now.over:
        print("Time is up. Accuse someone.")


def _show_notes(scene: Game, _: int) -> None:
    view = scene.view()
    for who, name in enumerate(scene.names):
        print(f"{name}, {view.bands[who]}" + (f": {view.against[who]}% of the proof" if view.against else ""))
        for note in (note for note in view.notebook if note.suspect == who):
            print(f"{note.fact + 1:4} {note.question} {note.answer} [{note.status}]")
    if view.evidence:
        print(f"Evidence: {'; '.join(view.evidence)}.")


_REPORTS = {"list": _show_questions, "notes": _show_notes, "hint": _show_hint}
"""Commands that make no move."""


def _be_questioned(scene: Game, answering: bool) -> None:
    while not scene.over:
        option, lie = scene.suggest(), None
        print(f"{scene.case.detective}: {option.words}", flush=True)
        if answering and (answers := scene.answers(option)):
            prompt = f"{scene.names[option.suspect]}: truth ({answers[False]}), lie ({answers[True]}) or quit"
            while (word := _read(prompt).lower()) not in ("t", "truth", "l", "lie", "quit"):
                say("Type t, l or quit.")
            if word == "quit":
                return
            lie = word.startswith("l")
        _narrate(scene, scene.make(option, lie), question=False)


def _narrate(scene: Game, exchange: StoryExchange, question: bool = True) -> None:
    if question:
        print(f"{scene.case.detective}: {exchange.move.words}")
    if exchange.reply:
        print(f"{scene.names[exchange.move.suspect]} ({exchange.band}): {exchange.reply}")
    if exchange.retort:
        print(f"{scene.case.detective}: {exchange.retort}")
    for narration in exchange.found:
        print(f"({narration})")
    sys.stdout.flush()


def _tell_ending(scene: Game, solution: Solution) -> None:
    outcomes = {"solved": "Solved", "unproven": "Right, but not proven", "escaped": "The culprit goes free"}
    heading = f"\n{outcomes[solution.outcome]}: it was {scene.names[solution.culprit]}."
    print(heading, *solution.ending.split("\n"), sep="\n\n")
    for piece in (piece for piece in solution.proof if not piece.heard):
        print(f"You missed, from {scene.names[piece.suspect]}: {piece.question}")


def _tell_all(scene: Game, reveal: Reveal) -> None:
    if reveal.solution:
        return _tell_ending(scene, reveal.solution)
    print(f"\nSteps: {reveal.steps}. Correct: {reveal.correct_rate:.0%}. Lies told: {len(reveal.lies)}.")
    for who, (name, fear) in enumerate(zip(scene.names, reveal.fear, strict=True)):
        hers = [
            n for n, exchange in enumerate(scene.exchanges) if exchange.move.suspect == who and exchange.reply
        ]
        print(f"\n{name} lies from a fear of {reveal.thresholds[who]:.2f}, and reached {max(fear):.2f}.")
        for start in range(0, len(hers), _LINE):
            part = hers[start : start + _LINE]
            print("  fear " + "".join(_BARS[round(fear[n + 1] * (len(_BARS) - 1))] for n in part))
            print(("  lies " + "".join("^" if n in reveal.lies else " " for n in part)).rstrip())
    for fact in reveal.standing_lies:
        print(f"A lie stood: {fact.question} {fact.lie} In truth: {fact.truth}")


def _read(prompt: str) -> str:
    if sys.stdin.isatty():
        print(f"{prompt}> ", end="", file=sys.stderr, flush=True)
    return " ".join(input().split())
