"""What the callers do. A story is a function of the callers, a new key and its own dice."""

from tests.chaos.load.stories import (
    batches,
    bulk,
    campaigns,
    joins,
    limits,
    messages,
    runs,
    timers,
    workflows,
)

_SUBJECTS = (batches, bulk, campaigns, joins, limits, messages, runs, timers, workflows)
# Each with the seconds between its tellings.
STORIES = [story for subject in _SUBJECTS for story in subject.STORIES]
