import pytest

import aftermap
from aftermap.agents.builtin.agent import answer
from aftermap.api.context import executor_for


@pytest.fixture(scope="session")
def asker():
    """A function that answers questions about a folder, as JSON."""

    def for_folder(folder, **settings):
        executor = executor_for(aftermap.load(folder), settings)
        return lambda question: answer(question, executor).as_json()

    return for_folder
