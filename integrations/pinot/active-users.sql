-- Active users of each day, week, month and quarter, latest first.
-- The row without tags is the union of all series. Never add counts up.
SELECT "period", window_start, ids, "value" AS users
FROM hicam_distinct
WHERE name = 'active_users' AND tags = '{}'
ORDER BY window_start DESC, window_ms
LIMIT 1000
