-- A time that is not set is stored as the year 1.
CREATE TABLE action_state (
    action     TEXT PRIMARY KEY, -- its key
    revision   BIGINT NOT NULL,  -- every change compares and raises it
    active     BOOLEAN NOT NULL, -- it is in the file, valid and enabled
    due_at     TEXT,             -- its next slot, if it has one
    hold_until TEXT NOT NULL,    -- nothing fires before this
    run_id     TEXT NOT NULL,    -- '', or the run whose end has not been dealt with
    memo       TEXT NOT NULL,    -- JSON: what no query looks at
    updated_at TEXT NOT NULL
);
CREATE INDEX action_state_due ON action_state (due_at) WHERE active AND run_id = '';
CREATE INDEX action_state_busy ON action_state (run_id) WHERE run_id <> '';

CREATE TABLE action_firings (
    id         TEXT PRIMARY KEY, -- that of its run, if it has one
    action     TEXT NOT NULL,
    cause      TEXT NOT NULL,
    slot       TEXT NOT NULL,
    has_run    BOOLEAN NOT NULL,
    status     TEXT NOT NULL,    -- '' until its run has ended
    result     TEXT NOT NULL,    -- the answer, the error, or why it was skipped
    outside    BOOLEAN NOT NULL,
    created_at TEXT NOT NULL
);
CREATE INDEX action_firings_by_action ON action_firings (action, created_at);
CREATE INDEX action_firings_by_time ON action_firings (created_at);

CREATE TABLE action_events (
    action      TEXT NOT NULL,
    id          TEXT NOT NULL,
    firing_id   TEXT NOT NULL, -- '' until a firing has taken it
    machine     TEXT NOT NULL, -- '', or the only one on which it may fire
    received_at TEXT NOT NULL,
    body        TEXT NOT NULL, -- JSON
    PRIMARY KEY (action, id)
);
CREATE INDEX action_events_pending ON action_events (action, received_at) WHERE firing_id = '';
CREATE INDEX action_events_by_time ON action_events (received_at);
