-- Both are empty on SQLite, where a home has one daemon.
CREATE TABLE fleet_workers (
    id         TEXT PRIMARY KEY, -- new at each start
    machine    TEXT NOT NULL,
    pid        BIGINT NOT NULL,
    url        TEXT NOT NULL,
    started_at TEXT NOT NULL,
    expires_at TEXT NOT NULL
);

CREATE TABLE fleet_duties (
    name      TEXT PRIMARY KEY,
    worker_id TEXT NOT NULL REFERENCES fleet_workers (id) ON DELETE CASCADE
);
