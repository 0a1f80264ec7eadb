-- The ten apps that moved the most bytes, in the last seven days.
SET 'execution.runtime-mode' = 'batch';

SELECT app, SUM(`value`) AS `bytes`
FROM hicam_hours
WHERE name = 'fs.bytes' AND hour_start >= (UNIX_TIMESTAMP() - 7 * 86400) * 1000
  AND `day` >= CAST(CURRENT_DATE - INTERVAL '8' DAY AS STRING) -- spares reading older directories, in any zone
GROUP BY app
ORDER BY `bytes` DESC
LIMIT 10;
