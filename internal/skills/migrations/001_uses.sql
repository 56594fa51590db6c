-- Rows outlive their skills, so that reinstalling one keeps its count.
CREATE TABLE skill_uses (
    name      TEXT PRIMARY KEY,
    uses      BIGINT NOT NULL,
    last_used TEXT NOT NULL
);
