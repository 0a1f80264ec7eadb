-- Questions, as views with parameters. Times are in UTC; since is inclusive and until exclusive.

-- SELECT * FROM hicam.top_apps(since = '2026-12-25', until = '2026-12-26') LIMIT 10
CREATE OR REPLACE VIEW hicam.top_apps AS
SELECT
    tags['app'] AS app,
    sum(value) AS bytes,
    sumIf(value, tags['op'] = 'read') AS read_bytes,
    sumIf(value, tags['op'] = 'write') AS written_bytes
FROM hicam.metrics
WHERE name = 'fs.bytes' AND time >= {since:DateTime64(3, 'UTC')} AND time < {until:DateTime64(3, 'UTC')}
GROUP BY app
ORDER BY bytes DESC, app;

-- SELECT * FROM hicam.egress(since = '2026-12-01', until = '2027-01-01')
CREATE OR REPLACE VIEW hicam.egress AS
SELECT tags['src_zone'] AS src_zone, tags['dst_zone'] AS dst_zone, tags['owner'] AS owner, sum(value) AS bytes
FROM hicam.metrics
WHERE name = 'fs.bytes' AND tags['cross_zone'] = 'true' AND time >= {since:DateTime64(3, 'UTC')} AND time < {until:DateTime64(3, 'UTC')}
GROUP BY src_zone, dst_zone, owner
ORDER BY bytes DESC, src_zone, dst_zone, owner;

-- SELECT * FROM hicam.active_users(set = 'active_users', each = 'month')
-- The total without tags is that of the whole set.
CREATE OR REPLACE VIEW hicam.active_users AS
SELECT first_day, ids, value AS users
FROM hicam.distinct_totals
WHERE name = {set:String} AND period = {each:String} AND empty(tags)
ORDER BY first_day, ids;

-- SELECT * FROM hicam.retention(set = 'active_accounts', cohort = '2026-12-01')
-- How many of one day's members were active on each loaded day from then on. No rows if that day is not loaded.
CREATE OR REPLACE VIEW hicam.retention AS
SELECT
    later.day AS day,
    bitmapCardinality(later.members) AS active,
    bitmapCardinality(bitmapAnd(first.members, later.members)) AS returned
FROM (SELECT day, members FROM hicam.members WHERE name = {set:String} AND day >= {cohort:Date}) AS later
CROSS JOIN (SELECT members FROM hicam.members WHERE name = {set:String} AND day = {cohort:Date}) AS first
ORDER BY day;
