"""Every row, in the order of the report."""

from benchmarks.rows.applications import hooks, isolated, orm, workflows
from benchmarks.rows.batches import halt, inserts, noop, size, waits
from benchmarks.rows.graphs import apply, chain, fan
from benchmarks.rows.interfaces import commands, features, http, pages, searches, up
from benchmarks.rows.runs import bulk, fairness, latency, messages
from benchmarks.rows.scale import cost, growth, idle, runners, snapshot, soak
from benchmarks.rows.shell import jobs, ssh
from benchmarks.rows.timers import burst, cron, far, lateness, recurring, schedule

ROWS = {
    row.name: row
    for row in (
        *(noop.ROW, inserts.ROW, waits.ROW, size.ROW, halt.ROW),
        *(bulk.ROW, latency.ROW, messages.ROW, *fairness.ROWS),
        *(lateness.ROW, burst.ROW, far.ROW, schedule.ROW, cron.ROW, *recurring.ROWS),
        *(chain.ROW, fan.ROW, apply.ROW),
        *(orm.ROW, hooks.ROW, isolated.ROW, *workflows.ROWS),
        *(ssh.ROW, jobs.ROW),
        *(features.ROW, commands.ROW, up.ROW, http.ROW, pages.ROW, *searches.ROWS),
        *(idle.ROW, *cost.ROWS, growth.ROW, snapshot.ROW, runners.ROW, soak.ROW),
    )
}
