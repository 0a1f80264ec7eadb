-- Takes each counter event once, adds its owner's cost center, and sums by hour into hicam_hours.

SET 'pipeline.name' = 'hicam-hours';

-- How long an id is remembered. A repeat that is read later than this counts again.
SET 'table.exec.state.ttl' = '24 h';
SET 'state.backend.type' = 'rocksdb';

-- A checkpoint commits offsets, ids, sums and files together. Without one, no file appears.
SET 'execution.checkpointing.interval' = '1 min';
SET 'execution.checkpointing.incremental' = 'true';
SET 'execution.checkpointing.dir' = 'file:///mnt/warehouse/hicam_checkpoints';
SET 'execution.checkpointing.externalized-checkpoint-retention' = 'RETAIN_ON_CANCELLATION';

CREATE TEMPORARY VIEW counters AS
SELECT name, window_start, local_start, tags, `value`, read_at,
  -- A sender can put a NUL in a tag, and PostgreSQL would refuse that lookup at every restart.
  CASE WHEN POSITION(CHR(0) IN tags['owner']) = 0 THEN tags['owner'] END AS owner_key
FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY id ORDER BY read_at) AS place
  FROM hicam_metrics
  WHERE v = 1 AND kind = 'counter'
)
WHERE place = 1;

-- A lookup keeps no state, and LEFT keeps the events whose owner is absent or not listed.
CREATE TEMPORARY VIEW labelled AS
SELECT
  -- Going back by the local minutes suits half-hour zones, and the hour that autumn repeats.
  c.window_start - MOD(c.window_start, 60000) - CAST(SUBSTRING(c.local_start, 15, 2) AS INT) * 60000 AS hour_start,
  SUBSTRING(c.local_start, 1, 10) AS `day`,
  c.name, c.tags['app'] AS app, c.tags['user'] AS `user`, c.tags['owner'] AS owner, o.cost_center,
  c.tags['dataset'] AS dataset, c.tags['op'] AS op,
  c.tags['src_zone'] AS src_zone, c.tags['dst_zone'] AS dst_zone, c.tags['cross_zone'] AS cross_zone,
  CAST(c.`value` AS DECIMAL(38, 0)) AS `value`, -- a sum of BIGINTs would wrap around
  c.read_at
FROM counters AS c
LEFT JOIN hicam_owners FOR SYSTEM_TIME AS OF c.read_at AS o ON o.owner = c.owner_key;

-- The window is on the clock and only says when to write: at five past, once the hour's last events are in.
-- A window on event time would drop late events, and a plain GROUP BY would keep every hour for ever.
INSERT INTO hicam_hours
SELECT hour_start, name, app, `user`, owner, cost_center, dataset, op, src_zone, dst_zone, cross_zone, SUM(`value`), `day`
FROM TABLE(TUMBLE(TABLE labelled, DESCRIPTOR(read_at), INTERVAL '1' HOUR, INTERVAL '5' MINUTE))
GROUP BY window_start, window_end,
  hour_start, name, app, `user`, owner, cost_center, dataset, op, src_zone, dst_zone, cross_zone, `day`;
