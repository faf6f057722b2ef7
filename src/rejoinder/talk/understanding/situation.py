"""What the reader is told of the conversation."""

from rejoinder.english.stock_replies import GREETING, PROMPTS
from rejoinder.talk.context import Context
from rejoinder.talk.understanding.labels import Situation
from rejoinder.tasks.values import loose, spaced


def situation_of(context: Context) -> Situation:
    return Situation(
        topic=context.topic.name if context.topic else "",
        reply=context.reply or _in_words(context),
        asked=frozenset((each.domain.name, each.slot) for each in context.asked),
    )


def _in_words(context: Context) -> str:
    """Roughly what the agent said, where only its acts are known."""
    sentences: dict[str, str] = {}
    for intent, _, slot, value in context.system:
        if prompt := PROMPTS.get(loose(intent)):
            sentences.setdefault(prompt, prompt.format(slot=spaced(slot), value=value))
    questions_last = sorted(sentences.values(), key=lambda sentence: sentence.endswith("?"))
    return " ".join(questions_last) or ("" if context.topic else GREETING)
