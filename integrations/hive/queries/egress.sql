-- The bytes that crossed zones, by owner. Variables: the days from and to.
SELECT tags['owner'] AS owner, tags['src_zone'] AS src_zone, tags['dst_zone'] AS dst_zone, sum(value) AS bytes
FROM hicam
WHERE kind = 'counter' AND name = 'fs.bytes' AND tags['cross_zone'] = 'true'
  AND `day` >= '${hivevar:from}' AND `day` < '${hivevar:to}'
GROUP BY tags['owner'], tags['src_zone'], tags['dst_zone']
ORDER BY bytes DESC;
