CREATE TABLE report_marks (
    subject TEXT PRIMARY KEY    -- a report's file name, or the SHA-256 of content that it has held
);
