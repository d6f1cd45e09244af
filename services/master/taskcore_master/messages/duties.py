"""The duties that take messages in, and those that detect lost messages."""

from functools import partial

from taskcore.bus.address import Address
from taskcore.bus.canary import Canary
from taskcore.service.duty import Duty
from taskcore.store.db.database import Database
from taskcore_master.messages.canary import check_canary
from taskcore_master.messages.dropped import Dropped
from taskcore_master.messages.intake import Intake
from taskcore_master.messages.rejected import bound_rejected


def message_duties(database: Database, broker_url: str) -> list[Duty]:
    canary = Canary(Address(broker_url))
    return [
        Duty("intake", Intake(database, broker_url).step, sweep=0),
        Duty("dropped", Dropped(database, broker_url).step, sweep=0),
        Duty("canary", partial(check_canary, database, canary), sweep=60),
        Duty("rejected", partial(bound_rejected, database), sweep=10),
    ]
