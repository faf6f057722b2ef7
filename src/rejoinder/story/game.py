"""A live interrogation, with no user interface: the terminal and the web page both drive `Game`.

The rules are the three pure functions at the end, from which the JavaScript export is generated.
`page/game.js` puts words to their results as `Game` does.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import ArrayLike

from rejoinder.arrays.compilation import program, resident
from rejoinder.errors import RejoinderError
from rejoinder.learn import chance
from rejoinder.story.detectives import Detective, LearnedDetective, interview_for
from rejoinder.story.environment import Interview, Tactic
from rejoinder.story.fear import BANDS, TERROR
from rejoinder.story.hints import CONSIDERATIONS, PURPOSES, weighs_most
from rejoinder.story.plot import proof_of
from rejoinder.story.recordings import Recording, record
from rejoinder.story.scene import QUESTION_ACTS, Honesty, Move, MoveKind, Reaction, SceneState, Status
from rejoinder.story.schema import Case, Fact

KINDS = {kind.name.lower(): kind for kind in MoveKind} | {"confront": MoveKind.SHOW, "accuse": MoveKind.CLOSE}


@dataclass(frozen=True)
class Option:
    """A move open to the detective. `Game.make` takes it back."""

    act: str
    """ask, confirm, pacify, press, show, confront, and close or accuse."""
    suspect: int
    """A place in `Game.names`."""
    fact: int | None
    """A place in `case.facts`, if the move puts a question."""
    words: str
    status: str | None
    """What the notebook says of that fact: open, heard, repeated, checked, doubted or settled."""


@dataclass(frozen=True)
class Hint:
    move: Option
    why: str


@dataclass(frozen=True)
class StoryExchange:
    """A move and its reply, as the detective experiences them."""

    move: Option
    reply: str | None
    band: str
    """How the suspect looks afterwards."""
    caught: bool
    disputed: bool
    retort: str | None
    """What the detective says on catching a lie or hearing another account."""
    found: list[str]
    """The narration of evidence that this answer brings to hand."""


@dataclass(frozen=True)
class Note:
    """The answer that stands."""

    fact: int
    suspect: int
    question: str
    answer: str
    status: str
    """As an option's, or contradicted: another account can now be put to her."""


@dataclass(frozen=True)
class GameView:
    """All that the detective knows."""

    over: bool
    bands: list[str]
    options: list[Option]
    exchanges: list[StoryExchange]
    notebook: list[Note]
    unanswered: int
    """Questions that can be asked now and have no answer."""
    steps_left: int
    evidence: list[str]
    against: list[int]
    """In a mystery, how much of the proof against each suspect has been heard, in per cent."""


@dataclass(frozen=True)
class StandingLie:
    question: str
    lie: str
    truth: str


@dataclass(frozen=True)
class ProofPiece:
    suspect: int
    question: str
    answer: str
    heard: bool


@dataclass(frozen=True)
class Solution:
    culprit: int
    accused: int | None
    outcome: str
    """solved, unproven (the right one, without the proof) or escaped."""
    ending: str
    proof: list[ProofPiece]


@dataclass(frozen=True)
class Reveal:
    """What was hidden. Fear runs from 0 to 1."""

    thresholds: list[float]
    fear: list[list[float]]
    """For each suspect, her fear at the start and after every exchange."""
    lies: list[int]
    """Places in `Game.exchanges`."""
    secrets: list[int]
    """Those of the lies that kept a secret."""
    wrong: list[int]
    """Places in `case.facts` whose standing answer is a lie."""
    standing_lies: list[StandingLie]
    """Those in words. A mystery keeps them for the next play."""
    correct_rate: float
    steps: int
    solution: Solution | None


@dataclass(frozen=True)
class Billing:
    """What a player is told before the first move."""

    world: str
    name: str
    opening: str | None
    detective: str
    suspects: list[str]
    about: list[str | None]
    faces: list[dict[str, str]]
    """For each suspect, the writer's picture for every mood, as data URLs. Empty where the page draws her."""
    rules: list[str]
    max_steps: int
    can_watch: bool
    """There is a learned detective."""
    is_mystery: bool
    has_covers: bool


