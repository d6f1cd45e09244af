"""Two webhooks that receive the load's alerts. One of them is down a third of the time."""

import itertools
import re
from collections import Counter

from tests.chaos.evidence.history import RECEIVERS, Notice
from tests.harness.receivers import Webhook

_KINDS = {
    "expired before it started": "expired",
    "has paused after its trial": "trial",
    "has paused on its failures": "braked",
}
_GROUP = re.compile(r"^(\w+) (.+?)(?: ([\d,]+) times, last)? at \d{4}-", re.MULTILINE)
# A receiver waits up to five minutes for its next message, and two after a master has died. This
# skips those waits, but not a longer one.
_HURRY = """
    update taskcore.receivers set next_send_at = now()
    where next_send_at between now() and now() + interval '5 minutes'
      and (claim is null or tried_at < now() - interval '10s');
    update taskcore.deliveries set at = at - interval '30s' where id in (
        select id from taskcore.deliveries where sent_at is null and at > now() - interval '30s'
        for no key update skip locked)"""
_UNSENT = """
    select format('alert %s is not routed', a.id)
    from taskcore.alerts a join taskcore.tasks t on t.name = task
    where not routed and notify <> '{}'
    union all
    select format('alert %s is not sent to %s', alert_id, receiver)
    from taskcore.deliveries where sent_at is null"""


class Receivers:
    def __init__(self, fleet, history):
        self._fleet = fleet
        self._history = history
        self._hooks = {name: Webhook() for name in RECEIVERS}
        for name, hook in self._hooks.items():
            (fleet.folder / f"{name}.url").write_text(hook.url)

    def flap(self, over):
        for status in itertools.cycle([503, 200, 200]):
            self._hooks["flaky"].status = 200 if self._history.calm_at else status
            if over.wait(7):
                return

    def hurry(self):
        """Has all alerts sent at once, and returns those that are still to be sent."""
        self._hooks["flaky"].status = 200
        self._fleet.sql(_HURRY)
        return [line for [line] in self._fleet.sql(_UNSENT)]

    def close(self):
        for name, hook in self._hooks.items():
            hook.close()
            messages = zip(hook.accepted_at, hook.accepted, strict=False)
            self._history.notices += [read_notice(name, *each) for each in messages]


def read_notice(receiver, at, message):
    title = message["title"].removeprefix("Taskcore: ")
    if digest := re.match(r"([\d,]+) alerts of", title):
        total, groups = _number(digest[1]), _GROUP.findall(message["message"])
    else:
        total, groups = 1, [(*title.split(maxsplit=1), "")]
    counts = Counter({(task, _KINDS.get(what, what)): _number(n) for task, what, n in groups})
    return Notice(receiver, at, counts, total - counts.total())


def _number(text):
    return int(text.replace(",", "") or 1)
