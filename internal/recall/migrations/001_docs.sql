CREATE TABLE recall_docs (
    id   INTEGER PRIMARY KEY,  -- counts from 0, since it is also a place on the shelves
    ref  TEXT NOT NULL UNIQUE,
    text TEXT NOT NULL,
    rest TEXT NOT NULL         -- the other fields, as JSON
);

-- Records of fixed width, one for each document, packed so that all can be read quickly.
CREATE TABLE recall_shelves (
    shelf    TEXT NOT NULL,    -- cards or vectors
    block    BIGINT NOT NULL,
    revision BIGINT NOT NULL,  -- the shelf's highest when the block last changed
    format   TEXT NOT NULL,    -- for vectors, the model's ID
    records  BYTEA NOT NULL,
    PRIMARY KEY (shelf, block)
);
CREATE INDEX recall_shelves_by_revision ON recall_shelves (shelf, revision);
