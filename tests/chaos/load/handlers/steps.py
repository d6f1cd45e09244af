"""The steps of a workflow, each with a record of what it was asked and what it answered."""

import itertools
import time

from taskcore import NoSignal
from tests.chaos.load.handlers.recording import record_call, step


class Steps:
    """Makes the calls of one execution, and records each under a name of its own."""

    def __init__(self, ctx, execution, item=None):
        self._ctx, self._execution = ctx, execution
        self._owner = f"{ctx.run_id}.{item.key}" if item else ctx.run_id

    def checkpoint(self, name, *args, transactional=False):
        def call(*_):
            result = record_call(self._execution, name, self._ctx.idempotency_key)
            if transactional:
                debit = [self._ctx.run_id, name, result]
                self._ctx.db.execute("insert into witness.debits values (%s, %s, %s)", debit)
            time.sleep(0.15)
            return result

        kind = "transactional checkpoint" if transactional else "checkpoint"
        with step(self._execution, kind, name) as answer:
            answer.value = self._ctx.checkpoint(name, call, *args, transactional=transactional)

    def submit(self, task, name, **params):
        label = f"{self._owner}.{name}"
        with step(self._execution, "submit", label) as answer:
            child = self._ctx.submit(task, {"label": label, **params})
            answer.value = [child.id]
        return child

    def submit_many(self, task, name, count):
        label = f"{self._owner}.{name}"
        with step(self._execution, "submit", label, count=count) as answer:
            children = self._ctx.submit_many(task, [{"label": label}] * count)
            answer.value = [child.id for child in children]
        return children

    def wait(self, name, children, first=False):
        with step(self._execution, "wait", name, count=1 if first else len(children)) as answer:
            ended = self._ctx.wait(children, first=first)
            ended = [ended] if first else ended
            answer.value = [[child.id, child.state, child.result] for child in ended]
        return ended

    def sleep(self, seconds):
        with step(self._execution, "sleep", "sleep", seconds):
            self._ctx.sleep(seconds)

    def receive(self, name, signal, seconds=None):
        """The id that the signal's value holds, or None after the timeout."""
        with step(self._execution, "receive", name, seconds) as answer:
            try:
                answer.value = self._ctx.receive(signal, seconds)["id"]
            except NoSignal:
                answer.value = None
        return answer.value

    def receive_notes(self, name, seconds):
        for number in itertools.count(1):
            if self.receive(f"{name} {number}", "note", seconds) is None:
                return
