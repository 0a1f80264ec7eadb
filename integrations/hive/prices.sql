-- An example: copy the prices of HiCam's configuration here. Apply it again after each change.

CREATE TABLE IF NOT EXISTS hicam_prices (
  src_pattern STRING COMMENT 'from: a zone, or a pattern with *',
  dst_pattern STRING COMMENT 'to',
  price DECIMAL(16, 9),
  since STRING COMMENT 'the first day, or empty for always'
)
STORED AS PARQUET;

INSERT OVERWRITE TABLE hicam_prices VALUES
  ('gcp', 'dca1', 0.08, ''),
  ('gcp', 'dca1', 0.07, '2026-12-15'),
  ('gcp', '*', 0.12, ''),
  ('dca1', 'gcp', 0, '');

-- The unit in bytes (GB: 1000000000, GiB: 1073741824), and the currency's smallest coin (JPY: 1).
CREATE OR REPLACE VIEW hicam_price_unit AS
SELECT CAST(1073741824 AS DECIMAL(13, 0)) AS unit_bytes, CAST(0.01 AS DECIMAL(4, 3)) AS coin;
