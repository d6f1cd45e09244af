"""The no-op tasks again: with one hook, and with tracing that samples nothing."""

from collections.abc import Iterator
from typing import Any

from benchmarks.ours import tasks
from taskcore import App

hooked, traced = App("benchmarks"), App("benchmarks")
for _app in (hooked, traced):
    _app.batch(tasks.noop.handler, items=tasks.load_customers)
    _app.task(tasks.noop_run.handler)


@hooked.around
def nothing(ctx: Any) -> Iterator[None]:
    yield


def sampling_nothing() -> Any:
    # Imported here, so that the side with a hook runs without OpenTelemetry.
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.sampling import ParentBasedTraceIdRatio

    return TracerProvider(ParentBasedTraceIdRatio(0))


@traced.on_start
def set_up_tracing() -> None:
    from opentelemetry import trace

    trace.set_tracer_provider(sampling_nothing())