def billing(case: Case, detective: Detective | None) -> Billing:
    return Billing(
        world="story",
        name=case.title,
        opening=case.opening,
        detective=case.detective,
        suspects=[suspect.name for suspect in case.cast],
        about=[suspect.about for suspect in case.cast],
        faces=[suspect.face_addresses for suspect in case.cast],
        rules=list(_rules(case)),
        max_steps=case.max_steps,
        can_watch=detective is not None,
        is_mystery=bool(case.culprits),
        has_covers=any(suspect.cover for suspect in case.cast),
    )


def _rules(case: Case) -> Iterator[str]:
    acts = case.rules.acts
    secrets = any(fact.given(culprit).secret for fact in case.facts for culprit in case.solutions)
    if case.culprits:
        yield f"Find the culprit, gather the whole proof, and accuse. You have {case.max_steps} steps."
    else:
        yield f"Get a true answer to every question, then close the case. You have {case.max_steps} steps."
    yield "The frightened lie. Touchy questions frighten, and you see only how each suspect looks."
    if "pacify" in acts:
        yield "Pacify calms. A calm suspect may answer the same question differently."
    if any(suspect.cover for suspect in case.cast):
        yield "Someone with a cover story lies about everything, however calm, until caught."
    if "confirm" in acts:
        yield "Confirm asks what you already know. If it catches a lie, ask again what is then in doubt."
    if secrets:
        yield "The innocent have secrets too, and no amount of calm brings those out."
    if "show" in acts:
        yield "Nobody can lie in the face of evidence, or of another's account."
    if "press" in acts:
        yield f"Press frightens, and can crack a {'secret, once it is denied' if secrets else 'cover story'}."


