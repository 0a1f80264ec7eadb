-- The bytes that each owner moved from one zone to another in the last 30 days.
-- Bytes with an unknown zone are left out: their cross_zone is 'unknown'.
SELECT owner, src_zone, dst_zone, SUMPRECISION("value") AS bytes
FROM hicam_metrics
WHERE name = 'fs.bytes' AND kind = 'counter' AND cross_zone = 'true' AND window_start >= ago('P30D')
GROUP BY owner, src_zone, dst_zone
ORDER BY bytes DESC
LIMIT 10000
