CREATE TABLE goal_states (
    id         TEXT PRIMARY KEY,  -- the name after @goal
    script     TEXT NOT NULL,     -- the path from which it last ran
    status     TEXT NOT NULL,
    variables  TEXT NOT NULL,     -- a JSON object
    cycles     BIGINT NOT NULL,
    created_at TEXT NOT NULL,
    last_run   TEXT,
    reason     TEXT NOT NULL,     -- of the last verdict
    outside    BOOLEAN NOT NULL   -- strangers may have written the variables and the reason
);

-- A run that is taken over after a crash reports its cycle again, perhaps after later ones.
CREATE TABLE goal_cycles (
    goal_id TEXT NOT NULL REFERENCES goal_states (id) ON DELETE CASCADE,
    run_id  TEXT NOT NULL,
    PRIMARY KEY (goal_id, run_id)
);
