"""Handlers that use Django's ORM. Their writes are judged with all transactional effects."""

from tests.chaos.evidence.history import Breach


def django_calls_are_like_requests(history):
    for run in history.runs:
        told = [each for each in run.executions if "is told of its commit" in each.remarks]
        committed = [move.attempt for move in run.moves if move.state == "succeeded"]
        if [each.attempt for each in told] not in ([], committed):
            yield Breach("on_commit runs only for the attempt that commits", str(run), run.id)
        for each in run.executions:
            if "finds a mark" in each.remarks:
                yield Breach("a Django call gets a clean session", str(run), run.id)
            is_cut = "loses its connection" in each.remarks
            if is_cut and not history.disturbed(each.runner, each.began, each.ended):
                promise = "a connection that was cut fails only the call that was using it"
                yield Breach(promise, str(run), run.id)
