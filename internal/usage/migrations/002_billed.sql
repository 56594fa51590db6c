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
    usd         DOUBLE PRECISION NOT NULL
);
CREATE INDEX usage_billed_by_time ON usage_billed (created_at);
