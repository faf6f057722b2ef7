import pytest
from browsing import browser  # noqa: F401
from serving import Phrasebook

from rejoinder import TextAgent


@pytest.fixture(scope="package")
def speaker(town_run):
    return TextAgent.load(town_run, understanding=Phrasebook())


@pytest.fixture(scope="package")
def reader(speaker):
    """The same agent with its learned reader."""
    return TextAgent(speaker.agent)
