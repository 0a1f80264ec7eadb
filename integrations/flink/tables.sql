-- The tables of job.sql and of the queries. Set the addresses, the path and the time zone.

-- Leave this. In a zone with summer time, the job's window would lose events as the clocks go forward.
SET 'table.local-time-zone' = 'UTC';

-- The only mode in which sql-client.sh -f answers a query.
SET 'sql-client.execution.result-mode' = 'tableau';

CREATE TABLE hicam_metrics (
  v INT,
  id STRING,
  kind STRING,
  name STRING,
  window_start BIGINT,
  tags MAP<STRING, STRING>,
  `value` BIGINT,
  -- The second zone is HiCam's time_zone, which says where hours and days begin.
  local_start AS CONVERT_TZ(FROM_UNIXTIME(window_start / 1000), 'UTC', 'Etc/UTC'),
  read_at AS PROCTIME()
) WITH (
  'connector' = 'kafka',
  'topic' = 'hicam.metrics',
  'properties.group.id' = 'hicam-hours', -- only to show the job's lag
  'properties.bootstrap.servers' = '127.0.0.1:9092',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'json'
);

-- The dimensions, which dimensions.sql creates in your database.
CREATE TABLE hicam_owners (
  owner STRING,
  cost_center STRING,
  PRIMARY KEY (owner) NOT ENFORCED
) WITH (
  'connector' = 'jdbc',
  'url' = 'jdbc:postgresql://127.0.0.1:5432/hicam',
  'table-name' = 'hicam_owners',
  'lookup.cache' = 'PARTIAL',
  'lookup.partial-cache.max-rows' = '100000',
  'lookup.partial-cache.expire-after-write' = '10 min'
);

-- A row is a delta, and an hour can have several for one series: add them up.
CREATE TABLE hicam_hours (
  hour_start BIGINT, -- Unix milliseconds
  name STRING,
  app STRING,
  `user` STRING,
  owner STRING,
  cost_center STRING,
  dataset STRING,
  op STRING,
  src_zone STRING,
  dst_zone STRING,
  cross_zone STRING,
  `value` DECIMAL(38, 0),
  `day` STRING -- as a DATE, its directory would be named by a number
) PARTITIONED BY (`day`) WITH (
  'connector' = 'filesystem',
  'path' = 'file:///mnt/warehouse/hicam_hours',
  'format' = 'json',
  'json.encode.decimal-as-plain-number' = 'true',
  -- Rows come in one burst an hour, so a quiet file is finished.
  'sink.rolling-policy.inactivity-interval' = '5 s',
  'sink.rolling-policy.check-interval' = '5 s'
);

-- Every revision that the compacted topic has when a query starts.
CREATE TABLE hicam_distinct (
  record_key STRING,
  name STRING,
  ids STRING,
  tags MAP<STRING, STRING>,
  `period` STRING,
  revision BIGINT,
  `value` BIGINT
) WITH (
  'connector' = 'kafka',
  'topic' = 'hicam.distinct',
  'properties.bootstrap.servers' = '127.0.0.1:9092',
  'scan.startup.mode' = 'earliest-offset',
  'scan.bounded.mode' = 'latest-offset',
  'key.format' = 'raw',
  'key.fields' = 'record_key',
  'value.format' = 'json',
  'value.fields-include' = 'EXCEPT_KEY'
);

-- The last record of a key may be a repeat of an old one, so the revision decides.
CREATE VIEW hicam_totals AS
SELECT name, ids, tags, `period`, JSON_VALUE(record_key, '$[4]') AS first_day, `value`
FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY record_key ORDER BY revision DESC) AS place
  FROM hicam_distinct
)
WHERE place = 1;
