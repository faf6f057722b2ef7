"""Rules that correct any reader's acts by what the conversation knows. Each runs on the acts of the last."""

from rejoinder.agent.conversation import Conversation
from rejoinder.dialogue.acts import UserAct
from rejoinder.talk.repairs import answers, bookings, subjects, times

_OF_LONGER_MESSAGES = (
    answers.after_a_shrug,
    times.without_the_day_of_declining,
    bookings.with_nothing_booked,
    bookings.about_the_search,
    bookings.without_idle_indifference,
    bookings.with_a_new_search,
    bookings.with_a_new_value,
    answers.unless_misread_again,
    times.with_length_of_stay,
    answers.without_early_goodbye,
    bookings.unless_put_off,
    answers.for_the_question,
)
_OF_ALL = (subjects.with_subjects, times.with_hours, answers.as_typed, times.with_anyone)


def repaired(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    plain = answers.plain_answer(text, conversation, acts)
    acts = plain or acts
    for repair in _OF_ALL if plain else (*_OF_LONGER_MESSAGES, *_OF_ALL):
        acts = repair(text, conversation, acts)
    return acts
