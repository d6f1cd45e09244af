"""The connection on which a transactional handler works."""

import gc
import os
import socket

import pytest

from taskcore import App
from taskcore.execution.awaiting import finish
from taskcore.model.exceptions import Stopped
from taskcore.store.claims.rounds import WorkerStore

app = App("transactions")
app.task(lambda ctx: None, name="pay", transactional=True)


def test_a_thread_that_is_stopped_while_it_cuts_a_connection_closes_no_descriptor_twice(
    own, worker, monkeypatch
):
    def stopped(*_):
        raise Stopped

    transaction = WorkerStore(own.database_url, worker().id).transaction(False, 1)
    finish(transaction._connect())
    with monkeypatch.context() as patch, pytest.raises(Stopped):
        patch.setattr(socket.socket, "shutdown", stopped)
        transaction._cut()
    gc.collect()
    os.fstat(link := transaction.db.taskcore_socket.fileno())
    transaction.db.close()
    del transaction
    gc.collect()
    with pytest.raises(OSError, match="Bad file descriptor"):
        os.fstat(link)
