-- Tokens are stored and prices are not, so that a corrected price corrects the past.
-- Rows outlive their runs: deleting a session does not refund it.
CREATE TABLE usage_requests (
    run_id      TEXT NOT NULL,   -- '' outside a run
    root_id     TEXT NOT NULL,   -- the run whose budget it counts toward
    created_at  TEXT NOT NULL,
    purpose     TEXT NOT NULL,   -- the kind of run, or the chore
    action      TEXT NOT NULL,   -- that fired the run, or ''
    model       TEXT NOT NULL,
    input       BIGINT NOT NULL,
    output      BIGINT NOT NULL,
    cache_read  BIGINT NOT NULL,
    cache_write BIGINT NOT NULL
);
CREATE INDEX usage_requests_by_run ON usage_requests (run_id);
CREATE INDEX usage_requests_by_time ON usage_requests (created_at);

-- Running totals of usage_requests, so that checking a budget takes no longer as requests add up.
CREATE TABLE usage_by_root (
    root_id     TEXT NOT NULL,
    model       TEXT NOT NULL,
    requests    BIGINT NOT NULL,
    input       BIGINT NOT NULL,
    output      BIGINT NOT NULL,
    cache_read  BIGINT NOT NULL,
    cache_write BIGINT NOT NULL,
    PRIMARY KEY (root_id, model)
);

-- Every time zone's days start on a quarter of an hour in UTC, so a change of zone loses nothing.
CREATE TABLE usage_by_quarter (
    starts_at   TEXT NOT NULL,
    model       TEXT NOT NULL,
    requests    BIGINT NOT NULL,
    input       BIGINT NOT NULL,
    output      BIGINT NOT NULL,
    cache_read  BIGINT NOT NULL,
    cache_write BIGINT NOT NULL,
    PRIMARY KEY (starts_at, model)
);

-- For summaries. A day is that of the writer's time zone.
CREATE TABLE usage_by_day (
    starts_at   TEXT NOT NULL,
    action      TEXT NOT NULL,   -- or else the purpose, in brackets
    model       TEXT NOT NULL,
    requests    BIGINT NOT NULL,
    input       BIGINT NOT NULL,
    output      BIGINT NOT NULL,
    cache_read  BIGINT NOT NULL,
    cache_write BIGINT NOT NULL,
    PRIMARY KEY (starts_at, model, action)
);

-- Another program's requests whose cost is known, but cannot be worked out from their tokens.
CREATE TABLE usage_billed (
    created_at  TEXT NOT NULL,
    purpose     TEXT NOT NULL,
    model       TEXT NOT NULL,
    requests    BIGINT NOT NULL,
    input       BIGINT NOT NULL,
    output      BIGINT NOT NULL,
    cache_read  BIGINT NOT NULL,
    cache_write BIGINT NOT NULL,
    cost_usd    DOUBLE PRECISION NOT NULL
);
CREATE INDEX usage_billed_by_time ON usage_billed (created_at);
