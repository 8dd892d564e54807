-- Version 1. Times are microseconds since the Unix epoch. The statements are the same on every
-- database, but for the type of a generated id.

-- A conversation (kind 'tool') or a pipeline's run (kind 'status').
CREATE TABLE sessions (
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    -- Differs if the session is pruned and then starts again, so that no cache outlives it.
    epoch TEXT NOT NULL,
    -- Grows with each change. A decision is committed only if it saw the latest one.
    revision BIGINT NOT NULL,
    -- JSON: the rejections in a row, by tool or by agent.
    streaks TEXT NOT NULL,
    active_at BIGINT NOT NULL,
    -- 1 or 0, once the host has said how the session ended.
    succeeded BIGINT,
    PRIMARY KEY (kind, id)
);

-- The history: calls that were let through, gated or not.
CREATE TABLE calls (
    id TEXT PRIMARY KEY,
    session TEXT,
    -- The session's revision when the call began, and when it last changed.
    began BIGINT NOT NULL,
    changed BIGINT NOT NULL,
    at BIGINT NOT NULL,
    tool TEXT NOT NULL,
    args TEXT NOT NULL,
    -- Both are null while the call is pending.
    ok BIGINT,
    result TEXT
);
CREATE INDEX calls_by_session ON calls (session, changed);

CREATE TABLE decisions (
    id $GENERATED_ID,
    call_id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    at BIGINT NOT NULL,
    session TEXT,
    -- The tool, or the agent.
    subject TEXT NOT NULL,
    -- A hash of the arguments or the status, which tells a repeat from a correction.
    attempt TEXT NOT NULL,
    verdict TEXT NOT NULL,
    -- The version of the policy, for a tool decision.
    policy TEXT,
    -- JSON: the call, the decision, the facts and each gate's outcome.
    body TEXT NOT NULL
);
CREATE INDEX decisions_by_session ON decisions (session, id);
CREATE INDEX decisions_by_policy ON decisions (policy);

-- What each gate found, repeated from the body so that it can be counted and filtered.
CREATE TABLE outcomes (
    decision BIGINT NOT NULL,
    gate TEXT NOT NULL,
    version TEXT NOT NULL,
    mode TEXT NOT NULL,
    trial BIGINT NOT NULL,
    fired BIGINT NOT NULL,
    errored BIGINT NOT NULL,
    PRIMARY KEY (decision, gate)
);
CREATE INDEX fires ON outcomes (gate, version) WHERE fired = 1;

-- Reviews of objections. A label outlives the pruning of its decision.
CREATE TABLE labels (
    decision BIGINT NOT NULL,
    gate TEXT NOT NULL,
    version TEXT NOT NULL,
    -- 1 if the queue drew it at random.
    sampled BIGINT NOT NULL,
    -- JSON. Null while a drawn objection waits for its label.
    judgement TEXT,
    note TEXT,
    at BIGINT,
    PRIMARY KEY (decision, gate)
);

CREATE TABLE approvals (
    -- The decision that held the call.
    decision BIGINT PRIMARY KEY,
    -- A hash of the session and the exact call.
    subject TEXT NOT NULL,
    -- JSON: the rules that asked.
    rules TEXT NOT NULL,
    -- 'pending', then 'approved' or 'refused', then 'used'.
    state TEXT NOT NULL,
    note TEXT,
    term BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX approvals_by_subject ON approvals (subject);

-- The text of each policy that made a decision.
CREATE TABLE policies (
    version TEXT PRIMARY KEY,
    text TEXT NOT NULL
);

-- Leases: a lock whose holder has died runs out by itself.
CREATE TABLE locks (
    key TEXT PRIMARY KEY,
    call_id TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
