"""The limits of a chat, as the simulator has them."""

import numpy as np
import pytest
from bench import Script, Visit

ITALIAN = "inform restaurant food=italian"


def in_chat():
    talk = Script()
    talk.tracker = talk.tracker._replace(in_chat=np.True_)
    return talk


def questions(reply):
    return {act for act in reply if act.startswith(("request", "check"))}


@pytest.mark.parametrize(("noise", "holds"), [("reader", True), (0.3, False), (0, False)])
def test_they_hold_with_the_readers_errors(noise, holds):
    assert Visit({"hotel": {"search": {"area": "harbour"}}}, noise=noise).state.tracker.in_chat == holds


def test_one_question_is_put_and_new_values_are_shown():
    talk = in_chat()
    talk.user(ITALIAN)
    reply = talk.system("request restaurant.area", "request restaurant.price")
    assert reply == {ITALIAN, "request restaurant area"}


@pytest.mark.parametrize(
    ("confidence", "choice", "question"),
    [
        (0.4, (), "check restaurant food=italian"),
        (0.7, (), "request restaurant area"),
        (0.7, ("check new wishes",), "check restaurant food=italian"),
        (0.9, ("check new wishes",), "request restaurant area"),
    ],
)
def test_the_policy_decides_only_the_checks_between_the_limits(confidence, choice, question):
    talk = in_chat()
    talk.user(ITALIAN, confidence=confidence)
    assert questions(talk.system("request restaurant.area", *choice)) == {question}


def test_an_earlier_wish_is_not_checked():
    talk = in_chat()
    talk.user(ITALIAN, confidence=0.7)
    talk.system()
    talk.user("inform restaurant price=cheap")
    assert not questions(talk.system("check under 0.8"))
