"""The same work through each interface, in its best way. A feature that one lacks is left out."""

import json
from typing import Any

import httpx

from benchmarks.ours import tasks
from benchmarks.ours.fleet import COMMAND, Fleet
from benchmarks.turn import Turn
from benchmarks.workloads import customer, customers
from taskcore import App, Publisher
from taskcore.store.access import tokens
from taskcore.store.db.database import Database

SOURCE = f"{__name__}:app"
TENANT = "acme"

app = App("interfaces")
app.batch(tasks.noop.handler, name="send", items=tasks.load_customers)
_KEYED = {"key": "{{ number }}", "tenant": TENANT}
app.task(tasks.noop_run.handler, name="job", message={"topic": "job", **_KEYED})
app.task(tasks.noop_run.handler, name="later", message={"topic": "later", "delay": "9d", **_KEYED})
app.task(tasks.noop_run.handler, name="weekly")


@app.workflow(message={"topic": "go", "signal": "go", **_KEYED})
def flow(ctx: Any) -> Any:
    return ctx.receive("go")


class Interface:
    def __init__(self, turn: Turn, fleet: Fleet, count: int) -> None:
        self.turn, self.fleet, self.client = turn, fleet, fleet.client
        self.params = customers(count)
        self.keys = [str(number) for number in range(count)]

    def timers_with(self, **when: str) -> list[dict[str, Any]]:
        return [{"key": key, "params": customer(int(key)), **when} for key in self.keys]


class Python(Interface):
    def runs(self) -> None:
        self.client.submit_many("job", self.params, keys=self.keys, tenant=TENANT)

    def timers(self) -> None:
        self.client.schedule_many("later", self.timers_with(delay="9d"), tenant=TENANT)

    def recurring(self) -> None:
        self.client.schedule_many("weekly", self.timers_with(every="7d"), tenant=TENANT)

    def signals(self) -> None:
        for key, value in zip(self.keys, self.params, strict=True):
            self.client.signal("flow", "go", value, key=key, tenant=TENANT)

    def amend(self, run: int) -> None:
        self.client.amend(run, "failed", self.keys, reason="lost")

    def stop(self) -> None:
        self.client.stop_many(task="job", tenant=TENANT)

    def cancel(self) -> None:
        self.client.unschedule_many(task="later", tenant=TENANT)


class Sql(Interface):
    def runs(self) -> None:
        self._for_each("submit('job', p, key => p->>'number', tenant => %s)")

    def timers(self) -> None:
        timers = json.dumps(self.timers_with(at="2100-01-01Z"))
        self.turn.sql("select taskcore.schedule_many('later', %s, %s)", timers, TENANT)

    def recurring(self) -> None:
        self._for_each("schedule_every('weekly', p->>'number', '7d', p, %s)")

    def signals(self) -> None:
        self._for_each("signal_key('flow', p->>'number', 'go', p, %s)")

    def amend(self, run: int) -> None:
        self.turn.sql("select taskcore.amend(%s, 'failed', %s, 'lost')", run, self.keys)

    def cancel(self) -> None:
        self._for_each("unschedule('later', p->>'number', %s)")

    def _for_each(self, call: str) -> None:
        statement = f"select count(taskcore.{call}) from jsonb_array_elements(%s) p"
        self.turn.sql(statement, TENANT, json.dumps(self.params))


class Commands(Interface):
    """Only what one command does for many. The time includes its start."""

    def amend(self, run: int) -> None:
        self.turn.run(COMMAND, "amend", run, *self.keys, "--as=failed", "--reason=lost")

    def stop(self) -> None:
        self.turn.run(COMMAND, "stop", "--task=job", f"--tenant={TENANT}", "--yes")

    def cancel(self) -> None:
        self.turn.run(COMMAND, "timer", "cancel", "--task=later", f"--tenant={TENANT}", "--yes")


class Http(Interface):
    def __init__(self, turn: Turn, fleet: Fleet, count: int) -> None:
        super().__init__(turn, fleet, count)
        database = Database(turn.database_url)
        turn.cleanup.callback(database.close)
        token = tokens.create(database, "benchmark", "operator", TENANT)
        self._http = turn.cleanup.enter_context(
            httpx.Client(
                base_url=f"{fleet.url_of(fleet.master)}/api/v1",
                headers={"Authorization": f"Bearer {token}"},
                timeout=120,
                trust_env=False,
            )
        )
        self._http.get("/token").raise_for_status()

    def runs(self) -> None:
        self._post("/runs/many", task="job", params=self.params, keys=self.keys)

    def timers(self) -> None:
        self._post("/timers/later", timers=self.timers_with(delay="9d"))

    def recurring(self) -> None:
        self._post("/timers/weekly", timers=self.timers_with(every="7d"))

    def signals(self) -> None:
        for key, value in zip(self.keys, self.params, strict=True):
            self._post("/tasks/flow/signals", name="go", value=value, key=key)

    def amend(self, run: int) -> None:
        self._post(f"/runs/{run}/amend", state="failed", keys=self.keys, reason="lost")

    def stop(self) -> None:
        self._post("/runs/stop", task="job")

    def cancel(self) -> None:
        self._post("/timers:cancel", task="later")

    def _post(self, path: str, **body: object) -> None:
        self._http.post(path, json=body).raise_for_status()


class Amqp(Interface):
    def __init__(self, turn: Turn, fleet: Fleet, count: int) -> None:
        super().__init__(turn, fleet, count)
        self._publisher = turn.cleanup.enter_context(Publisher(turn.broker_url))

    def runs(self) -> None:
        self._publish("job")

    def timers(self) -> None:
        self._publish("later")

    def signals(self) -> None:
        self._publish("go")

    def _publish(self, topic: str) -> None:
        self._publisher.publish_many({"topic": topic, "body": body} for body in self.params)
