CREATE TABLE sessions (
    id         TEXT PRIMARY KEY, -- any name
    title      TEXT NOT NULL,
    settings   TEXT NOT NULL DEFAULT '{}', -- JSON
    created_at TEXT NOT NULL
);

CREATE TABLE runs (
    id          TEXT PRIMARY KEY,
    session_id  TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    parent_id   TEXT NOT NULL,  -- '' unless another run started this one
    kind        TEXT NOT NULL,
    status      TEXT NOT NULL,
    prompt      TEXT NOT NULL,
    options     TEXT NOT NULL,  -- JSON
    input       TEXT,           -- its first items as JSON, until its turn comes and they move to the log
    subject     TEXT NOT NULL,  -- '', or what no two unfinished runs may share
    answer      TEXT NOT NULL DEFAULT '',
    error       TEXT NOT NULL DEFAULT '',
    holder      TEXT,           -- the lease
    expires_at  TEXT,
    cancelling  BOOLEAN NOT NULL DEFAULT FALSE,
    erased      BOOLEAN NOT NULL DEFAULT FALSE, -- something of it was erased from memory, and must not return there
    learnt      BOOLEAN NOT NULL DEFAULT FALSE, -- its prompt has been read for facts
    daemon      BOOLEAN NOT NULL DEFAULT FALSE, -- a daemon takes it further whenever it can go on
    wake_at     TEXT NOT NULL,  -- but not before this, which is the year 1 if it need not wait
    machine     TEXT NOT NULL,  -- '', or the only one on which a daemon may drive it
    attempt     BIGINT NOT NULL DEFAULT 0,
    deaths      BIGINT NOT NULL DEFAULT 0, -- of its holders, since it or a descendant last got further
    created_at  TEXT NOT NULL,
    updated_at  TEXT NOT NULL
);
CREATE INDEX runs_by_session ON runs (session_id, created_at);
-- The columns after id let a filter that admits little pass over runs without reading their rows.
CREATE INDEX runs_by_parent ON runs (parent_id, created_at, id, status, kind, lower(substr(prompt, 1, 200)));
CREATE INDEX runs_by_status ON runs (parent_id, status, created_at, id, kind);
CREATE INDEX runs_by_kind ON runs (parent_id, kind, created_at, id, status);
CREATE INDEX runs_of_children ON runs (session_id) WHERE parent_id <> '';
CREATE INDEX runs_not_begun ON runs (session_id, created_at) WHERE input IS NOT NULL;
CREATE INDEX runs_held ON runs (holder) WHERE holder IS NOT NULL;
CREATE INDEX runs_waiting ON runs (created_at) WHERE status = 'waiting';
CREATE INDEX runs_unfinished ON runs (status)
    WHERE parent_id = '' AND status IN ('queued', 'running', 'waiting', 'sleeping', 'interrupted');
CREATE INDEX runs_of_daemon ON runs (created_at)
    WHERE daemon AND status IN ('queued', 'running', 'waiting', 'sleeping', 'interrupted');
CREATE UNIQUE INDEX runs_one_per_subject ON runs (subject)
    WHERE subject <> '' AND status IN ('queued', 'running', 'waiting', 'sleeping');
CREATE UNIQUE INDEX runs_one_writer ON runs (session_id) WHERE status = 'running';

CREATE TABLE session_items (
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    seq        BIGINT NOT NULL,
    run_id     TEXT NOT NULL, -- in a fork, a run of another session, which may be gone
    kind       TEXT NOT NULL,
    created_at TEXT NOT NULL,
    body       TEXT NOT NULL, -- JSON
    PRIMARY KEY (session_id, seq)
);
CREATE INDEX session_items_by_run ON session_items (session_id, run_id, seq);
CREATE INDEX session_items_notes ON session_items (session_id, kind, seq) WHERE kind NOT IN ('message', 'started');
