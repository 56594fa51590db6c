
-- One belief about a fact or a link. The only update a row ever gets is its tx_to.
CREATE TABLE memory_versions (
    id         TEXT PRIMARY KEY,
    subject    TEXT NOT NULL,    -- what it is a version of: "type:key", or a link's three parts
    kind       TEXT NOT NULL,    -- fact or link
    type       TEXT NOT NULL,
    key        TEXT NOT NULL,
    text       TEXT NOT NULL,
    tags       TEXT NOT NULL,    -- JSON
    confidence DOUBLE PRECISION NOT NULL,
    data       TEXT NOT NULL,    -- JSON of any shape, or empty
    link_from  TEXT NOT NULL,
    relation   TEXT NOT NULL,
    link_to    TEXT NOT NULL,
    learnt_at  TEXT NOT NULL,    -- stays the same when a period is shortened
    valid_from TEXT NOT NULL,
    valid_to   TEXT,
    tx_from    TEXT NOT NULL,
    tx_to      TEXT,
    source     TEXT NOT NULL     -- JSON
);
CREATE INDEX memory_versions_subject ON memory_versions (subject, tx_to);
CREATE INDEX memory_versions_key ON memory_versions (key);
CREATE INDEX memory_versions_type ON memory_versions (type, learnt_at);
CREATE INDEX memory_versions_from ON memory_versions (link_from, learnt_at) WHERE kind = 'link';
CREATE INDEX memory_versions_to ON memory_versions (link_to, learnt_at) WHERE kind = 'link';

CREATE TABLE memory_turns (
    ref          TEXT PRIMARY KEY,    -- the index's name for it
    conversation TEXT NOT NULL,
    id           TEXT NOT NULL,
    speaker      TEXT NOT NULL,
    text         TEXT NOT NULL,
    said_at      TEXT NOT NULL,
    tx_from      TEXT NOT NULL,
    seq          BIGINT NOT NULL,     -- the order of arrival, which makes turns neighbours
    source       TEXT NOT NULL        -- JSON
);
CREATE INDEX memory_turns_conversation ON memory_turns (conversation);

-- Where the transaction clock and the numbering of turns have got to.
CREATE TABLE memory_clock (
    latest TEXT NOT NULL,
    turns  BIGINT NOT NULL
);
INSERT INTO memory_clock (latest, turns) VALUES ('1970-01-01T00:00:00.000000Z', 0);

-- What runs have changed with their tools, until it is undone.
CREATE TABLE memory_changes (
    changed_at TEXT PRIMARY KEY, -- the transaction time, which no two changes share
    run_id     TEXT NOT NULL,
    subject    TEXT NOT NULL
);
CREATE INDEX memory_changes_run ON memory_changes (run_id);

-- The lines that an import took as news, so that it does not take them twice.
CREATE TABLE memory_imports (
    digest  TEXT PRIMARY KEY,
    subject TEXT NOT NULL
);
CREATE INDEX memory_imports_subject ON memory_imports (subject);

CREATE TABLE memory_uses (
    subject   TEXT PRIMARY KEY,
    uses      BIGINT NOT NULL,
    last_used TEXT NOT NULL
);
