-- The tables as the migrations leave them. This file is only for reading: `scripts/schema`
-- writes it. The comments come from comments.sql.

create type item_state as enum ('pending', 'running', 'succeeded', 'failed', 'in_doubt', 'skipped');
create type run_state as enum ('waiting', 'scheduled', 'queued', 'running', 'paused', 'succeeded', 'failed', 'stopped', 'skipped');
create domain end_reason text CHECK (VALUE = ANY (ARRAY['final'::text, 'in_doubt'::text, 'ruled_out'::text]));
create domain ended_by text CHECK (VALUE = ANY (ARRAY['mark'::text, 'settle'::text]));
create domain halt text CHECK (VALUE = ANY (ARRAY['pause'::text, 'stop'::text, 'timeout'::text]));
create domain waits_for text CHECK (VALUE = ANY (ARRAY['dependencies'::text, 'serial_key'::text, 'suspension'::text])) NOT VALID;

create type allowance as (
    starts integer,
    wait double precision,
    probe boolean,
    tokens double precision,
    reasons json[],
    concurrency integer,
    throttled boolean,
    limits_tenants boolean,
    spare integer
);

create type claim_request as (
    task text collate "C",
    count integer,
    after_due timestamp with time zone,
    after_id bigint,
    accepted text[],
    required text[],
    allowed integer,
    wait double precision,
    probe boolean,
    tokens double precision,
    expires double precision,
    passed json,
    turns turns,
    takes_turns boolean,
    may_not_fit boolean,
    allowance allowance,
    queues text[],
    cursor_at timestamp with time zone
);

create type turns as (
    after text collate "C",
    walk_from text collate "C",
    walk_at timestamp with time zone,
    busy text[] collate "C",
    head_dues timestamp with time zone[],
    head_ids bigint[],
    heads_at timestamp with time zone
);

-- One row. Masters lock it to take turns at looking for incidents.
create table alerting (
    only_row boolean not null default true,
    checked_at timestamp with time zone not null default clock_timestamp(),
    CHECK (only_row),
    PRIMARY KEY (only_row)
);

-- What people should be told. `kind` and `subject` make it one alert, however often it is noticed.
create table alerts (
    id bigint generated always as identity,
    at timestamp with time zone not null default clock_timestamp(),
    kind text not null,
    subject text not null,
    task text collate "C" not null,
    run_id bigint,
    message text not null,
    routed boolean not null default false,
    message_code text,
    message_args json,
    PRIMARY KEY (id),
    UNIQUE (kind, subject)
);
CREATE INDEX alerts_unrouted ON alerts (id) WHERE NOT routed;

-- The attempts of runs that did not succeed. A run's own row describes its latest attempt.
create table attempts (
    run_id bigint not null,
    attempt integer not null,
    outcome text not null,
    started_at timestamp with time zone,
    finished_at timestamp with time zone not null default clock_timestamp(),
    error text,
    error_code text,
    error_args json,
    PRIMARY KEY (run_id, attempt)
);

-- One row for each call that changed something, however many runs or timers it reached.
create table audit (
    id bigint generated always as identity,
    at timestamp with time zone not null default clock_timestamp(),
    run_id bigint,
    actor text collate "C" not null,
    role text not null,
    action text collate "C" not null,
    task text collate "C",
    tenant text collate "C",
    detail json,
    PRIMARY KEY (id)
) with (autovacuum_vacuum_scale_factor=0.02);
CREATE INDEX audit_by_action ON audit (action, id) WHERE action <> ''::text;
CREATE INDEX audit_by_actor ON audit (actor, id) WHERE actor <> ''::text;
CREATE INDEX audit_by_run ON audit (run_id, id) WHERE run_id IS NOT NULL;
CREATE INDEX audit_by_task ON audit (task, id) WHERE task IS NOT NULL;
CREATE INDEX audit_by_tenant ON audit (tenant, id) WHERE tenant IS NOT NULL;

-- The spans that were backfilled. Joins expect runs in them, even from before a task existed.
create table backfills (
    task text collate "C" not null,
    time_from timestamp with time zone not null,
    time_to timestamp with time zone not null,
    FOREIGN KEY (task) REFERENCES tasks(name) ON DELETE CASCADE,
    PRIMARY KEY (task, time_from, time_to)
);

-- What is left of a batch past retention: its key, so that it is never sent twice, and its last
-- row.
create table batch_keys (
    run_id bigint not null,
    finished_at timestamp with time zone not null,
    task text collate "C" not null,
    unique_key text collate "C",
    key text collate "C",
    run json not null,
    PRIMARY KEY (run_id),
    UNIQUE (task, unique_key)
);
CREATE INDEX batch_keys_by_key ON batch_keys (key, run_id) WHERE key IS NOT NULL;
CREATE INDEX batch_keys_released ON batch_keys (run_id) WHERE unique_key IS NULL;
CREATE INDEX batch_keys_temporary ON batch_keys (finished_at) WHERE key IS NULL;

