-- For your database, not for Flink. Without the key, a second row for an owner would double its sums.
CREATE TABLE hicam_owners (
  owner VARCHAR(4096) NOT NULL PRIMARY KEY,
  cost_center VARCHAR(200) NOT NULL
);
