-- Feeds the tables of tables.sql from Kafka. Set kafka_broker_list, in both places, to your brokers.
--
-- A record is read as bytes, which cannot fail, and then checked, so that a bad one goes to
-- hicam.rejected whole and with its cause. It takes this way, of which only the last step stores it:
--
--   X_topic -> X_checked -> metric_events, distinct_events or rejected

CREATE TABLE IF NOT EXISTS hicam.metrics_topic (record String)
ENGINE = Kafka
SETTINGS kafka_broker_list = '127.0.0.1:9092', kafka_topic_list = 'hicam.metrics', kafka_group_name = 'hicam.metrics.clickhouse',
         kafka_format = 'RawBLOB', kafka_flush_interval_ms = 2000;

CREATE TABLE IF NOT EXISTS hicam.distinct_topic (record String)
ENGINE = Kafka
SETTINGS kafka_broker_list = '127.0.0.1:9092', kafka_topic_list = 'hicam.distinct', kafka_group_name = 'hicam.distinct.clickhouse',
         kafka_format = 'RawBLOB', kafka_flush_interval_ms = 2000;

-- Counters, gauges and histograms

CREATE TABLE IF NOT EXISTS hicam.metrics_checked
(
    topic String, partition UInt64, offset UInt64, key String, record String, problem String,
    name String, window_start Int64, id String, kind String, window_ms Int64, tags Map(String, String), value Int64,
    gauge Tuple(min Float64, max Float64, sum Float64, count Int64),
    buckets Array(Tuple(gt Nullable(Float64), le Float64, count Int64))
)
ENGINE = Null;

CREATE MATERIALIZED VIEW IF NOT EXISTS hicam.metrics_keep TO hicam.metric_events AS
SELECT name, fromUnixTimestamp64Milli(window_start, 'UTC') AS time, id, kind, window_ms, tags, value, gauge, buckets
FROM hicam.metrics_checked
WHERE problem = '';

CREATE MATERIALIZED VIEW IF NOT EXISTS hicam.metrics_reject TO hicam.rejected AS
SELECT topic, partition, offset, problem, key, record
FROM hicam.metrics_checked
WHERE problem != '';

-- Reading starts with this view, so it comes after those that it feeds.
CREATE MATERIALIZED VIEW IF NOT EXISTS hicam.metrics_check TO hicam.metrics_checked AS
WITH JSONExtract(record, 'Tuple(
    v String, id String, kind String, name String, window_start Nullable(Int64), window_ms Int64, tags Map(String, String), value Int64,
    min Nullable(Float64), max Nullable(Float64), sum Nullable(Float64), count Int64,
    buckets Array(Tuple(gt Nullable(Float64), le Nullable(Float64), count Int64)))') AS e
SELECT
    _topic AS topic, _partition AS partition, _offset AS offset, _key AS key, record,
    e.name AS name, ifNull(e.window_start, -1) AS window_start, e.id AS id, e.kind AS kind, e.window_ms AS window_ms,
    e.tags AS tags, e.value AS value,
    (ifNull(e.min, 0), ifNull(e.max, 0), ifNull(e.sum, 0), e.count) AS gauge,
    arrayMap(b -> (b.gt, ifNull(b.le, 0), b.count), e.buckets) AS buckets,
    multiIf(
        e.v = '', 'not a JSON object with a version in v',
        e.v != '1', 'the version is not 1',
        kind NOT IN ('counter', 'gauge', 'histogram'), 'kind is not counter, gauge or histogram',
        id = '' OR name = '', 'id or name is missing',
        window_start NOT BETWEEN 0 AND 4102444799999, 'window_start is not from 1970 to 2099',
        window_ms NOT BETWEEN 1 AND 86400000, 'window_ms is not from 1 to a day',
        JSONType(record, 'tags') != 'Object', 'tags is not an object',
        kind = 'counter' AND JSONType(record, 'value') != 'Int64', 'value is not an int64',
        kind = 'gauge' AND (isNull(e.min + e.max + e.sum) OR e.count < 1), 'min, max, sum or count is missing',
        kind = 'histogram' AND JSONType(record, 'buckets') != 'Array', 'buckets is not an array',
        arrayExists(b -> isNull(b.le) OR b.count < 1, e.buckets), 'a bucket lacks le or count',
        '') AS problem
FROM hicam.metrics_topic;

-- Distinct totals

CREATE TABLE IF NOT EXISTS hicam.distinct_checked
(
    topic String, partition UInt64, offset UInt64, key String, record String, problem String,
    name String, period String, first_day Date, ids String, tags Map(String, String), revision Int64, value Int64
)
ENGINE = Null;

CREATE MATERIALIZED VIEW IF NOT EXISTS hicam.distinct_keep TO hicam.distinct_events AS
SELECT name, period, first_day, key, ids, tags, revision, value
FROM hicam.distinct_checked
WHERE problem = '';

CREATE MATERIALIZED VIEW IF NOT EXISTS hicam.distinct_reject TO hicam.rejected AS
SELECT topic, partition, offset, problem, key, record
FROM hicam.distinct_checked
WHERE problem != '';

-- The first day is the key's, which is in HiCam's time zone.
CREATE MATERIALIZED VIEW IF NOT EXISTS hicam.distinct_check TO hicam.distinct_checked AS
WITH JSONExtract(record, 'Tuple(
    v String, kind String, name String, period String, ids String, tags Map(String, String), revision Int64, value Int64)') AS e
SELECT
    _topic AS topic, _partition AS partition, _offset AS offset, _key AS key, record,
    e.name AS name, e.period AS period, toDateOrZero(JSONExtractString(key, 5)) AS first_day, e.ids AS ids,
    e.tags AS tags, e.revision AS revision, e.value AS value,
    multiIf(
        e.v = '', 'not a JSON object with a version in v',
        e.v != '1', 'the version is not 1',
        e.kind != 'distinct', 'kind is not distinct',
        name = '' OR ids = '' OR period = '', 'name, ids or period is missing',
        toString(first_day) != JSONExtractString(key, 5), 'the key does not end with a date',
        JSONType(record, 'tags') != 'Object', 'tags is not an object',
        JSONType(record, 'revision') != 'Int64' OR revision < 1, 'revision is not a positive int64',
        JSONType(record, 'value') != 'Int64' OR value < 0, 'value is not a count',
        '') AS problem
FROM hicam.distinct_topic;
