-- The ten apps that moved the most bytes in the last 24 hours.
-- An app's events are spread over all servers, so none of them may drop the groups that look small to it.
SET minServerGroupTrimSize = -1;
SET numGroupsLimit = 1000000;
SELECT app, SUMPRECISION("value") AS bytes
FROM hicam_metrics
WHERE name = 'fs.bytes' AND kind = 'counter' AND window_start >= ago('P1D')
GROUP BY app
ORDER BY bytes DESC
LIMIT 10
