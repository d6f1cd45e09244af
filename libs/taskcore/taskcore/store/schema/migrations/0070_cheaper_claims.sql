alter type taskcore.claim_request add attribute queues text[], add attribute cursor_at timestamptz;

-- Each run has three versions within seconds, and each version has an entry here. Without room for them,
-- PostgreSQL searches the table for dead entries before it splits a page, which then ends up half full anyway.
alter index taskcore.runs_pkey set (fillfactor = 45);
-- No two entries of these are equal, so a search for duplicates before each split finds nothing.
alter index taskcore.runs_ready set (deduplicate_items = off);
alter index taskcore.runs_ready_of_tenant set (deduplicate_items = off);
alter index taskcore.runs_history set (deduplicate_items = off);
alter index taskcore.runs_history_of_tenant set (deduplicate_items = off);
