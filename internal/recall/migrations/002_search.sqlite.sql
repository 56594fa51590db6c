-- The terms arrive folded, stemmed and separated by spaces.
CREATE VIRTUAL TABLE recall_words USING fts5 (
    terms, content = '', contentless_delete = 1, tokenize = "ascii tokenchars '_#'"
);
CREATE VIRTUAL TABLE recall_occurrences USING fts5vocab (recall_words, instance);
