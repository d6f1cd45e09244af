"""The page of one run."""

from fastapi import APIRouter
from starlette.responses import Response

from taskcore.model.sentences import Sentence
from taskcore.store.batches import samples
from taskcore.store.reports import summaries
from taskcore_master.web.access import Access
from taskcore_master.web.auth import Caller
from taskcore_master.web.console import sending
from taskcore_master.web.console.drawings import charts, log
from taskcore_master.web.console.pace import PACES
from taskcore_master.web.console.rendering import OnScreen, Position, Text
from taskcore_master.web.console.run_actions import obstacle, offered

router = APIRouter(prefix="/ui/runs")
_STEPS, _CHILDREN = 30, 10
# The page refreshes every second, so it groups only this many of a batch's failures.
_REASONS_AMONG = 1_000


@router.get("/{run}")
def run_page(
    access: Caller, screen: OnScreen, run: Text, after: Position = None, step: Position = None
) -> Response:
    found = access.get(run)
    id, items = found.id, found.items
    end_reason = access.read_run(id, summaries.end_reason) if found.ended else None
    causes, reasons = [], []
    if found.state == "waiting":
        causes = access.read(lambda tenant: summaries.blocking_runs(tenant, id))
    if items and (items.failed or items.in_doubt):
        reasons = access.read(lambda tenant: summaries.failure_reasons(tenant, id, _REASONS_AMONG))
    steps, child_counts = access.steps(id, step, _STEPS), access.child_counts(id)
    children = access.runs(parent=id, limit=_CHILDREN) if child_counts.total else []
    return screen.show(
        "run",
        run=found.record,
        end_reason=end_reason,
        actions=offered(access, id),
        may_move=found.due_at > screen.viewer.now and sending.allows(access, id, "move"),
        takes_signal=not found.ended
        and access.may("submitter")
        and not obstacle(access, id, "signal"),
        awaited=next((x.name for x in steps if (x.kind, x.state) == ("receive", "waiting")), ""),
        steps=steps,
        child_counts=child_counts,
        children=[child.record for child in children],
        pace=PACES.of(found.record, screen.viewer.now),
        why=[] if found.ended else [(each, _awaited_run(each)) for each in access.why(id)],
        causes=causes,
        blocked=access.blocked_by(id) if found.ended and found.state != "succeeded" else [],
        reasons=reasons,
        attempts=access.attempts(id)[-50:],
        log=log.window(access, screen.viewer, id, after),
        batch_charts=_batch_charts(access, id) if items else None,
    )


def _batch_charts(access: Access, run: int) -> charts.BatchCharts | None:
    return charts.of_batch(access.read_run(run, lambda id: samples.latest(id, charts.SAMPLES)))


def _awaited_run(reason: str) -> int | None:
    """The other run that one of `why`'s reasons is about, if it names one."""
    about = reason.args.get("standing", reason) if isinstance(reason, Sentence) else None
    run = about.args.get("run") if isinstance(about, Sentence) else None
    return run if isinstance(run, int) else None
