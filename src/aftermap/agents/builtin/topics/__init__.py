"""Questions that are more than a measure of a subject. Each topic reads its own, and gives None for others."""

from aftermap.agents.builtin.topics.censuses import read_two_censuses
from aftermap.agents.builtin.topics.change import read_change, read_transitions
from aftermap.agents.builtin.topics.cover import read_forest
from aftermap.agents.builtin.topics.ground import read_landing, read_priorities
from aftermap.agents.builtin.topics.logistics import read_repairs, read_shelter_places, read_siting
from aftermap.agents.builtin.topics.proximity import read_nearest
from aftermap.agents.builtin.topics.relief import read_debris, read_needs
from aftermap.agents.builtin.topics.statistics import read_statistic

# The first that takes a question has it.
TOPICS = (
    *(read_landing, read_repairs, read_siting, read_shelter_places, read_priorities, read_debris, read_needs),
    *(read_two_censuses, read_forest, read_statistic, read_transitions, read_change, read_nearest),
)
