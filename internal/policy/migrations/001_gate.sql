CREATE TABLE policy_grants (
    id         TEXT PRIMARY KEY, -- a hash of the next four
    kind       TEXT NOT NULL,
    value      TEXT NOT NULL,
    exact      BOOLEAN NOT NULL, -- the whole command, not a prefix
    workspace  TEXT NOT NULL,    -- '' if it holds anywhere
    created_at TEXT NOT NULL
);

CREATE TABLE policy_tools (
    name        TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    may_write   BOOLEAN NOT NULL -- some definition of it was not read-only
);

CREATE TABLE policy_audit (
    run_id     TEXT NOT NULL,
    created_at TEXT NOT NULL,
    call_id    TEXT NOT NULL,
    tool       TEXT NOT NULL,
    event      TEXT NOT NULL,
    reason     TEXT NOT NULL,
    arguments  TEXT NOT NULL
);
CREATE INDEX policy_audit_by_run ON policy_audit (run_id, created_at);
CREATE INDEX policy_audit_by_time ON policy_audit (created_at);
