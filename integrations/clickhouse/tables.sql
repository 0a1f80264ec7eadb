-- Where HiCam's events are kept. Read the views: a table holds repeats until ClickHouse merges them.
-- Inserts are synced: Kafka's offsets are committed next, so what a power cut lost would not be read again.

CREATE DATABASE IF NOT EXISTS hicam;

-- A repeat has the same name, time and id, so it falls in the same partition under the same key.
-- An insert into more than 100 partitions fails, and Kafka's would then be retried for ever. So that
-- no sender's wrong clock can cause one, months that are eight years apart share a partition.
CREATE TABLE IF NOT EXISTS hicam.metric_events
(
    name      LowCardinality(String),
    time      DateTime64(3, 'UTC') CODEC(Delta, ZSTD),
    id        String CODEC(ZSTD),
    kind      LowCardinality(String),
    window_ms UInt32,
    tags      Map(LowCardinality(String), String) CODEC(ZSTD),
    value     Int64,
    gauge     Tuple(min Float64, max Float64, sum Float64, count Int64),
    buckets   Array(Tuple(gt Nullable(Float64), le Float64, count Int64))
)
ENGINE = ReplacingMergeTree
PARTITION BY toRelativeMonthNum(time) % 96
ORDER BY (name, time, id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- Each event once. The value is widened, since sum() of an Int64 wraps around.
CREATE OR REPLACE VIEW hicam.metrics AS
SELECT * REPLACE (toInt128(value) AS value)
FROM hicam.metric_events FINAL;

-- The key is the record's, which has the name, id type, tags, period and first day.
CREATE TABLE IF NOT EXISTS hicam.distinct_events
(
    name      LowCardinality(String),
    period    LowCardinality(String),
    first_day Date,
    key       String,
    ids       LowCardinality(String),
    tags      Map(LowCardinality(String), String),
    revision  UInt64,
    value     UInt64
)
ENGINE = ReplacingMergeTree(revision)
ORDER BY (name, period, first_day, key)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- The highest revision of each total. Never add these up.
CREATE OR REPLACE VIEW hicam.distinct_totals AS
SELECT * EXCEPT key
FROM hicam.distinct_events FINAL;

-- The latest load of a day holds, so that a correction can also take members away.
CREATE TABLE IF NOT EXISTS hicam.member_loads
(
    name    LowCardinality(String),
    day     Date,
    members AggregateFunction(groupBitmap, UInt64),
    loaded  DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = ReplacingMergeTree(loaded)
ORDER BY (name, day)
SETTINGS index_granularity = 1; -- a row is a whole set, so reading one must not read its neighbours

CREATE OR REPLACE VIEW hicam.members AS
SELECT *
FROM hicam.member_loads FINAL;

-- Records that are no events of version 1, as they came.
CREATE TABLE IF NOT EXISTS hicam.rejected
(
    topic     LowCardinality(String),
    partition UInt64,
    offset    UInt64,
    problem   LowCardinality(String),
    key       String,
    record    String,
    received  DateTime('UTC') DEFAULT now()
)
ENGINE = ReplacingMergeTree
ORDER BY (topic, partition, offset, cityHash64(record));