class Game:
    """The player is the detective (`options`, `make`), or the suspect (`suggest`, `answers`, `make`).

    The same seed and moves give the same interrogation. Until `reveal`, nothing hidden is returned.
    """

    def __init__(self, case: Case, detective: Detective | None = None, seed: int = 0) -> None:
        self.case, self.detective, self.seed = case, detective, seed
        self.names = [suspect.name for suspect in case.cast]
        self.exchanges: list[StoryExchange] = []
        self.over = False
        self._env, self._seed = resident(interview_for(case, detective)), np.uint32(seed % 2**32)
        self._state, now = _begin(self._env, self._seed)
        self._now: Snapshot = jax.device_get(now)
        self._fear, self._reactions = [self._now.fear], list[Reaction]()
        self._told: dict[int, str] = {}
        self._turns = Counter[str]()
        self._by_rule = True

    @property
    def bands(self) -> list[str]:
        """How each suspect looks now."""
        return [BANDS[band] for band in self._now.band]

    def notebook(self) -> list[Note]:
        now, notes = self._now, []
        for number, answer in self._told.items():
            fact, status = self.case.facts[number], Status(now.status[number]).name.lower()
            if fact.contradiction and now.legal[MoveKind.SHOW, :, number].any():
                status = "contradicted"
            notes.append(Note(number, int(now.teller[number]), fact.question, answer, status))
        return notes

    def options(self) -> list[Option]:
        """Every move open to the detective; none once it is over."""
        return [] if self.over else [self._option(*move) for move in np.argwhere(self._now.legal).tolist()]

    def view(self) -> GameView:
        now, missing = self._now, np.flatnonzero(self._now.missing)
        return GameView(
            over=self.over,
            bands=self.bands,
            options=self.options(),
            exchanges=list(self.exchanges),
            notebook=self.notebook(),
            unanswered=int(now.unanswered),
            steps_left=self.case.max_steps - int(now.steps),
            evidence=[
                exhibit.name
                for number, exhibit in enumerate(self.case.exhibits.values())
                if number not in missing
            ],
            against=now.against.tolist(),
        )

    def suggest(self) -> Option:
        """The move that the learned detective would make now."""
        return self.hint().move

    def hint(self) -> Hint:
        """That move, and her reasons. It costs no step, and draws on nothing hidden."""
        if self.detective is None:
            raise RejoinderError("a case alone has no detective. Name a run of `rejoinder story train`.")
        *move, purpose, weightiest = np.asarray(
            _decide(self._env, self.detective, self._state, self._seed)
        ).tolist()
        option = self._option(*move)
        who, why = option.suspect, f"{PURPOSES[purpose]} {CONSIDERATIONS[weightiest]}".strip()
        share = self._now.against[who] if self.case.culprits else 0
        return Hint(option, why.format(name=self.names[who], band=self.bands[who], share=share))

    def answers(self, option: Option) -> dict[bool, str]:
        """For a player who is the suspect: her words, by whether they lie. Empty if she has no choice."""
        if option.act == "press":
            return {False: self._line("cracks", option.suspect), True: self._line("holds", option.suspect)}
        if option.fact is None or option.act not in ("ask", "confirm"):
            return {}
        return {False: self._fact(option.fact).truth, True: self._fact(option.fact).lie}

    def make(self, option: Option, lie: bool | None = None) -> StoryExchange:
        """Make a move. The suspect replies by the case's rules, unless `lie` decides for her."""
        move, before = _move(option), self._now
        within = all(0 <= place < size for place, size in zip(move, before.legal.shape, strict=True))
        if self.over or not within or not before.legal[move]:
            raise RejoinderError(f"{option.act}: that move is not open now. Choose one of the options.")
        option = self._option(*move)
        if option.fact is None:
            self._say(option.act, option.suspect)
        honesty = Honesty.BY_RULE if lie is None else Honesty(lie)
        self._state, *results = _advance(self._env, self._state, Move(*move), honesty.value)
        self._now, reaction = jax.device_get(results)
        self.over, self._by_rule = bool(self._now.over), self._by_rule and lie is None
        self._fear.append(self._now.fear)
        self._reactions.append(reaction)

        reply, caught, disputed = (
            self._reply(option, reaction),
            bool(reaction.caught),
            bool(reaction.disputed),
        )
        remark = "caught" if caught and option.act == "confirm" else "disputed" if disputed else None
        retort = remark and self._say(remark, option.suspect)
        arrived = zip(self.case.exhibits.values(), before.missing & ~self._now.missing, strict=False)
        found = [exhibit.narration for exhibit, is_new in arrived if is_new]
        band = self.bands[option.suspect]
        self.exchanges.append(StoryExchange(option, reply or None, band, caught, disputed, retort, found))
        return self.exchanges[-1]

    def reveal(self) -> Reveal:
        """The fear, the lies and the ending. It ends the interrogation, as the player now knows too much."""
        self.over, now = True, self._now
        wrong = np.flatnonzero(now.wrong).tolist()
        standing = [] if self.case.culprits else map(self._fact, wrong)
        return Reveal(
            thresholds=(now.threshold / TERROR).tolist(),
            fear=(np.stack(self._fear, 1) / TERROR).tolist(),
            lies=[place for place, one in enumerate(self._reactions) if one.lied],
            secrets=[place for place, one in enumerate(self._reactions) if one.lied and one.secret],
            wrong=wrong,
            standing_lies=[StandingLie(fact.question, fact.lie, fact.truth) for fact in standing],
            correct_rate=(len(self._told) - len(wrong)) / len(self.case.unknown_facts),
            steps=int(now.steps),
            solution=self._solution() if self.case.culprits else None,
        )

    def recording(self) -> Recording:
        """The detective's moves so far, for `append_recordings`."""
        if not self.exchanges or not self._by_rule:
            raise RejoinderError("nothing to record. Make some moves as the detective first.")
        moves = [Move(*_move(one.move)) for one in self.exchanges]
        return record(self.case, self._state.draw, moves, [BANDS.index(one.band) for one in self.exchanges])

    def _option(self, kind: int, suspect: int, number: int) -> Option:
        act = "accuse" if kind == MoveKind.CLOSE and self.case.culprits else MoveKind(kind).name.lower()
        if kind not in QUESTION_ACTS:
            return Option(act, suspect, None, self._line(act, suspect), None)
        fact = self.case.facts[number]
        words = self.case.showing(fact) if act == "show" else fact.question
        act = "confront" if act == "show" and fact.contradiction else act
        return Option(act, suspect, number, words, Status(self._now.status[number]).name.lower())

    def _reply(self, option: Option, reaction: Reaction) -> str:
        number = option.fact if option.act == "confirm" else int(reaction.told)
        answer = kind = None
        if number is not None and number >= 0:
            answer = self._fact(number).lie if reaction.lied else self._fact(number).truth
        if option.act == "press":
            kind = "cracks" if reaction.caught or answer else "holds"
        elif option.act == "pacify":
            kind = "calmed"
        elif option.act == "accuse" and not self._now.named:
            kind = "denies"
        elif option.act in ("show", "confront") and reaction.unchanged:
            kind = "insists"
        if answer and reaction.told >= 0:
            self._told[int(reaction.told)] = answer
        return " ".join(filter(None, [kind and self._say(kind, option.suspect), answer]))

    def _solution(self) -> Solution:
        now, (key, culprit) = self._now, list(self.case.culprits.items())[self._now.solution]
        outcome = "solved" if now.solved else "unproven" if now.named else "escaped"
        accused = next((one.move.suspect for one in self.exchanges if one.move.act == "accuse"), None)
        proof = [
            ProofPiece(suspect, question, answer, bool(now.clues[clue]))
            for clue, suspect, question, answer in proof_of(self.case, int(now.solution))
        ]
        return Solution(
            list(self.case.suspects).index(key), accused, outcome, getattr(culprit, outcome), proof
        )

    def _fact(self, number: int) -> Fact:
        return self.case.facts[number].given(self.case.solutions[self._now.solution])

    def _line(self, kind: str, suspect: int) -> str:
        name, lines = self.case.lines_for(kind, suspect, self._now.band[suspect])
        return lines[self._turns[name] % len(lines)]

    def _say(self, kind: str, suspect: int) -> str:
        line = self._line(kind, suspect)
        self._turns[self.case.lines_for(kind, suspect, self._now.band[suspect])[0]] += 1
        return line