-- How far a batch had got at moments of its work. `done` includes `failed`, which includes those in
-- doubt.
create table batch_samples (
    ledger_id bigint not null,
    at timestamp with time zone not null default clock_timestamp(),
    done integer not null,
    failed integer not null,
    is_start boolean not null,
    FOREIGN KEY (ledger_id) REFERENCES ledgers(id) ON DELETE CASCADE,
    PRIMARY KEY (ledger_id, at)
);

-- What is left of the rate of one tenant, or of one batch.
create table buckets (
    task text collate "C" not null,
    tenant text collate "C" not null,
    run_id bigint not null,
    tokens double precision not null,
    used_at timestamp with time zone not null,
    full_at timestamp with time zone not null,
    PRIMARY KEY (task, run_id, tenant)
) with (fillfactor=50);

-- Which run, or item of it, started which run. A later attempt finds a child by its `identity`.
create table children (
    parent bigint not null,
    run_id bigint not null,
    item_id bigint not null,
    identity text collate "C" not null,
    ancestors bigint[] not null,
    element json,
    optional boolean not null default false,
    PRIMARY KEY (parent, run_id)
);
CREATE UNIQUE INDEX children_by_identity ON children (parent, item_id, identity) WHERE identity <> ''::text;

-- Requests that a runner try a connection, and its answers.
create table connection_tests (
    id bigint generated always as identity,
    connection text collate "C" not null,
    queue text,
    asked_at timestamp with time zone not null default clock_timestamp(),
    runner text,
    answer json,
    FOREIGN KEY (connection) REFERENCES connections(name) ON DELETE CASCADE,
    PRIMARY KEY (id)
);

-- Hosts and databases that tasks use. Their secrets are here only as references.
create table connections (
    name text collate "C" not null,
    project text not null,
    kind text not null,
    url text not null,
    settings json not null,
    PRIMARY KEY (name)
);

-- The latest run of each tick, period, key or flow. Its key makes a tick or a join happen once.
create table cycles (
    task text collate "C" not null,
    cycle text collate "C" not null,
    tenant text collate "C" not null,
    run_id bigint not null,
    PRIMARY KEY (task, cycle, tenant)
);

-- One row for each alert and receiver, and whether it has been sent.
create table deliveries (
    id bigint generated always as identity,
    alert_id bigint not null,
    at timestamp with time zone not null default clock_timestamp(),
    sent_at timestamp with time zone,
    receiver text collate "C" not null,
    FOREIGN KEY (alert_id) REFERENCES alerts(id) ON DELETE CASCADE,
    PRIMARY KEY (alert_id, receiver)
);
CREATE INDEX deliveries_pending ON deliveries (receiver, id) WHERE sent_at IS NULL;

-- What a downstream run waits for, and the upstream outcome that it has got. It outlives the
-- upstream run.
create table dependencies (
    run_id bigint not null,
    upstream text collate "C" not null,
    previous boolean not null,
    time_from timestamp with time zone not null,
    time_to timestamp with time zone not null,
    cycle text collate "C",
    tenant text collate "C" not null,
    "when" text not null,
    open boolean not null default true,
    upstream_run bigint,
    outcome text,
    met boolean not null default false,
    PRIMARY KEY (run_id, upstream, previous, time_from)
);
CREATE INDEX dependencies_awaited ON dependencies (upstream, time_to) WHERE open AND outcome IS NULL AND cycle IS NULL;
CREATE INDEX dependencies_blocking ON dependencies (tenant, run_id) WHERE open AND NOT met AND outcome IS NOT NULL AND "when" <> 'failed'::text;
CREATE INDEX dependencies_by_cycle ON dependencies (upstream, cycle, tenant) WHERE open AND cycle IS NOT NULL;
CREATE INDEX dependencies_by_time ON dependencies (upstream, time_to) WHERE open AND cycle IS NULL;
CREATE INDEX dependencies_met_by ON dependencies (upstream_run) WHERE upstream_run IS NOT NULL;
CREATE INDEX dependencies_unmet ON dependencies (run_id) WHERE NOT met AND "when" <> 'failed'::text;

-- Which task waits for which: the `after` option, as rows.
create table edges (
    upstream text collate "C" not null,
    downstream text collate "C" not null,
    previous boolean not null,
    "when" text not null,
    FOREIGN KEY (downstream) REFERENCES tasks(name) ON DELETE CASCADE,
    PRIMARY KEY (upstream, downstream, previous)
);
CREATE INDEX edges_downstream ON edges (downstream) WHERE downstream <> ''::text;

