-- Every bot's schema may need it at once.
SELECT pg_advisory_xact_lock(hashtext('steward'), 0);
CREATE EXTENSION IF NOT EXISTS vector SCHEMA public;

-- The terms arrive folded and stemmed. Their positions only count them.
CREATE TABLE recall_words (
    id    INTEGER PRIMARY KEY,
    terms TSVECTOR NOT NULL
);
CREATE INDEX recall_words_by_term ON recall_words USING gin (terms) WITH (fastupdate = off);

-- A copy of the shelf of vectors, which the server can search.
CREATE TABLE recall_vectors (
    id        INTEGER PRIMARY KEY,
    model     TEXT NOT NULL,
    embedding VECTOR NOT NULL
);
ALTER TABLE recall_vectors ALTER embedding SET STORAGE MAIN;
