import ipaddress
import stat
from contextlib import suppress
from urllib.parse import urlsplit

import kombu
import psutil
import pytest

from taskcore import Publisher, ServerUnavailable
from taskcore.bus import permissions, topology
from taskcore.bus.address import Address
from taskcore.bus.canary import Canary
from taskcore.stack.logins import private_url
from taskcore.stack.ports import free_port, is_listening
from taskcore.stack.servers import Servers
from taskcore.stack.waiting import wait_until
from tests.stack.shell import processes_in


def queue_exists(url, create=False):
    with kombu.Connection(url) as connection:
        try:
            connection.channel().queue_declare(
                "kept", passive=not create, durable=True, auto_delete=False
            )
        except connection.channel_errors:
            return False
    return True


def test_servers_are_private_and_leave_no_process(own_servers, home):
    own_servers.start()
    pids = (own_servers.postgres.pid, own_servers.rabbitmq.pid)
    own_servers.start()
    assert (own_servers.postgres.pid, own_servers.rabbitmq.pid) == pids

    urls = (own_servers.database_url, own_servers.broker_url)
    passwords = [urlsplit(url).password for url in urls]
    running = []
    for process in processes_in(home):
        with suppress(psutil.NoSuchProcess):
            running.append(process.as_dict(["cmdline", "net_connections"]))
    assert not any(password in str(running) for password in passwords)

    listening = [
        connection.laddr
        for process in running
        for connection in process["net_connections"] or ()
        if connection.status == psutil.CONN_LISTEN
    ]
    assert len({address.port for address in listening}) == 4  # with distribution and epmd
    assert all(ipaddress.ip_address(address.ip).is_loopback for address in listening)

    own_servers.stop()
    assert processes_in(home) == []
    for server, password in zip(
        (own_servers.postgres, own_servers.rabbitmq), passwords, strict=True
    ):
        assert stat.S_IMODE(server.directory.stat().st_mode) == 0o700
        assert not any(password in log.read_text() for log in (home / "logs").iterdir())


def test_the_broker_reads_own_settings_and_keeps_its_queues_until_wiped(own_servers, home):
    broker = own_servers.rabbitmq
    broker.start()
    url = broker.url
    assert queue_exists(url, create=True)

    broker.kill()
    port = free_port()
    (broker.directory / "conf.d/mine.conf").write_text(f"listeners.tcp.2 = 127.0.0.1:{port}\n")
    broker.start()
    assert queue_exists(url)
    assert wait_until(lambda: is_listening(port), 60)

    broker.wipe()
    assert processes_in(home) == []
    broker.start()
    assert not queue_exists(url)


def test_a_broker_that_is_killed_just_after_its_first_start_still_takes_messages(tmp_path):
    broker = Servers(tmp_path).rabbitmq
    try:
        broker.start()
        topology.check(broker.url)
        broker.kill()
        broker.start()
        with Publisher(broker.url) as publisher:
            assert publisher.publish("order.paid", {}, id="evt-1") == "evt-1"
    finally:
        broker.kill()
        broker.stop()


def test_a_broker_that_an_earlier_release_left_running_gets_the_current_rights(
    own_servers, monkeypatch
):
    broker = own_servers.rabbitmq
    with monkeypatch.context() as earlier:
        earlier.setitem(permissions._RIGHTS, "master", ([], [], []))
        broker.start()
    canary = Canary(Address(private_url(broker.url, "master")))
    with pytest.raises(ServerUnavailable, match=r"Import the rabbitmq\.json"):
        canary.send()
    broker.start()
    canary.send()
    assert canary.is_there()
