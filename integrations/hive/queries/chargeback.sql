-- The lines of hicam report. Variables: by, the tag that names a payer, and the days from and to.

-- Hive 2 refuses any cross join by default. These are with a few prices.
SET hive.strict.checks.cartesian.product=false;

WITH traffic AS (
  SELECT `day`, tags['${hivevar:by}'] AS payer, sum(value) AS bytes,
    coalesce(tags['src_zone'], 'unknown') AS src_zone, coalesce(tags['dst_zone'], 'unknown') AS dst_zone
  FROM hicam
  WHERE kind = 'counter' AND name = 'fs.bytes' AND `day` >= '${hivevar:from}' AND `day` < '${hivevar:to}'
  GROUP BY `day`, tags['${hivevar:by}'], coalesce(tags['src_zone'], 'unknown'), coalesce(tags['dst_zone'], 'unknown')
),
links AS (
  SELECT DISTINCT `day`, src_zone, dst_zone
  FROM traffic
  WHERE src_zone <> dst_zone AND src_zone <> 'unknown' AND dst_zone <> 'unknown'
),
-- The narrowest source wins, then the narrowest destination, then the latest start.
offers AS (
  SELECT `day`, src_zone, dst_zone, src_pattern, dst_pattern, price, since,
    row_number() OVER (PARTITION BY `day`, src_zone, dst_zone ORDER BY
      instr(src_pattern, '*') > 0, length(encode(src_pattern, 'UTF-8')) DESC, src_pattern,
      instr(dst_pattern, '*') > 0, length(encode(dst_pattern, 'UTF-8')) DESC, dst_pattern,
      since DESC) AS place
  FROM links CROSS JOIN hicam_prices
  WHERE since <= `day`
    AND src_zone LIKE replace(regexp_replace(src_pattern, '([%_\\\\])', '\\\\$1'), '*', '%')
    AND dst_zone LIKE replace(regexp_replace(dst_pattern, '([%_\\\\])', '\\\\$1'), '*', '%')
),
items AS (
  SELECT t.payer, t.src_zone, t.dst_zone, o.since, CAST(sum(t.bytes) AS DECIMAL(20, 0)) AS bytes,
    CASE WHEN o.price IS NOT NULL THEN 'priced'
      WHEN t.src_zone = t.dst_zone AND t.src_zone <> 'unknown' THEN 'local'
      ELSE 'unpriced' END AS status,
    o.price
  FROM traffic t
  LEFT JOIN (SELECT * FROM offers WHERE place = 1) o
    ON o.`day` = t.`day` AND o.src_zone = t.src_zone AND o.dst_zone = t.dst_zone
  GROUP BY t.payer, t.src_zone, t.dst_zone, o.src_pattern, o.dst_pattern, o.since, o.price
),
-- Dividing first would round twice. So add half a coin and drop the remainder, all in price times bytes.
amounts AS (
  SELECT payer, src_zone, dst_zone, status, since, bytes, if(status = 'local', 0, price) AS price,
    unit_bytes, unit_bytes * coin AS step, abs(bytes) * price + unit_bytes * coin * CAST(0.5 AS DECIMAL(1, 1)) AS amount
  FROM items CROSS JOIN hicam_price_unit
)
SELECT payer, src_zone, dst_zone, status, since, bytes, price,
  CAST(if(status = 'local', 0, if(bytes < 0, amount % step - amount, amount - amount % step) / unit_bytes) AS DECIMAL(30, 3)) AS cost
FROM amounts
ORDER BY payer, status, src_zone, dst_zone, since;
