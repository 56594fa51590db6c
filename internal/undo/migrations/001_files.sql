CREATE TABLE undo_files (
    run_id     TEXT NOT NULL,   -- the root of its family, so that children's changes are undone with it
    seq        BIGINT NOT NULL,
    created_at TEXT NOT NULL,
    machine    TEXT NOT NULL,   -- '' unless the database was shared
    path       TEXT NOT NULL,
    existed    BOOLEAN NOT NULL,
    content    BYTEA,           -- before the change
    written    TEXT NOT NULL,   -- SHA-256 of the content after it
    new_dirs   TEXT NOT NULL,   -- JSON
    mode       BIGINT NOT NULL,
    PRIMARY KEY (run_id, seq)
);
CREATE INDEX undo_files_by_time ON undo_files (created_at);
