"""Handlers that use Django's ORM, over their runner's link to the database."""

import asyncio
import os
import time

import django
from django.conf import settings
from django.db import Error, connection, models, transaction
from psycopg.conninfo import conninfo_to_dict

from taskcore import App
from tests.chaos.load.handlers.common import RETRY
from tests.chaos.load.handlers.recording import Planned, recorded, remark

# `apply` gives the code that it imports no login.
_login = conninfo_to_dict(os.environ["TASKCORE_DATABASE_URL"])
_NAMES = {"NAME": "dbname", "USER": "user", "PASSWORD": "password", "HOST": "host", "PORT": "port"}
_database = {name: _login.get(key, "") for name, key in _NAMES.items()}
settings.configure(
    DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", **_database}},
    LOGGING_CONFIG=None,
    TIME_ZONE="UTC",
)
django.setup()
app = App("chaos_orm")


class Payment(models.Model):
    run = models.BigIntegerField(primary_key=True)
    item = models.TextField(null=True)

    class Meta:
        app_label = "witness"
        db_table = '"witness"."payments"'


@app.task(transactional=True, **RETRY)
def book(ctx):
    with recorded(ctx, failures=1) as execution:
        with transaction.atomic():
            Payment.objects.create(run=ctx.run_id)
        transaction.on_commit(lambda: remark(execution, "is told of its commit"))
        time.sleep(0.2)


@app.task(transactional=True, **RETRY)
async def book_async(ctx):
    with recorded(ctx, failures=1):
        await Payment.objects.acreate(run=ctx.run_id)
        await asyncio.sleep(0.2)


@app.batch(transactional=True, concurrency=2, **RETRY)
def book_each(ctx, item):
    with recorded(ctx, item, failures=int(item.key) % 4 == 1):
        Payment.objects.create(run=ctx.run_id, item=item.key)
        time.sleep(0.02)


@app.task(**RETRY)
def look_up(ctx):
    """It leaves a mark in its session, which no later call may find."""
    with recorded(ctx) as execution:
        try:
            with connection.cursor() as cursor:
                cursor.execute("select current_setting('chaos.mark', true)")
                remark(execution, "finds a mark" if cursor.fetchone()[0] else "has a clean session")
                cursor.execute("select set_config('chaos.mark', 'left', false), pg_sleep(0.1)")
        except Error as error:
            remark(execution, "loses its connection")
            raise Planned from error
