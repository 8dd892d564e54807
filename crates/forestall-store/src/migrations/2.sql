-- Version 2.

-- Whose tool it is. A call with none is in the history of every server.
ALTER TABLE calls ADD COLUMN server TEXT;
-- JSON: keyed digests of the values to take out of its result. Null once it has one.
ALTER TABLE calls ADD COLUMN secrets TEXT;
-- 1 if no rule can read its result, which then stays null when the call ends.
ALTER TABLE calls ADD COLUMN drops_result BIGINT;
-- When its result came.
ALTER TABLE calls ADD COLUMN ended_at BIGINT;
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
-- For a question to the user, whose state is 'confirming': a hash of the key that answers it.
ALTER TABLE approvals ADD COLUMN confirmation TEXT;
-- The operator's name, if they have one.
ALTER TABLE approvals ADD COLUMN answered_by TEXT;
CREATE INDEX approvals_by_use ON approvals (used_by) WHERE used_by IS NOT NULL;

-- The messages that decisions have read, each once, and those that a hook has been told of.
CREATE TABLE messages (
    session TEXT NOT NULL,
    id TEXT NOT NULL,
    -- For a hook's message: that hook, and the session's revision when it came.
    server TEXT,
    position BIGINT,
    -- JSON: the role, the text and the time.
    body TEXT NOT NULL,
    PRIMARY KEY (session, id)
);

-- The running sum of one key of one total.
CREATE TABLE totals (
    -- A hash of the total's name and the key.
    key TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    -- An exact decimal: the sum of the key's shares that are later than `since`.
    amount TEXT NOT NULL,
    since BIGINT NOT NULL,
    -- New at each change. A call adds its share only if it saw the latest one.
    revision TEXT NOT NULL
);

-- Each window that a total of this name has had, in microseconds. Pruning goes by the longest.
CREATE TABLE windows (
    name TEXT NOT NULL,
    length BIGINT NOT NULL,
    PRIMARY KEY (name, length)
);

-- At most one row: the latest cutoff before which calls have been pruned.
CREATE TABLE pruned (
    id BIGINT PRIMARY KEY,
    cutoff BIGINT NOT NULL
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

-- The summary: the figures of `report`, for the decisions up to an id. It has one row here.
CREATE TABLE summary (
    -- Grows with each change. A change is saved only if it saw the latest one.
    revision BIGINT NOT NULL,
    counted_to BIGINT NOT NULL
);
INSERT INTO summary VALUES (0, 0);

CREATE TABLE summary_counts (
    -- The length of a period, or 0 for all time, and its number since the Unix epoch.
    span BIGINT NOT NULL,
    period BIGINT NOT NULL,
    gate TEXT NOT NULL,
    version TEXT NOT NULL,
    -- JSON: what is counted.
    figure TEXT NOT NULL,
    amount BIGINT NOT NULL,
    PRIMARY KEY (span, period, gate, version, figure)
);

CREATE TABLE summary_gates (
    gate TEXT NOT NULL,
    version TEXT NOT NULL,
    last_decision BIGINT NOT NULL,
    PRIMARY KEY (gate, version)
);

-- JSON: what the summary remembers of a session in which a gate has fired.
ALTER TABLE sessions ADD COLUMN counted TEXT;
-- Its `active_at` and `succeeded` (or -1) as they were counted. Null where no figure rests on them.
ALTER TABLE sessions ADD COLUMN counted_active_at BIGINT;
ALTER TABLE sessions ADD COLUMN counted_succeeded BIGINT;
-- So a session's writers need know nothing of the summary.
CREATE INDEX sessions_to_recount ON sessions (counted_succeeded)
    WHERE active_at <> counted_active_at OR coalesce(succeeded, -1) <> counted_succeeded;

-- Every view of the page asks for the requests that wait, which are few among those ever made.
CREATE INDEX approvals_waiting ON approvals (expires_at) WHERE state = 'pending';

-- The calls with no decision, numbered so that they can be indexed in order.
CREATE TABLE ungated_calls (
    id $GENERATED_ID,
    call_id TEXT NOT NULL
);
INSERT INTO ungated_calls (call_id)
    SELECT id FROM calls c WHERE session IS NOT NULL
    AND NOT EXISTS (SELECT 1 FROM decisions WHERE call_id = c.id) ORDER BY at, began;

-- The index of the search. The source is 0 for decisions, and 1 for ungated calls.
CREATE TABLE search_progress (
    source BIGINT PRIMARY KEY,
    -- Grows with each change. Words are added only if they saw the latest one.
    revision BIGINT NOT NULL,
    indexed_to BIGINT NOT NULL
);
INSERT INTO search_progress VALUES (0, 0, 0), (1, 0, 0);

CREATE TABLE search_segments (
    source BIGINT NOT NULL,
    segment BIGINT NOT NULL,
    PRIMARY KEY (source, segment)
);

CREATE TABLE search_words (
    source BIGINT NOT NULL,
    segment BIGINT NOT NULL,
    word TEXT $IN_BYTE_ORDER NOT NULL,
    entry BIGINT NOT NULL,
    PRIMARY KEY (source, segment, word, entry)
) $ONLY_ITS_KEY;

-- What each destination of alerts has been told. A destination is a hash of its URL.
CREATE TABLE watches (
    destination TEXT NOT NULL,
    name TEXT NOT NULL,
    revision BIGINT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (destination, name)
);

-- Alerts that have yet to be delivered.
CREATE TABLE alerts (
    id $GENERATED_ID,
    destination TEXT NOT NULL,
    kind TEXT NOT NULL,
    at BIGINT NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX alerts_by_kind ON alerts (destination, kind, id);

CREATE TABLE deliveries (
    destination TEXT NOT NULL,
    kind TEXT NOT NULL,
    -- The id of the message under way, which holds the alerts up to `last_alert`.
    message TEXT,
    last_alert BIGINT,
    attempts BIGINT NOT NULL,
    -- Nothing of this kind is sent before then. Whoever sends puts it off meanwhile.
    due_at BIGINT NOT NULL,
    PRIMARY KEY (destination, kind)
);
