"""A database full of timers that are far from due, made once for turns to copy."""

import sys

import psycopg

from benchmarks.ours.schema import install
from benchmarks.turn import url_of, verify

COUNT = 10_000_000
SIDE = "far timers"

# Of the measured task, with keys among its keys, so that no index keeps them out of its way.
_FILL = """
    insert into taskcore.timers (task, key, tenant, due_at, params)
    select 'stamped_run', n || '-far', '', now() + interval '1 day' + n * interval '1s',
           json_build_object('number', n, 'name', 'Customer ' || n)
    from generate_series(1, %s) n
"""
_INDEXES = """
    select coalesce('alter table taskcore.timers drop constraint ' || conname,
                    'drop index ' || indexrelid::regclass),
           coalesce('alter table taskcore.timers add constraint ' || conname || ' '
                    || pg_get_constraintdef(c.oid), pg_get_indexdef(indexrelid))
    from pg_index left join pg_constraint c on conindid = indexrelid
    where indrelid = 'taskcore.timers'::regclass
"""


def template(server_url: str, scale: float) -> str:
    count = max(1, round(COUNT * scale))
    name = f"far_{count}"
    with psycopg.connect(server_url, autocommit=True) as conn:
        if not conn.execute("select from pg_database where datname = %s", [name]).rowcount:
            print(f"Storing {count:,} far timers (once)...", file=sys.stderr)
            conn.execute(f"create database {name}".encode())
            _fill(url_of(name, server_url), count)
    return name


def _fill(url: str, count: int) -> None:
    install(url)
    with psycopg.connect(url, autocommit=True) as conn:
        with conn.transaction():
            # Building the indexes afterwards is several times quicker than keeping them up.
            indexes = conn.execute(_INDEXES).fetchall()
            for drop, _ in indexes:
                conn.execute(drop)
            verify("Far timers stored", conn.execute(_FILL, [count]).rowcount, count)
            for _, create in indexes:
                conn.execute(create)
        # Or autovacuum would do it in every copy, while the clock runs.
        conn.execute("vacuum (freeze, analyze) taskcore.timers")
