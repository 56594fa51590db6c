-- One row. Readers keep a seq as their place, so pruning must not free one for reuse.
CREATE TABLE notification_counter (latest BIGINT NOT NULL);
INSERT INTO notification_counter VALUES (0);

CREATE TABLE notifications (
    seq       BIGINT PRIMARY KEY,
    id        TEXT NOT NULL,     -- random: tells receivers a repeat from a new one, whichever bot sent it
    once_key  TEXT UNIQUE,
    posted_at TEXT NOT NULL,
    level     TEXT NOT NULL,
    title     TEXT NOT NULL,
    message   TEXT NOT NULL,
    action    TEXT NOT NULL,
    run_id    TEXT NOT NULL,
    link      TEXT NOT NULL,
    outside   BOOLEAN NOT NULL,  -- strangers may have written the title and the message
    channels  TEXT NOT NULL      -- a JSON array
);
CREATE INDEX notifications_by_time ON notifications (posted_at);

CREATE TABLE notification_deliveries (
    seq        BIGINT NOT NULL REFERENCES notifications (seq) ON DELETE CASCADE,
    channel    TEXT NOT NULL,
    state      TEXT NOT NULL,
    attempts   BIGINT NOT NULL,   -- also the token of the current claim
    due_at     TEXT NOT NULL,     -- the next attempt; during one, when its claim lapses
    throttled  BOOLEAN NOT NULL,  -- the receiver asked for nothing at all until due_at
    give_up_at TEXT,              -- set by the first failure, its own or that of one that it waits behind
    last_error TEXT NOT NULL,
    PRIMARY KEY (seq, channel)
);
CREATE INDEX notification_deliveries_pending ON notification_deliveries (channel, seq, due_at, throttled) WHERE state = 'pending';
