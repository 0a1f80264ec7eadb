-- The ten apps that moved the most bytes, today and in the six days before.
SET 'execution.runtime-mode' = 'batch';

SELECT app, SUM(`value`) AS `bytes`
FROM hicam_hours
WHERE name = 'fs.bytes' AND `day` > CAST(CURRENT_DATE - INTERVAL '7' DAY AS STRING)
GROUP BY app
ORDER BY `bytes` DESC
LIMIT 10;