-- One row. What the services tell callers and each other, such as the scan period.
create table fleet (
    only_row boolean not null default true,
    scan_period double precision not null default 30,
    polling_until timestamp with time zone not null default '-infinity'::timestamp with time zone,
    cron_seen_at timestamp with time zone not null default '-infinity'::timestamp with time zone,
    cron_up_since timestamp with time zone not null default '1970-01-01 00:00:00+00'::timestamp with time zone,
    quiet_roles name[] collate "C" not null default '{}'::name[],
    scanned_tenant text collate "C" not null default ''::text,
    scanner_seen_at timestamp with time zone not null default '-infinity'::timestamp with time zone,
    scanner_up_since timestamp with time zone not null default '1970-01-01 00:00:00+00'::timestamp with time zone,
    CHECK (only_row),
    PRIMARY KEY (only_row)
);

-- Endings that the graph has yet to see. They do not wait for the broker, as the outbox does.
create table graph_events (
    id bigint generated always as identity,
    run_id bigint not null,
    state run_state not null,
    PRIMARY KEY (id)
) with (autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=5000);

-- Steps of the graph that need a calendar, which a master's Python then takes.
create table graph_requests (
    id bigint generated always as identity,
    task text collate "C" not null,
    run_id bigint not null,
    is_upstream boolean not null,
    PRIMARY KEY (id)
) with (autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=5000);

-- HTTP requests that came with an Idempotency-Key, and their answers.
create table idempotency_keys (
    token_id bigint not null,
    at timestamp with time zone not null default clock_timestamp(),
    key text collate "C" not null,
    digest text not null,
    answer json not null,
    PRIMARY KEY (token_id, key)
);
CREATE INDEX idempotency_keys_age ON idempotency_keys (at);

-- What is wrong with a task until further notice, so that its beginning and its end each alert
-- once.
create table incidents (
    kind text not null,
    task text collate "C" not null,
    at timestamp with time zone not null,
    run_id bigint,
    told boolean not null,
    CHECK (kind = ANY (ARRAY['failing'::text, 'no_runner'::text, 'missed'::text])),
    PRIMARY KEY (kind, task)
);

-- One row. Its epoch fences a master that RabbitMQ no longer delivers messages to.
create table intake (
    only_row boolean not null default true,
    epoch bigint not null default 0,
    last_batch uuid,
    has_canary boolean not null default false,
    CHECK (only_row),
    PRIMARY KEY (only_row)
);

-- One row for each item of a batch. Its id is its ledger's id plus its position.
create table items (
    id bigint not null,
    ledger_id bigint not null,
    weight double precision not null,
    state item_state not null default 'pending'::item_state,
    attempt integer not null default 0,
    failures smallint not null default 0,
    crashes smallint not null default 0,
    refusals smallint not null default 0,
    suspect boolean not null default false,
    final boolean not null default false,  -- It has failed for good.
    key text collate "C" not null,
    data json,
    worker_id bigint,
    due_at timestamp with time zone,  -- Set only while it waits to be claimed again.
    result json,
    error text,
    doubted_at timestamp with time zone,
    error_code text,
    error_args json,
    note text,  -- Why it was skipped or postponed. It is kept out of `error`, whose index is for what went wrong.
    amendments json,
    resends integer,  -- How often it was amended as failed. It is part of the idempotency key.
    settled json,  -- As what, when and by whom it was last settled.
    PRIMARY KEY (id)
) with (fillfactor=30);
CREATE INDEX items_due ON items (suspect, ledger_id, due_at, id) WHERE due_at IS NOT NULL;
CREATE INDEX items_with_error ON items (id) WHERE error IS NOT NULL;
CREATE TRIGGER callers_own AFTER INSERT ON items REFERENCING NEW TABLE AS loaded FOR EACH STATEMENT WHEN (NOT has_table_privilege('items'::regclass::oid, 'update'::text)) EXECUTE FUNCTION check_load();
CREATE UNIQUE INDEX items_key ON items (ledger_id, key) WHERE key <> ''::text;

-- One row for each launch of a shell command, with how far its output has been read.
create table jobs (
    token text collate "C" not null,
    run_id bigint not null,
    attempt integer not null,
    host text not null,
    connection json,
    queue text not null,
    cipher_key text,
    losses integer not null,
    started_at timestamp with time zone not null default clock_timestamp(),
    closed boolean not null default false,
    notes integer not null default 0,
    reading json,
    result text,
    sweeps integer not null default 0,
    sweep_at timestamp with time zone not null default '-infinity'::timestamp with time zone,
    PRIMARY KEY (token)
) with (fillfactor=50);
CREATE INDEX jobs_to_sweep ON jobs (sweep_at);
CREATE UNIQUE INDEX jobs_open ON jobs (run_id) WHERE NOT closed;

