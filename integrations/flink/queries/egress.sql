-- The bytes that crossed zones, in the last seven days, by who pays for them.
SET 'execution.runtime-mode' = 'batch';

SELECT cost_center, owner, src_zone, dst_zone, SUM(`value`) AS `bytes`
FROM hicam_hours
WHERE name = 'fs.bytes' AND cross_zone = 'true' AND hour_start >= (UNIX_TIMESTAMP() - 7 * 86400) * 1000
  AND `day` >= CAST(CURRENT_DATE - INTERVAL '8' DAY AS STRING) -- spares reading older directories, in any zone
GROUP BY cost_center, owner, src_zone, dst_zone
ORDER BY `bytes` DESC;
