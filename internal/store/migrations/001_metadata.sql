CREATE TABLE metadata (
    key        TEXT PRIMARY KEY,
    value      TEXT NOT NULL,
    hash       TEXT NOT NULL DEFAULT '', -- of whatever the value was derived from
    updated_at TEXT NOT NULL
);