-- The items of one batch. Its counters hold what is in no worker's counters.
create table ledgers (
    id bigint generated always as identity,
    token uuid not null default gen_random_uuid(),
    run_id bigint,
    loader_id bigint,
    touched_at timestamp with time zone not null default clock_timestamp(),
    discarded boolean not null default false,
    total integer not null default 0,
    duplicates integer not null default 0,
    succeeded integer not null default 0,
    failed integer not null default 0,
    in_doubt integer not null default 0,
    weight_done double precision not null default 0,
    weight_total double precision not null default 0,
    login text not null default SESSION_USER,
    withheld integer not null default 0,  -- Unsent items that stay unsent while only settled ones are redone.
    earlier_state run_state,
    earlier_reason json,
    skipped integer not null default 0,
    bad_rows integer not null default 0,  -- The part of `skipped` that was skipped as it was loaded. These items have an empty key.
    recent_failures integer[] not null default '{}'::integer[],  -- The places of the failures among its latest items. The last item has the place 0, and earlier ones less.
    braked boolean not null default false,  -- Too many have failed, so no item starts until the batch is resumed.
    checked_tries integer not null default 0,  -- The first tries that the alert for a failing batch has judged.
    checked_failures integer not null default 0,
    PRIMARY KEY (id)
);
CREATE INDEX ledgers_in_doubt ON ledgers (run_id) WHERE in_doubt > 0;
CREATE INDEX ledgers_without_run ON ledgers (touched_at) WHERE run_id IS NULL;
CREATE TRIGGER callers_own AFTER UPDATE OF run_id, total, duplicates, weight_total, touched_at, discarded ON ledgers FOR EACH ROW WHEN (new.run_id <> old.run_id OR (COALESCE(old.run_id, old.loader_id) IS NOT NULL OR old.login <> SESSION_USER) AND NOT has_table_privilege('ledgers'::regclass::oid, 'update'::text)) EXECUTE FUNCTION refuse_ledger();

-- The changing state of each task: its rate's tokens, its circuit breaker, and whether it is
-- disabled.
create table limits (
    task text collate "C" not null,
    tokens double precision not null default 1,
    refilled_at timestamp with time zone not null default clock_timestamp(),
    circuit_open_until timestamp with time zone,  -- Set after Unavailable. Once it has passed, one probe may start.
    circuit_reason text,
    disabled boolean not null default false,
    since timestamp with time zone not null default clock_timestamp(),
    edited_at timestamp with time zone,
    unfit_since timestamp with time zone,
    circuit_reason_code text,
    circuit_reason_args json,
    throttled boolean not null default false,
    turns turns,
    unfit_walk text collate "C",
    FOREIGN KEY (task) REFERENCES tasks(name) ON DELETE CASCADE,
    PRIMARY KEY (task)
) with (fillfactor=50);
CREATE INDEX limits_unfit ON limits (task) WHERE unfit_since IS NOT NULL;

-- The lines of runs' logs.
create table logs (
    run_id bigint not null,
    line integer not null,
    at timestamp with time zone not null,
    text text not null,
    text_code text,
    text_args json,
    attempt integer,
    PRIMARY KEY (run_id, line)
);

-- The runners that were given up, with what they were running. Each is shown for a day.
create table lost_runners (
    id bigint not null,
    lost_at timestamp with time zone not null default clock_timestamp(),
    runner json not null,
    PRIMARY KEY (id)
);

-- Digests of recent messages that had no id, to recognise a redelivery.
create table message_digests (
    id bigint generated always as identity,
    at timestamp with time zone not null default now(),
    digests text[] not null,
    PRIMARY KEY (id)
);

-- The ids of the messages that each task has taken, to recognise a repeat.
create table message_ids (
    identity uuid not null,
    at timestamp with time zone not null default now(),
    PRIMARY KEY (identity)
);
CREATE INDEX message_ids_age ON message_ids (at);

-- The migrations that have been applied. Row 0 holds the digest of the functions.
create table migrations (
    number integer not null,
    digest text not null,
    breaking boolean not null default false,
    PRIMARY KEY (number)
);

-- The shell jobs and procedures as release 0.1 applied them. Until edited, they keep its rules.
create table old_jobs (
    task text collate "C" not null,
    job jsonb not null,
    FOREIGN KEY (task) REFERENCES tasks(name) ON DELETE CASCADE,
    PRIMARY KEY (task)
);

