-- Active users of each day, week, month and quarter. Never add these up.
SET 'execution.runtime-mode' = 'batch';

SELECT `period`, first_day, ids, `value` AS users
FROM hicam_totals
WHERE name = 'active_users' AND CARDINALITY(tags) = 0 -- no tags: the union of all series
ORDER BY `period`, first_day;
