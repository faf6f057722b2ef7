"""Conversations in the store: a turn restores one, answers, and saves it. See also `desk.py`."""

import logging
from copy import copy
from functools import partial
from typing import Any

import msgspec
from anyio import from_thread
from fastapi import HTTPException
from msgspec.structs import replace

from rejoinder.agent.booking import Hooks
from rejoinder.agent.replies import DeskFailed, ReadBack, ReadBackCancel
from rejoinder.errors import RejoinderError
from rejoinder.talk.chat import Chat, TextAgent
from rejoinder.web.desk import MOST_FAILURES, DeskVisit, OpenTurn
from rejoinder.web.hooks import HookRunner
from rejoinder.web.sessions import Sessions, Step, keep_reply, new_id
from rejoinder.web.store import OvertakenError, Session
from rejoinder.web.transcripts import keep_exchange
from rejoinder.web.turns import SystemTurn, UserTurn, answer_turn

MOST_TURNS = 1000
_MOST_KEYS = 10
_ASKS_CONSENT = ReadBack, ReadBackCancel, DeskFailed
_NOT_USED = "I was still answering your earlier message, so please send the last one again after this."


class Saved(msgspec.Struct, omit_defaults=True):
    chat: msgspec.Raw
    turns: int = 0
    script: list[str] | None = None
    """What a simulated user has yet to say. An empty line hangs up."""
    unfinished: OpenTurn | None = None
    unseen: OpenTurn | None = None
    """Finished in the user's absence, so its reply is owed."""
    in_doubt: set[str] = set()
    """The keys of a turn that was given up, as the desk never answered. The next turn says so."""


_encode, _decode = msgspec.json.encode, msgspec.json.Decoder(Saved).decode


