-- What each table is for. `migrate` applies this after the functions, and schema.sql shows it.
comment on table taskcore.alerting is
    'One row. Masters lock it to take turns at looking for incidents.';
comment on table taskcore.alerts is
    'What people should be told. `kind` and `subject` make it one alert, however often it is '
    'noticed.';
comment on table taskcore.attempts is
    'The attempts of runs that did not succeed. A run''s own row describes its latest attempt.';
comment on table taskcore.audit is
    'One row for each call that changed something, however many runs or timers it reached.';
comment on table taskcore.backfills is
    'The spans that were backfilled. Joins expect runs in them, even from before a task existed.';
comment on table taskcore.batch_keys is
    'What is left of a batch past retention: its key, so that it is never sent twice, and its last row.';
comment on table taskcore.batch_samples is
    'How far a batch had got at moments of its work. `done` includes `failed`, which includes those in doubt.';
comment on table taskcore.connection_tests is
    'Requests that a runner try a connection, and its answers.';
comment on table taskcore.connections is
    'Hosts and databases that tasks use. Their secrets are here only as references.';
comment on table taskcore.cycles is
    'The latest run of each tick, period, key or flow. Its key makes a tick or a join happen '
    'once.';
comment on table taskcore.deliveries is
    'One row for each alert and receiver, and whether it has been sent.';
comment on table taskcore.dependencies is
    'What a downstream run waits for, and the upstream outcome that it has got. It outlives the '
    'upstream run.';
comment on table taskcore.edges is 'Which task waits for which: the `after` option, as rows.';
comment on table taskcore.fleet is
    'One row. What the services tell callers and each other, such as the scan period.';
comment on table taskcore.graph_events is
    'Endings that the graph has yet to see. They do not wait for the broker, as the outbox does.';
comment on table taskcore.graph_requests is
    'Steps of the graph that need a calendar, which a master''s Python then takes.';
comment on table taskcore.idempotency_keys is
    'HTTP requests that came with an Idempotency-Key, and their answers.';
comment on table taskcore.incidents is
    'What is wrong with a task until further notice, so that its beginning and its end each alert'
    ' once.';
comment on table taskcore.intake is
    'One row. Its epoch fences a master that RabbitMQ no longer delivers messages to.';
comment on table taskcore.items is
    'One row for each item of a batch. Its id is its ledger''s id plus its position.';
comment on table taskcore.jobs is
    'One row for each launch of a shell command, with how far its output has been read.';
comment on table taskcore.ledgers is
    'The items of one batch. Its counters hold what is in no worker''s counters.';
comment on table taskcore.throttles is
    'Limits that were changed live, for a task, a tenant or a batch. They outlast `apply`.';
comment on table taskcore.buckets is 'What is left of the rate of one tenant, or of one batch.';
comment on table taskcore.limits is
    'The changing state of each task: its rate''s tokens, its circuit breaker, and whether it is '
    'disabled.';
comment on table taskcore.logs is 'The lines of runs'' logs.';
comment on table taskcore.message_digests is
    'Digests of recent messages that had no id, to recognise a redelivery.';
comment on table taskcore.message_ids is
    'The ids of the messages that each task has taken, to recognise a repeat.';
comment on table taskcore.migrations is
    'The migrations that have been applied. Row 0 holds the digest of the functions.';
comment on table taskcore.old_jobs is
    'The shell jobs and procedures as release 0.1 applied them. Until edited, they keep its '
    'rules.';
comment on table taskcore.outbox is
    'One row for each ending of a run, until a master has published it as an event.';
comment on table taskcore.receivers is
    'Each entry of a `notify` option, with its failures and when it may next be sent to.';
comment on table taskcore.rejected is
    'Messages that could not be taken, kept until a person resends or discards them.';
comment on table taskcore.roles is
    'The names of the database roles of callers, runners and masters.';
comment on table taskcore.lost_runners is
    'The runners that were given up, with what they were running. Each is shown for a day.';
comment on table taskcore.runners is
    'The runners that are registered, with their leases, their tasks and their stalls.';
comment on table taskcore.runs is
    'One row for each run, from when it is made until retention deletes it.';
comment on table taskcore.schedules is
    'How far each schedule''s ticks have been made, and when a master should next look.';
comment on table taskcore.sessions is
    'The console''s sessions. Each is worth something only for as long as its token is.';
comment on table taskcore.shared_limits is 'The limits that tasks name in `uses`.';
comment on table taskcore.sign_in_links is 'Links that sign a browser in once.';
comment on table taskcore.signals is
    'The values that were sent to workflows. A received one stays, so that its id is recognised.';
comment on table taskcore.steps is
    'The journal of each run: its checkpoints and waits. A step without `finished_at` has no result yet.';
comment on table taskcore.suspensions is
    'The step at which a workflow was last suspended, and when a master must schedule it again.';
comment on table taskcore.wake_ups is 'Runs whose wait may be over, until a master has looked.';
comment on table taskcore.children is
    'Which run, or item of it, started which run. A later attempt finds a child by its `identity`.';
