import pytest

from rejoinder import TextAgent


@pytest.fixture(scope="package")
def speaker(town_run):
    return TextAgent.load(town_run)
