-- Version 2.

-- Whose tool it is. A call with none is in the history of every server.
ALTER TABLE calls ADD COLUMN server TEXT;
-- JSON: keyed digests of the values to take out of its result. Null once it has one.
ALTER TABLE calls ADD COLUMN secrets TEXT;
-- 1 if no rule can read its result, which then stays null when the call ends.
ALTER TABLE calls ADD COLUMN drops_result BIGINT;
-- Histories are read tool by tool, and mostly from this index alone. Names that are too long for
-- an index share the key ''.
DROP INDEX calls_by_session;
CREATE INDEX calls_by_tool ON calls (
    session, (CASE WHEN length(tool) > 400 THEN '' ELSE coalesce(server, '') || '/' || tool END),
    changed, began, at, ok
);

-- Set once the holder has gone ahead. Such a lease does not end unnoticed: it stays until the call
-- ends, or until another call has been told that it ran out.
ALTER TABLE locks ADD COLUMN tool TEXT;
ALTER TABLE locks ADD COLUMN called_at BIGINT;
-- When a call was first told. Those that were waiting by then are told too.
ALTER TABLE locks ADD COLUMN told_at BIGINT;
-- The holder's server, and the id that the hooks of other policies give the same call.
ALTER TABLE locks ADD COLUMN server TEXT;
ALTER TABLE locks ADD COLUMN twin TEXT;
CREATE INDEX locks_by_call ON locks (call_id);

-- The call that spent it, which gives it back if it turns out not to have run.
ALTER TABLE approvals ADD COLUMN used_by TEXT;
CREATE INDEX approvals_by_use ON approvals (used_by) WHERE used_by IS NOT NULL;

-- The running sum of one key of one total.
CREATE TABLE totals (
    -- A hash of the total's name and the key.
    key TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    -- An exact decimal: the sum of the key's shares that are later than `since`.
    amount TEXT NOT NULL,
    since BIGINT NOT NULL,
    -- The longest window that it has been read with, in microseconds.
    longest BIGINT NOT NULL,
    -- New at each change. A call adds its share only if it saw the latest one.
    revision TEXT NOT NULL
);

-- What each call has added. A share outlives the pruning of its decision.
CREATE TABLE shares (
    decision BIGINT NOT NULL,
    key TEXT NOT NULL,
    at BIGINT NOT NULL,
    amount TEXT NOT NULL,
    -- 1 once its call has failed, until the next decision on the key takes it out of the sum.
    returned BIGINT NOT NULL,
    PRIMARY KEY (decision, key)
);
CREATE INDEX shares_by_key ON shares (key, returned, at);

-- 1 until the versions of its gates have been brought up to date, which SQL alone cannot do.
ALTER TABLE policies ADD COLUMN has_old_versions BIGINT;
UPDATE policies SET has_old_versions = 1;