-- One row for each ending of a run, until a master has published it as an event.
create table outbox (
    id bigint generated always as identity,
    run_id bigint not null,
    task text collate "C" not null,
    at timestamp with time zone not null,
    state run_state not null,
    attempt integer not null,
    error text,
    PRIMARY KEY (id)
) with (autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=50000);
CREATE TRIGGER follow_up AFTER INSERT ON outbox REFERENCING NEW TABLE AS endings FOR EACH STATEMENT EXECUTE FUNCTION follow_up_endings();

-- Each entry of a `notify` option, with its failures and when it may next be sent to.
create table receivers (
    name text collate "C" not null,
    next_send_at timestamp with time zone not null default '-infinity'::timestamp with time zone,
    tried_at timestamp with time zone not null default '-infinity'::timestamp with time zone,
    claim uuid,
    failures integer not null default 0,
    failed_at timestamp with time zone,
    error text,
    error_code text,
    error_args json,
    PRIMARY KEY (name)
) with (fillfactor=50);

-- Messages that could not be taken, kept until a person resends or discards them.
create table rejected (
    id bigint generated always as identity,
    arrived timestamp with time zone not null,
    stamp double precision,
    digest uuid,
    topic text not null,
    message_id text,
    task text collate "C",
    reason text not null,
    body bytea not null,
    reason_code text,
    reason_args json,
    metadata text,
    PRIMARY KEY (id),
    UNIQUE (digest)
);
CREATE INDEX rejected_by_topic ON rejected (topic, id);

-- The names of the database roles of callers, runners and masters.
create table roles (
    kind text not null,
    name text not null,
    CHECK (kind = ANY (ARRAY['caller'::text, 'runner'::text, 'master'::text])),
    PRIMARY KEY (kind)
);

-- The runners that are registered, with their leases, their tasks and their stalls.
create table runners (
    id bigint generated always as identity,
    name text not null,
    queues text[],
    tasks text[] not null,
    slots integer not null,
    lease double precision not null,
    started_at timestamp with time zone not null default clock_timestamp(),
    seen_at timestamp with time zone not null default clock_timestamp(),
    host text,
    kinds text[] not null default '{}'::text[],
    migration integer,
    draining boolean not null default false,
    stalls json not null default '[]'::json,
    parameters jsonb not null default '{}'::jsonb,
    CHECK (migration IS NOT NULL) NOT VALID,
    PRIMARY KEY (id)
) with (fillfactor=50);

