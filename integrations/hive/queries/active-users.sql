-- Active users of each day, week, month and quarter. Never add these up.
SELECT `period`, first_day, ids, value AS users
FROM hicam_totals
WHERE name = 'active_users' AND tags = '{}' -- no tags: the union of all series
ORDER BY `period`, first_day;
