"""Whether a call waits for a server that has refused its connection."""

import socket

from taskcore.django.workers.loans import server_is_up


def test_a_server_that_is_too_slow_for_a_ping_is_not_taken_for_a_dead_one():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        params = {"host": "127.0.0.1", "port": silent.getsockname()[1]}
        assert server_is_up(params, if_slow=True)
        assert not server_is_up(params, if_slow=False)
    assert not server_is_up(params, if_slow=True)
