-- The bytes that crossed zones, today and in the six days before, by who pays for them.
SET 'execution.runtime-mode' = 'batch';

SELECT cost_center, owner, src_zone, dst_zone, SUM(`value`) AS `bytes`
FROM hicam_hours
WHERE name = 'fs.bytes' AND cross_zone = 'true' AND `day` > CAST(CURRENT_DATE - INTERVAL '7' DAY AS STRING)
GROUP BY cost_center, owner, src_zone, dst_zone
ORDER BY `bytes` DESC;