class Conversations:
    def __init__(self, speaker: TextAgent, hooks: Hooks, sessions: Sessions, log: bool) -> None:
        self.speaker, self.hooks, self.sessions, self.log = copy(speaker), hooks, sessions, log
        in_memory = all(source.version() is not None for source in speaker.agent.sources.values())
        ledger = speaker.agent.store
        may_wait = speaker.may_block or any(hooks) or not in_memory
        self._runner = HookRunner(may_wait or (ledger is not None and ledger.name != "sqlite"))
        if handoff := speaker.handoff:
            self.speaker.handoff = lambda request: from_thread.run(
                self._runner.call, "handoff", request.conversation, partial(handoff, request)
            )
        # A turn of acts over tables in memory is over sooner than a thread could take it.
        self._acts_are_quick = not (may_wait or log or ledger)
        sessions.backlog = self._runner.backlog
        sessions.finish = self._finish if ledger or hooks.cancel else None

    async def open(self, caller: dict[str, Any] | None, script: list[str] | None = None) -> str:
        chat = self.speaker.chat(id := new_id(), caller)
        await self.sessions.open(id, _encode(Saved(msgspec.Raw(chat.save()), script=script)))
        return id

    async def read(self, id: str) -> tuple[Chat, int]:
        """The chat, and its number of turns."""
        saved = _decode(await self.sessions.read(id))
        return await self._runner.run_turn(partial(self._restore, saved, Hooks())), saved.turns

    async def take(self, turn: UserTurn, key: str | None, session: Session) -> Step:
        saved, message = _decode(session.state), turn.encoded()
        _check(saved, turn, key)
        if saved.unfinished and saved.unfinished.message != message:
            await self._finish(session)
            saved = _decode(session.state)
        unseen, unfinished = saved.unseen, saved.unfinished
        if unseen and not unfinished and (unseen.message == message or unseen.asks_consent):
            reply = SystemTurn.model_validate_json(unseen.reply)
            if unseen.message != message:  # this turn might agree to a read-back that the user has not seen
                reply.diagnostics.append(_NOT_USED)
                reply.text = reply.text and f"{_NOT_USED} {reply.text}"
        else:
            saved, reply, _ = await self._attempt(session, saved, turn, key)
        if turn.after is not None:
            reply.turns = saved.turns
        for earlier in filter(None, (unseen, unfinished)):
            request, answer = UserTurn.model_validate_json(earlier.message), earlier.reply or reply.encoded()
            for other in set(earlier.idempotency_keys) - {key}:
                keep_reply(session, other, request, answer)
        return Step(_encode(replace(saved, unseen=None)), reply, reply.outcome)

    async def _finish(self, session: Session) -> None:
        """Take the unfinished turn in the user's absence."""
        saved = _decode(session.state)
        unfinished = saved.unfinished
        assert unfinished
        if unfinished.failures >= MOST_FAILURES:
            logging.getLogger("rejoinder").error(
                "The desk never settled %s.", sorted(unfinished.booking_keys)
            )
            saved.in_doubt = saved.in_doubt | unfinished.booking_keys
            saved.unfinished = session.due = None
        else:
            turn = UserTurn.model_validate_json(unfinished.message)
            saved, reply, chat = await self._attempt(session, saved, turn, None)
            asks = any(isinstance(act, _ASKS_CONSENT) for act in chat.conversation.last)
            saved.unseen = replace(unfinished, reply=reply.encoded(), asks_consent=asks)
        await self.sessions.store.save(session, _encode(saved))

    async def _attempt(
        self, session: Session, saved: Saved, turn: UserTurn, key: str | None
    ) -> tuple[Saved, SystemTurn, Chat]:
        record = saved.unfinished or OpenTurn(turn.encoded())
        if key and key not in record.idempotency_keys:
            record.idempotency_keys = [*record.idempotency_keys, key][-_MOST_KEYS:]
        unfinished = partial(_encode, replace(saved, unfinished=record))
        visit = DeskVisit(self._runner, self.sessions.store, session, record, unfinished)

        def play() -> tuple[Saved, SystemTurn, Chat]:
            chat = self._restore(saved, visit.wrap(self.hooks))
            chat.conversation.attempted = record.booking_keys | saved.in_doubt
            chat.conversation.backend.before_write = visit.before_write
            result, reply = answer_turn(self.speaker, chat, turn)
            if self.log:
                caller = chat.conversation.state.caller
                keep_exchange(session, saved.turns + 1, self.speaker.agent, caller, turn, result, reply)
            if saved.unseen:
                result = result.following(SystemTurn.model_validate_json(saved.unseen.reply))
            in_doubt = saved.in_doubt & chat.conversation.attempted  # unless the agent has told of them
            after = Saved(msgspec.Raw(chat.save()), saved.turns + 1, in_doubt=in_doubt)
            visit.conclude()
            return after, result, chat

        if saved.script is not None:
            return await self._runner.run_turn(partial(self._simulate, saved, turn))
        try:
            quick = self._acts_are_quick and turn.acts is not None and not turn.explain
            return play() if quick else await self._runner.run_turn(play)
        except OvertakenError:
            raise
        except Exception:
            await visit.postpone()
            raise

    def _simulate(self, saved: Saved, turn: UserTurn) -> tuple[Saved, SystemTurn, Chat]:
        """A simulated user reaches no hook, and no transcript."""
        chat, (text, *script) = self._restore(saved, Hooks()), saved.script or [""]
        result = SystemTurn(acts=[], text="")
        if text:
            result, _ = answer_turn(self.speaker, chat, turn.model_copy(update={"text": text}))
        result.user_text, result.user_left = text or None, not script
        return Saved(msgspec.Raw(chat.save()), saved.turns + 1, script), result, chat

    def _restore(self, saved: Saved, hooks: Hooks | None) -> Chat:
        speaker = self.speaker if saved.script is None else without_handoff(self.speaker)
        try:
            return speaker.restore(bytes(saved.chat), hooks=hooks)
        except RejoinderError as error:
            raise HTTPException(409, f"this conversation cannot go on: {error} Open a new one.") from None


def without_handoff(speaker: TextAgent) -> TextAgent:
    other = copy(speaker)
    other.handoff = None
    return other


def _check(saved: Saved, turn: UserTurn, key: str | None) -> None:
    if sum(part is not None for part in (turn.text, turn.acts, turn.quick_reply, saved.script)) != 1:
        raise HTTPException(422, 'send one of "text", "acts" and "quick_reply", or {} for a simulated user.')
    for earlier in filter(None, (saved.unfinished, saved.unseen)):
        if earlier.message == turn.encoded():
            return
        if key in earlier.idempotency_keys:
            raise HTTPException(422, "that Idempotency-Key came with another message. Give each its own.")
    if saved.turns >= MOST_TURNS or saved.script == []:
        raise HTTPException(409, f"this conversation has ended, or has had {MOST_TURNS} turns.")
    if turn.after not in (None, saved.turns):
        raise HTTPException(412, "this conversation has moved on elsewhere. Read it before you answer.")
