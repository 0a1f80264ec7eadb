-- Variables: archive, which is HiCam's archive.dir, and totals, a directory for the output of hicam tail.

-- A row is a delta, and each event is in one row: add them up.
CREATE EXTERNAL TABLE IF NOT EXISTS hicam (
  name STRING,
  window_start BIGINT COMMENT 'Unix milliseconds',
  window_ms BIGINT,
  tags MAP<STRING, STRING>,
  value DECIMAL(38, 0) COMMENT 'the sum of a counter, or the number of readings or observations',
  `min` DOUBLE,
  `max` DOUBLE,
  `sum` DOUBLE,
  gt DOUBLE,
  le DOUBLE
)
PARTITIONED BY (`day` STRING, kind STRING)
STORED AS PARQUET
LOCATION '${hivevar:archive}';

CREATE EXTERNAL TABLE IF NOT EXISTS hicam_distinct (event STRING COMMENT 'one line of JSON')
STORED AS TEXTFILE
LOCATION '${hivevar:totals}';

-- The highest revision of each total, in however many files it is.
CREATE VIEW IF NOT EXISTS hicam_totals AS
SELECT name, ids, tags, `period`, first_day, value
FROM (
  SELECT name, ids, tags, `period`, first_day, value,
    row_number() OVER (PARTITION BY name, ids, tags, `period`, first_day ORDER BY revision DESC) AS place
  FROM (
    SELECT name, ids, tags, `period`, CAST(revision AS BIGINT) AS revision, CAST(value AS BIGINT) AS value,
      -- 13 hours after a local midnight, UTC has the same date, in any zone from UTC-10 to UTC+13.
      CAST(date_add('1970-01-01', CAST((CAST(window_start AS BIGINT) + 46800000) DIV 86400000 AS INT)) AS STRING) AS first_day
    FROM hicam_distinct
    LATERAL VIEW json_tuple(event, 'kind', 'name', 'ids', 'tags', 'period', 'window_start', 'revision', 'value') parsed
      AS kind, name, ids, tags, `period`, window_start, revision, value
    WHERE kind = 'distinct'
  ) revisions
) ranked
WHERE place = 1;