def _move(option: Option) -> tuple[int, int, int]:
    return int(KINDS.get(option.act, -1)), option.suspect, option.fact or 0


class Snapshot(NamedTuple):
    """What the words of a game are made from. Those from `fear` on are hidden from the detective."""

    legal: Any
    over: Any
    steps: Any
    unanswered: Any
    status: Any
    teller: Any
    band: Any
    clues: Any
    missing: Any
    """Whether each exhibit is still to be found. Empty without a plot."""
    against: Any
    fear: Any
    threshold: Any
    wrong: Any
    solution: Any
    named: Any
    solved: Any


def begin(env: Interview, seed: chance.Seed) -> tuple[SceneState, Snapshot]:
    state = env.reset(chance.fold(chance.fold(seed, 5), 0))
    return state, _snapshot(env, state)


def advance(
    env: Interview, state: SceneState, move: Move, honesty: ArrayLike = Honesty.BY_RULE.value
) -> tuple[SceneState, Snapshot, Reaction]:
    state, reaction = env.scene.make_move(state, move, honesty)
    return state, _snapshot(env, state), reaction


def decide(env: Interview, detective: Detective, state: SceneState, seed: chance.Seed) -> jax.Array:
    """Her move's act, suspect and fact; then its places in `PURPOSES` and `CONSIDERATIONS`."""
    seen = jax.tree.map(lambda leaf: leaf[None], env.observe(state))
    action = detective(env, seen, chance.fold(seed, state.notebook.steps + 100))[0].argmax()
    move = env.move_for(state.notebook, action)
    purpose = jnp.where(action < env.first_closing, action % len(Tactic), len(Tactic))
    weightiest = jnp.int32(len(CONSIDERATIONS) - 1)
    if isinstance(detective, LearnedDetective):
        weightiest = weighs_most(env, detective.policy, seen, action, jnp.asarray(move.suspect))
    return jnp.stack([*move, purpose, weightiest])


_begin, _advance, _decide = program(begin), program(advance), program(decide)


def _snapshot(env: Interview, state: SceneState) -> Snapshot:
    scene, book, no = env.scene, state.notebook, jnp.bool(False)
    named, solved = scene.verdict(state) if scene.is_mystery else (no, no)
    return Snapshot(
        legal=env.legal(book),
        over=book.last[:, MoveKind.CLOSE].any() | (book.steps >= env.horizon),
        steps=book.steps,
        unanswered=env.unasked(book).sum(),
        status=book.status,
        teller=book.teller,
        band=book.band,
        clues=book.clues if scene.plot else jnp.zeros(0, bool),
        missing=~book.has_all(scene.plot.to_find) if scene.plot else jnp.zeros(0, bool),
        against=(100 * scene.case_against(book) + 0.5).astype(int) if scene.is_mystery else jnp.zeros(0, int),
        fear=state.fear,
        threshold=state.draw.threshold,
        wrong=state.wrong,
        solution=state.draw.solution if scene.plot else jnp.int32(0),
        named=named,
        solved=solved,
    )