-- One row for each run, from when it is made until retention deletes it.
create table runs (
    id bigint generated always as identity,
    "time" timestamp with time zone not null,  -- The logical time.
    due_at timestamp with time zone not null,  -- When its next attempt may start.
    created_at timestamp with time zone not null,
    state run_state not null,
    attempt integer not null default 0,
    failures smallint not null default 0,
    crashes smallint not null default 0,
    suspect boolean not null default false,  -- It was in flight at a crash, so it is redone apart from fresh work.
    task text collate "C" not null,
    params json not null,
    key text collate "C",
    tenant text collate "C",
    unique_key text collate "C",  -- What a duplicate collides with, for as long as it should.
    serial_key text collate "C",  -- Runs with one serial key go one at a time.
    trigger text,
    cycle text collate "C",  -- The tick, period, key or flow that it is the run of.
    generation integer,
    replaces bigint,
    flow bigint,  -- The run that started its flow. Null if it is that run.
    superseded boolean,  -- The graph no longer looks at it.
    upstream json,
    ledger_id bigint,
    worker_id bigint,  -- Null while a batch is open to every worker.
    started_at timestamp with time zone,
    finished_at timestamp with time zone,
    deadline timestamp with time zone,  -- When it times out, or when it was told to halt.
    halt halt,
    weight_done double precision,
    weight_total double precision,
    log_lines integer,
    log_size integer,
    end_reason end_reason,  -- More about its ending: failed for good, in doubt, or ruled out by an edge.
    message text,
    result json,
    error text,
    missed boolean,
    again boolean,
    refusals smallint not null default 0,  -- How often it has raised Unavailable.
    first_due_at timestamp with time zone,  -- Null until another attempt has moved due_at.
    error_code text,
    error_args json,
    message_code text,
    message_args json,
    ended_by ended_by,  -- The action by which a person gave it its outcome.
    halt_reason json,
    waits_for waits_for,  -- Why it is waiting. It keeps `dependencies` while paused or ended, for a resume or a retry.
    metadata jsonb,  -- The caller's small mapping, and the trace context. Null if it has neither.
    parent bigint,  -- The run that started it as a child.
    first integer,  -- The size of its trial, until that is over.
    trial_end bigint,  -- During its trial, only items with a lower id may start.
    pause_on_failures double precision,
    worked_until timestamp with time zone,
    PRIMARY KEY (id)
) with (autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=200000);
CREATE INDEX runs_blocked_by_key ON runs (key) WHERE key IS NOT NULL AND serial_key IS NULL AND finished_at IS NULL;
CREATE INDEX runs_by_key ON runs (key, id) WHERE key IS NOT NULL AND finished_at IS NOT NULL;
CREATE INDEX runs_by_time ON runs (task, "time") WHERE finished_at IS NOT NULL OR cycle IS NOT NULL;
CREATE INDEX runs_history ON runs (task, state, id) WITH (deduplicate_items=off) WHERE state <> ALL (ARRAY['queued'::run_state, 'scheduled'::run_state, 'running'::run_state]);
CREATE INDEX runs_history_of_tenant ON runs (tenant, task, state, id) WITH (deduplicate_items=off) WHERE tenant IS NOT NULL AND (state <> ALL (ARRAY['queued'::run_state, 'scheduled'::run_state, 'running'::run_state]));
CREATE INDEX runs_in_doubt ON runs (id) WHERE end_reason::text = 'in_doubt'::text;
CREATE INDEX runs_of_tenant ON runs (tenant, id) WHERE tenant <> ''::text;
CREATE INDEX runs_open_batches ON runs (ledger_id) WHERE state = 'running'::run_state AND worker_id IS NULL;
CREATE INDEX runs_ready ON runs (suspect, task, num_nonnulls(tenant), due_at, id) WITH (deduplicate_items=off) WHERE state = ANY (ARRAY['queued'::run_state, 'scheduled'::run_state]);
CREATE INDEX runs_ready_of_tenant ON runs (suspect, task, tenant, due_at, id) WITH (deduplicate_items=off) WHERE tenant IS NOT NULL AND (state = ANY (ARRAY['queued'::run_state, 'scheduled'::run_state]));
CREATE INDEX runs_running ON runs (task, worker_id) WHERE state = 'running'::run_state;
CREATE INDEX runs_serial_unstarted ON runs (serial_key, due_at, id) WHERE serial_key IS NOT NULL AND started_at IS NULL AND finished_at IS NULL;
CREATE INDEX runs_waiting ON runs (serial_key, due_at, id) WHERE state = 'waiting'::run_state AND waits_for::text <> 'suspension'::text;
CREATE INDEX runs_watched ON runs (deadline) WHERE state = 'running'::run_state AND deadline IS NOT NULL;
CREATE UNIQUE INDEX runs_serial_started ON runs (serial_key) WHERE serial_key IS NOT NULL AND started_at IS NOT NULL AND finished_at IS NULL;
CREATE UNIQUE INDEX runs_unique_key ON runs (task, unique_key) WHERE unique_key IS NOT NULL;

-- How far each schedule's ticks have been made, and when a master should next look.
create table schedules (
    task text collate "C" not null,
    done_to timestamp with time zone not null,
    due_at timestamp with time zone not null,
    next_time timestamp with time zone,
    FOREIGN KEY (task) REFERENCES tasks(name) ON DELETE CASCADE,
    PRIMARY KEY (task)
);
CREATE INDEX schedules_due ON schedules (due_at);

-- The console's sessions. Each is worth something only for as long as its token is.
create table sessions (
    digest text collate "C" not null,
    token_id bigint not null,
    expires_at timestamp with time zone not null,
    FOREIGN KEY (token_id) REFERENCES tokens(id) ON DELETE CASCADE,
    PRIMARY KEY (digest)
);
CREATE INDEX sessions_age ON sessions (expires_at);

-- The limits that tasks name in `uses`.
create table shared_limits (
    name text collate "C" not null,
    concurrency integer not null,
    CHECK (concurrency > 0),
    PRIMARY KEY (name)
);

-- Links that sign a browser in once.
create table sign_in_links (
    digest text collate "C" not null,
    token_id bigint not null,
    expires_at timestamp with time zone not null,
    FOREIGN KEY (token_id) REFERENCES tokens(id) ON DELETE CASCADE,
    PRIMARY KEY (digest)
);

-- The values that were sent to workflows. A received one stays, so that its id is recognised.
create table signals (
    id bigint generated always as identity,
    run_id bigint not null,
    sent_at timestamp with time zone not null default clock_timestamp(),
    received_at timestamp with time zone,
    name text collate "C" not null,
    signal_id text collate "C",
    value json,
    PRIMARY KEY (run_id, id),
    TRIGGER DEFERRABLE INITIALLY DEFERRED
);
CREATE CONSTRAINT TRIGGER wake_at_commit AFTER INSERT ON signals DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION wake_signalled();
CREATE INDEX signals_unreceived ON signals (run_id, name, id) WHERE received_at IS NULL;
CREATE UNIQUE INDEX signals_by_id ON signals (run_id, name, signal_id) WHERE signal_id IS NOT NULL;