comment on table taskcore.unfinished_children is
    'The children that have not ended, under the ids of their ancestors.';
comment on table taskcore.stops is 'The runs that were stopped, until they and their descendants have ended.';
comment on table taskcore.tasks is
    'The applied definitions: a row for each task, with a column for each option. Durations are '
    'in seconds.';
comment on table taskcore.timers is
    'One row for each timer. It stays for a day after it became a run, to tell a late cancel that'
    ' it is too late.';
comment on table taskcore.tokens is
    'Tokens for the console and the API. Only their digests are stored.';
comment on table taskcore.tombstones is
    'The latest cancel that a message has made for each timer, so that an overtaken message sets '
    'none.';
comment on table taskcore.worker_counters is
    'One worker''s counts in one batch. They change with the items, so totals are exact and no row'
    ' is hot.';
comment on table taskcore.workers is
    'The worker processes of each runner. A worker with no row here can record nothing.';

comment on column taskcore.runs.metadata is 'The caller''s small mapping, and the trace context. Null if it has neither.';
comment on column taskcore.timers.recurrence is 'Null unless it recurs. `due_at` is then its first tick that is not a run.';
comment on column taskcore.timers.done_to is 'A recurring timer''s ticks up to here are dealt with.';
comment on column taskcore.timers.look_at is 'When a scanner must next look at it. Null unless it has ticks to make.';
comment on column taskcore.runs.time is 'The logical time.';
comment on column taskcore.runs.due_at is 'When its next attempt may start.';
comment on column taskcore.runs.first_due_at is 'Null until another attempt has moved due_at.';
comment on column taskcore.runs.suspect is
    'It was in flight at a crash, so it is redone apart from fresh work.';
comment on column taskcore.runs.unique_key is
    'What a duplicate collides with, for as long as it should.';
comment on column taskcore.runs.serial_key is 'Runs with one serial key go one at a time.';
comment on column taskcore.runs.waits_for is
    'Why it is waiting. It keeps `dependencies` while paused or ended, for a resume or a retry.';
comment on column taskcore.runs.cycle is 'The tick, period, key or flow that it is the run of.';
comment on column taskcore.runs.flow is 'The run that started its flow. Null if it is that run.';
comment on column taskcore.runs.parent is 'The run that started it as a child.';
comment on column taskcore.runs.superseded is 'The graph no longer looks at it.';
comment on column taskcore.runs.worker_id is 'Null while a batch is open to every worker.';
comment on column taskcore.runs.deadline is 'When it times out, or when it was told to halt.';
comment on column taskcore.runs.refusals is 'How often it has raised Unavailable.';
comment on column taskcore.runs.end_reason is
    'More about its ending: failed for good, in doubt, or ruled out by an edge.';
comment on column taskcore.runs.ended_by is 'The action by which a person gave it its outcome.';
comment on column taskcore.items.due_at is 'Set only while it waits to be claimed again.';
comment on column taskcore.runs.first is 'The size of its trial, until that is over.';
comment on column taskcore.runs.trial_end is 'During its trial, only items with a lower id may start.';
comment on column taskcore.ledgers.recent_failures is
    'The places of the failures among its latest items. The last item has the place 0, and earlier ones less.';
comment on column taskcore.ledgers.braked is 'Too many have failed, so no item starts until the batch is resumed.';
comment on column taskcore.ledgers.checked_tries is 'The first tries that the alert for a failing batch has judged.';
comment on column taskcore.items.resends is 'How often it was amended as failed. It is part of the idempotency key.';
comment on column taskcore.items.final is 'It has failed for good.';
comment on column taskcore.items.settled is 'As what, when and by whom it was last settled.';
comment on column taskcore.items.note is
    'Why it was skipped or postponed. It is kept out of `error`, whose index is for what went wrong.';
comment on column taskcore.ledgers.bad_rows is
    'The part of `skipped` that was skipped as it was loaded. These items have an empty key.';
comment on column taskcore.ledgers.withheld is
    'Unsent items that stay unsent while only settled ones are redone.';
comment on column taskcore.limits.circuit_open_until is
    'Set after Unavailable. Once it has passed, one probe may start.';
comment on column taskcore.worker_counters.cursor is 'A hint: no fresh item has an id this low.';
comment on column taskcore.worker_counters.owed is
    'Slots of its fair share that it is waiting for.';
comment on column taskcore.workers.epoch is 'Counts reconnections, to fence the old connection.';
comment on column taskcore.workers.takes_suspects is 'It claims only work that was in flight at a crash.';
comment on column taskcore.steps.args is 'Of a checkpoint, only a digest of its arguments.';
comment on column taskcore.steps.due_at is 'When a wait times out.';
comment on column taskcore.steps.error is 'What a checkpoint raised, if the handler caught it and went on.';
comment on column taskcore.suspensions.first_due_at is 'Null once its deadline has been reported.';
