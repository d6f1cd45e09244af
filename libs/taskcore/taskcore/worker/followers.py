"""Which tasks a worker asks for in the round that records a run's ending.

That round also takes the graph's step (store/graph/advance_graph.sql). So if it asks for the
downstream task, a hop takes one commit. This is only a guess: the database decides what is ready,
and announces whatever the round did not claim.
"""

from collections import defaultdict
from collections.abc import Sequence

from taskcore.model.task import Task
from taskcore.model.triggers import EDGES_IN_ROUND, PERIODS


def followers_by_task(tasks: Sequence[Task]) -> dict[str, list[str]]:
    # Batches and transactional runs do not end in a round of runs.
    queues = {
        task.name: task.options.queue
        for task in tasks
        if not (task.is_batch or task.options.transactional)
    }
    followers = defaultdict(list)
    for task in tasks:
        for edge in task.options.after:
            is_likely = edge.when != "failed" and task.options.per not in PERIODS
            if is_likely and queues.get(edge.task) == task.options.queue:
                followers[edge.task].append(task.name)
    return {name: each for name, each in followers.items() if len(each) <= EDGES_IN_ROUND}