-- The journal of each run: its checkpoints and waits. A step without `finished_at` has no result
-- yet.
create table steps (
    run_id bigint not null,
    started_at timestamp with time zone not null default clock_timestamp(),
    finished_at timestamp with time zone,
    due_at timestamp with time zone,  -- When a wait times out.
    number integer not null,
    attempt integer not null,
    timed_out boolean not null default false,
    kind text collate "C" not null,
    name text collate "C" not null,
    args json,  -- Of a checkpoint, only a digest of its arguments.
    value json,
    error text,  -- What a checkpoint raised, if the handler caught it and went on.
    PRIMARY KEY (run_id, kind, name, number)
);

-- The runs that were stopped, until they and their descendants have ended.
create table stops (
    run_id bigint not null,
    reason json not null,
    PRIMARY KEY (run_id)
);

-- The step at which a workflow was last suspended, and when a master must schedule it again.
create table suspensions (
    run_id bigint not null,
    wake_at timestamp with time zone,
    first_due_at timestamp with time zone,  -- Null once its deadline has been reported.
    number integer not null,
    task text collate "C" not null,
    kind text collate "C" not null,
    name text collate "C" not null,
    waits json,
    PRIMARY KEY (run_id)
) with (autovacuum_vacuum_scale_factor=0.02);
CREATE INDEX suspensions_due ON suspensions (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX suspensions_not_late ON suspensions (task, first_due_at) WHERE first_due_at IS NOT NULL;

-- The applied definitions: a row for each task, with a column for each option. Durations are in
-- seconds.
create table tasks (
    name text collate "C" not null,
    project text not null,
    kind text not null,
    params_schema json not null,
    accepted_params text[],
    required_params text[] not null,
    signature text not null,
    has_loader boolean not null,
    queue text not null,
    priority integer not null,
    retries integer not null,
    backoff double precision not null,
    timeout double precision,
    on_crash text not null,
    concurrency integer,
    rate_starts integer,
    rate_seconds double precision,
    window_opens time without time zone,
    window_closes time without time zone,
    timezone text,
    serial text,
    expires double precision,
    uses text[] not null,
    schedule json,
    missed text,
    overlap text not null,
    after json not null,
    per text,
    "join" text not null,
    message json,
    deadline double precision,
    notify text[] not null,
    job json,
    variables json,
    transactional boolean not null,
    item_timeout double precision,
    chunk integer,
    tolerate_items integer not null,
    tolerate_share double precision not null,
    keep text not null,
    duplicates text not null,
    connection text collate "C",
    outlives_runner boolean not null default false,
    description text,
    owner text,
    tags text[] not null default '{}'::text[],
    retry_on text[] not null default '{}'::text[],
    isolated boolean not null default false,
    tenant_concurrency integer,
    tenant_rate_starts integer,
    tenant_rate_seconds double precision,
    pause_on_failures double precision,
    CHECK (concurrency > 0),
    CHECK (duplicates = ANY (ARRAY['refuse'::text, 'first'::text])),
    CHECK (keep = ANY (ARRAY['all'::text, 'failed'::text])),
    CHECK (on_crash = ANY (ARRAY['retry'::text, 'fail'::text])),
    CHECK (rate_seconds > 0::double precision),
    CHECK (rate_starts > 0),
    CHECK (tenant_concurrency > 0),
    CHECK (tenant_rate_seconds > 0::double precision),
    CHECK (tenant_rate_starts > 0),
    FOREIGN KEY (connection) REFERENCES connections(name) DEFERRABLE INITIALLY DEFERRED,
    PRIMARY KEY (name)
);
CREATE INDEX tasks_expiring ON tasks (expires) WHERE expires IS NOT NULL;
CREATE INDEX tasks_serial ON tasks (serial) WHERE serial IS NOT NULL;
CREATE INDEX tasks_sharing ON tasks (name) WHERE uses <> '{}'::text[];
CREATE INDEX tasks_with_deadline ON tasks (name) WHERE deadline IS NOT NULL;
CREATE INDEX tasks_with_message ON tasks (name) WHERE message IS NOT NULL;

-- Limits that were changed live, for a task, a tenant or a batch. They outlast `apply`.
create table throttles (
    task text collate "C" not null,
    tenant text collate "C" not null,
    run_id bigint not null,
    concurrency integer,
    rate_starts integer,
    rate_seconds double precision,
    own_concurrency integer,
    own_rate_starts integer,
    own_rate_seconds double precision,
    FOREIGN KEY (task) REFERENCES tasks(name) ON DELETE CASCADE,
    PRIMARY KEY (task, run_id, tenant)
);

-- One row for each timer. It stays for a day after it became a run, to tell a late cancel that it
-- is too late.
create table timers (
    due_at timestamp with time zone not null,
    run_id bigint,
    replaced_run bigint,
    task text collate "C" not null,
    key text collate "C" not null,
    tenant text collate "C" not null,
    params json not null,
    again boolean not null default false,
    for_batch boolean not null default false,
    metadata jsonb,
    recurrence jsonb,  -- Null unless it recurs. `due_at` is then its first tick that is not a run.
    until timestamp with time zone,
    done_to timestamp with time zone,  -- A recurring timer's ticks up to here are dealt with.
    look_at timestamp with time zone,  -- When a scanner must next look at it. Null unless it has ticks to make.
    PRIMARY KEY (task, key, tenant)
) with (autovacuum_vacuum_scale_factor=0.02);
CREATE INDEX timers_far ON timers (task, due_at) WHERE run_id IS NULL;
CREATE INDEX timers_far_of_tenant ON timers (tenant, task, due_at) WHERE run_id IS NULL AND tenant <> ''::text;
CREATE INDEX timers_near ON timers (due_at) WHERE run_id IS NOT NULL;
CREATE INDEX timers_recurring ON timers (task, look_at) WHERE look_at IS NOT NULL;

-- Tokens for the console and the API. Only their digests are stored.
create table tokens (
    id bigint generated always as identity,
    created_at timestamp with time zone not null default clock_timestamp(),
    expires_at timestamp with time zone not null default 'infinity'::timestamp with time zone,
    revoked_at timestamp with time zone,
    digest text collate "C" not null,
    name text collate "C" not null,
    role text not null,
    tenant text collate "C",
    CHECK (role = ANY (ARRAY['viewer'::text, 'submitter'::text, 'operator'::text])),
    PRIMARY KEY (id),
    UNIQUE (digest)
);
CREATE UNIQUE INDEX tokens_name ON tokens (name) WHERE revoked_at IS NULL;

-- The latest cancel that a message has made for each timer, so that an overtaken message sets none.
create table tombstones (
    arrived timestamp with time zone not null,
    stamp double precision,
    task text collate "C" not null,
    key text collate "C" not null,
    tenant text collate "C" not null,
    PRIMARY KEY (task, key, tenant)
);
CREATE INDEX tombstones_age ON tombstones (arrived);

-- The children that have not ended, under the ids of their ancestors.
create table unfinished_children (
    ancestors bigint[] not null,
    run_id bigint not null,
    PRIMARY KEY (ancestors, run_id)
) with (autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=50000);

-- Runs whose wait may be over, until a master has looked.
create table wake_ups (
    id bigint generated always as identity,
    run_id bigint not null,
    PRIMARY KEY (id)
) with (autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=5000);

-- One worker's counts in one batch. They change with the items, so totals are exact and no row is
-- hot.
create table worker_counters (
    run_id bigint not null,
    worker_id bigint not null,
    task text collate "C" not null,
    running integer not null default 0,
    succeeded integer not null default 0,
    failed integer not null default 0,
    in_doubt integer not null default 0,
    weight_done double precision not null default 0,
    cursor bigint not null default 0,  -- A hint: no fresh item has an id this low.
    slots integer not null default 0,
    owed integer not null default 0,  -- Slots of its fair share that it is waiting for.
    waiting_since timestamp with time zone,
    asked_at timestamp with time zone not null default clock_timestamp(),
    resumed_at timestamp with time zone,
    skipped integer not null default 0,
    tenant text collate "C",
    at_own_limit boolean not null default false,
    first_tries integer not null default 0,
    first_failures integer not null default 0,
    PRIMARY KEY (run_id, worker_id)
) with (fillfactor=20, autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=500);
CREATE INDEX worker_counters_task ON worker_counters (task);

-- The worker processes of each runner. A worker with no row here can record nothing.
create table workers (
    id bigint generated always as identity,
    runner_id bigint not null,
    pid integer not null,
    takes_suspects boolean not null,  -- It claims only work that was in flight at a crash.
    epoch integer not null default 0,  -- Counts reconnections, to fence the old connection.
    last_try boolean not null default false,
    isolated boolean not null default false,
    FOREIGN KEY (runner_id) REFERENCES runners(id),
    PRIMARY KEY (id)
);
