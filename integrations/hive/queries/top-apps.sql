-- The ten apps that moved the most bytes. Variables: the days from and to.
SELECT tags['app'] AS app, sum(value) AS bytes
FROM hicam
WHERE kind = 'counter' AND name = 'fs.bytes' AND `day` >= '${hivevar:from}' AND `day` < '${hivevar:to}'
GROUP BY tags['app']
ORDER BY bytes DESC
LIMIT 10;
