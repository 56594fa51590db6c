-- A year of runs, for SQLite. Half were fired by 20 actions, and one in ten is a child.
-- Each has four log items and two requests, and a session of its own, but for the
-- one in a hundred that share the session "long". One in fifty has failed.
CREATE TEMP TABLE plan AS
WITH RECURSIVE numbers (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM numbers WHERE i + 1 < $runs)
SELECT i, 'r' || i AS id,
    iif(i % 100 = 4, 'long', 's' || i) AS session,
    iif(i % 100 = 4, i / 100 * 4, 0) AS logged,
    iif(i % 10 = 2, 'r' || (i - 1), '') AS parent,
    iif(i % 2 = 1, 'action-' || (i / 2 % 20), '') AS action,
    iif(i % 2 = 1, 'action', iif(i % 10 = 2, 'subagent', 'ask')) AS kind,
    iif(i % 50 = 7, 'failed', 'done') AS status,
    'anthropic/claude-' || iif(i % 3 = 0, 'haiku-4-5', iif(i % 7 = 0, 'opus-4-6', 'sonnet-4-6')) AS model,
    strftime('%Y-%m-%dT%H:%M:%S.000000Z', unixepoch() - ($runs - i) * 365 * 86400 / $runs, 'unixepoch') AS at
FROM numbers;

INSERT OR IGNORE INTO sessions (id, title, created_at) SELECT session, 'Check the queue, number ' || i, at FROM plan;

INSERT INTO runs (id, session_id, parent_id, kind, status, prompt, options, subject, answer, learnt, daemon, wake_at, machine, created_at, updated_at)
SELECT id, session, parent, kind, status, 'Check the queue, number ' || i,
    json_object('workspace', '/', 'autonomy', 'standard', 'action', action, 'root', parent), '',
    printf('%.400c', 'x'), TRUE, action <> '', '0001-01-01T00:00:00.000000Z', '', at, at
FROM plan;

WITH items (seq, body) AS (VALUES
    (1, '{"role":"user","parts":[{"kind":"text","text":"Check the queue"}]}'),
    (2, '{"role":"assistant","model":"MODEL","parts":[{"kind":"call","call":{"id":"RUN","name":"read_file","args":{"path":"queue.md"}}}]}'),
    (3, '{"role":"tool","parts":[{"kind":"result","result":{"call_id":"RUN","text":"WEB-1 open\nWEB-2 in review"}}]}'),
    (4, '{"role":"assistant","model":"MODEL","parts":[{"kind":"text","text":"Two tickets are **open**."}]}'))
INSERT INTO session_items (session_id, seq, run_id, kind, created_at, body)
SELECT session, logged + seq, id, 'message', at, replace(replace(body, 'RUN', id), 'MODEL', model) FROM plan CROSS JOIN items;

INSERT INTO policy_audit (run_id, created_at, call_id, tool, event, reason, arguments)
SELECT id, at, id, 'read_file', 'allowed', 'read-only', '{"path":"queue.md"}' FROM plan;

INSERT INTO action_firings (id, action, cause, slot, has_run, status, result, outside, created_at)
SELECT id, action, 'slot', at, TRUE, status, 'Two tickets are open.', FALSE, at FROM plan WHERE action <> '';

INSERT INTO usage_requests (run_id, root_id, created_at, purpose, action, model, input, output, cache_read, cache_write)
SELECT id, iif(parent = '', id, parent), at, kind, action, model, 300 + i % 900, 50 + i % 200, 6000, 400 FROM plan CROSS JOIN (VALUES (1), (2));

INSERT INTO usage_by_root
SELECT root_id, model, count(*), sum(input), sum(output), sum(cache_read), sum(cache_write) FROM usage_requests GROUP BY 1, 2;

INSERT INTO usage_by_quarter
SELECT strftime('%Y-%m-%dT%H:%M:00.000000Z', unixepoch(created_at) / 900 * 900, 'unixepoch'), model,
    count(*), sum(input), sum(output), sum(cache_read), sum(cache_write) FROM usage_requests GROUP BY 1, 2;

INSERT INTO usage_by_day
SELECT strftime('%Y-%m-%dT%H:%M:00.000000Z', created_at, 'localtime', 'start of day', 'utc'), iif(action = '', '(' || purpose || ')', action), model,
    count(*), sum(input), sum(output), sum(cache_read), sum(cache_write) FROM usage_requests GROUP BY 1, 2, 3;

DROP TABLE plan;
