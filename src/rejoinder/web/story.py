"""The routes of a story run. Nothing hidden leaves the server before the reveal."""

import secrets
from collections.abc import Callable
from typing import Annotated

import msgspec
from fastapi import FastAPI, HTTPException, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from rejoinder.errors import RejoinderError
from rejoinder.story.detectives import Detective
from rejoinder.story.game import (
    Billing,
    Game,
    Hint,
    Note,
    Option,
    Reveal,
    StandingLie,
    StoryExchange,
    billing,
)
from rejoinder.story.schema import Case
from rejoinder.story.typed import Guess, TypedMoves
from rejoinder.talk.understanding.closeness import SentenceMatcher
from rejoinder.web.messages import Message
from rejoinder.web.sessions import Sessions, Step, new_id
from rejoinder.web.store import Session

GAME_EXPIRY = 7 * 24 * 3600
"""Seconds. A player comes back to a game, as a customer does not to a conversation."""


class NewInterrogation(Message):
    seed: Annotated[int, Field(ge=0, lt=2**32)] | None = None


class ChosenMove(Message):
    """One of the options. With no act, the learned detective moves."""

    act: str | None = None
    suspect: int = 0
    fact: int | None = None
    number: int | None = None
    """How many exchanges the sender has seen. If there are more, no move is made, so resending is safe."""


class TypedMove(Message):
    suspect: Annotated[int, Field(ge=0)] = 0
    text: Annotated[str, Field(min_length=1, max_length=300)]


class InterrogationState(Message):
    id: str
    over: bool
    bands: list[str]
    """How each suspect looks."""
    options: list[Option]
    exchanges: list[StoryExchange]
    exchange: StoryExchange | None
    """The latest."""
    notebook: list[Note]
    unanswered: int
    steps_left: int
    evidence: list[str]
    against: list[int]
    """In a mystery, how much of the proof against each suspect has been heard, in per cent."""


class Revelation(Message):
    reveal: Reveal
    standing_lies: list[StandingLie]


class _SavedGame(msgspec.Struct):
    seed: int
    moves: list[Option] = []
    revealed: bool = False


def add_story_routes(app: FastAPI, case: Case, detective: Detective | None, sessions: Sessions) -> None:
    typed = TypedMoves(case, SentenceMatcher)

    def restore(state: bytes) -> Game:
        saved = msgspec.json.decode(state, type=_SavedGame)
        game = Game(case, detective, saved.seed)
        try:
            for option in saved.moves:
                game.make(option)
        except RejoinderError:
            raise HTTPException(404, "the case has changed since this game began. Open a new one.") from None
        game.over |= saved.revealed
        return game

    async def in_turn(id: str, request: Message, work: Callable[[Game], Message]) -> Response:
        def play(session: Session) -> Step:
            reply = work(game := restore(session.state))
            moves = [exchange.move for exchange in game.exchanges]
            return Step(msgspec.json.encode(_SavedGame(game.seed, moves, game.over)), reply)

        return await sessions.advance(id, None, request, lambda session: run_in_threadpool(play, session))

    @app.post("/api/interrogations", status_code=201)
    async def open_interrogation(wanted: NewInterrogation) -> InterrogationState:
        saved = _SavedGame(secrets.randbits(32) if wanted.seed is None else wanted.seed)
        await sessions.open(id := new_id(), msgspec.json.encode(saved))
        return await read_interrogation(id)

    @app.get("/api/interrogations/{id}")
    async def read_interrogation(id: str) -> InterrogationState:
        return _state(id, await run_in_threadpool(restore, await sessions.read(id)))

    @app.post("/api/interrogations/{id}/moves", response_model=InterrogationState)
    async def make_move(id: str, move: ChosenMove) -> Response:
        def make(game: Game) -> InterrogationState:
            if move.number in (None, len(game.exchanges)):
                game.make(_option(game, move))
            return _state(id, game)

        return await in_turn(id, move, make)

    @app.post("/api/interrogations/{id}/guesses")
    async def guess_move(id: str, move: TypedMove) -> Guess:
        """The options that some words may mean. It makes no move."""
        if move.suspect >= len(case.cast):
            raise HTTPException(422, f"suspect: there are {len(case.cast)}, counted from 0.")
        game = await run_in_threadpool(restore, await sessions.read(id))
        return await run_in_threadpool(typed.guess, game.options(), move.suspect, move.text)

    @app.get("/api/interrogations/{id}/hint")
    async def give_hint(id: str) -> Hint:
        """The learned detective's next move, and why. It makes no move."""
        game = await run_in_threadpool(restore, await sessions.read(id))
        _require_open(game)
        return await run_in_threadpool(game.hint)

    @app.post("/api/interrogations/{id}/reveal", response_model=Revelation)
    async def reveal(id: str) -> Response:
        """End the interrogation, and tell the fear, the lies and the ending."""
        return await in_turn(id, Message(), _revelation)

    @app.delete("/api/interrogations/{id}", status_code=204)
    async def end_interrogation(id: str) -> None:
        await sessions.remove(id)

    @app.get("/api/run")
    async def describe_run() -> Billing:
        return billing(case, detective)


def _require_open(game: Game) -> None:
    if game.over:
        raise HTTPException(409, "this interrogation is over.")


def _option(game: Game, move: ChosenMove) -> Option:
    _require_open(game)
    if move.act is None:
        return game.suggest()
    for option in game.options():
        if (option.act, option.suspect, option.fact) == (move.act, move.suspect, move.fact):
            return option
    raise HTTPException(422, "that move is not open now. Send the act, suspect and fact of an option.")


def _state(id: str, game: Game) -> InterrogationState:
    latest = game.exchanges[-1] if game.exchanges else None
    return InterrogationState(id=id, exchange=latest, **vars(game.view()))


def _revelation(game: Game) -> Revelation:
    reveal = game.reveal()
    return Revelation(reveal=reveal, standing_lies=reveal.standing_lies)
