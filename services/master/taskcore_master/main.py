"""`taskcore master`: the master's duties."""

import time
from functools import partial

from prometheus_client import REGISTRY

from taskcore import settings
from taskcore.bus.publisher import BusPublisher
from taskcore.service.duty import Duty
from taskcore.service.logs import configure_logs
from taskcore.store.batches import batches, ledgers, samples
from taskcore.store.db.database import Database
from taskcore.store.notifications.listener import Listener
from taskcore.store.runs import runs
from taskcore.store.runs.outbox import Outbox
from taskcore.store.schema.migrator import ServiceDatabase
from taskcore.store.workflows import suspensions
from taskcore_master.alerts.duties import alert_duties
from taskcore_master.cron import fire_due
from taskcore_master.dispatch import Dispatch
from taskcore_master.events import publish_events
from taskcore_master.graph import advance
from taskcore_master.listening import Listening
from taskcore_master.messages.duties import message_duties
from taskcore_master.metrics import DatabaseGauges
from taskcore_master.recovery import Recovery
from taskcore_master.retention import Retention
from taskcore_master.web.process import run_duties_and_web


def serve(host: str, port: int) -> None:
    configure_logs("master")
    url, broker = settings.database_url(), settings.broker_url()
    quick, slow = ServiceDatabase(url, timeout=30), ServiceDatabase(url, timeout=1800)
    direct = settings.database_direct_url()
    dispatch = Dispatch(Listener(direct), quick, BusPublisher(broker))
    graph = Listening(Listener(direct, "taskcore_graph"), lambda: 0 if advance(quick) else None)
    workflows = Listening(Listener(direct, suspensions.CHANNEL), partial(suspensions.wake, quick))
    REGISTRY.register(DatabaseGauges(quick))
    run_duties_and_web(
        [
            Duty("dispatch", dispatch.step, sweep=0),
            Duty("recovery", Recovery(slow).step, sweep=1),
            Duty("batches", partial(batches.conclude_neglected, slow), sweep=1),
            Duty("samples", partial(samples.take, quick), sweep=1),
            Duty("runs", partial(sweep_runs, quick), sweep=1),
            Duty("events", partial(publish_events, Outbox(quick), BusPublisher(broker)), sweep=1),
            *message_duties(quick, broker),
            Duty("ledgers", partial(delete_unowned_items, quick), sweep=5),
            Duty("cron", partial(fire_due, quick), sweep=1, limit=10),
            Duty("graph", graph.step, sweep=0),
            Duty("workflows", workflows.step, sweep=0),
            *alert_duties(quick, settings.public_url()),
            Duty("retention", Retention(slow, settings.retention()).step, sweep=60, limit=120),
        ],
        host,
        port,
    )


def sweep_runs(database: Database) -> float:
    began = time.monotonic()
    # It reads every waiting run, so with very many it comes less often.
    return 0 if runs.sweep(database) else max(1, 20 * (time.monotonic() - began))


def delete_unowned_items(database: Database) -> float | None:
    return 0.02 if ledgers.delete_discarded(database, 10_000) else None
