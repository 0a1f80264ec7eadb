package io.hicam.spark;

import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.SparkSession;

/**
 * Times a quarter's count of UUIDs against COUNT(DISTINCT), on the same Parquet files in one
 * session. Its argument is the number of rows; a third as many users are spread over 90 days.
 */
public final class AggregatesBenchmark {
  private static final int ROUNDS = 3;

  private AggregatesBenchmark() {}

  public static void main(String[] args) {
    long rows = Long.parseLong(args[0]);
    SparkSession spark = LocalSpark.builder().config("spark.sql.shuffle.partitions", 8).getOrCreate();
    try {
      spark.sql("CREATE TABLE events USING parquet AS SELECT int(id * 90 DIV " + rows + ") AS day, regexp_replace("
          + "md5(string(pmod(xxhash64(id), " + rows / 3 + "))), '(.{8})(.{4})(.{4})(.{4})', '$1-$2-$3-$4-') AS user_id "
          + "FROM range(0, " + rows + ", 1, 4)");
      String plain = "SELECT count(DISTINCT user_id) FROM events";
      long users = spark.sql(plain).collectAsList().get(0).getLong(0);
      time(spark, "COUNT(DISTINCT), first", plain, users);
      for (String type : List.of("uuid", "hash64")) {
        String id = "user_id, '" + type + "'";
        String slice = "hicam_slice(" + id + ", 16)";
        time(spark, type + ", whole", "SELECT hicam_count_distinct(" + id + ") FROM events", users);
        time(spark, type + ", 16 slices",
            "SELECT hicam_count_slices(p) FROM (SELECT hicam_partial(" + id + ") AS p FROM events GROUP BY " + slice + ")", users);
        long start = System.nanoTime();
        spark.sql("CREATE TABLE daily_" + type + " USING parquet AS SELECT day, " + slice + " AS slice, hicam_partial("
            + id + ") AS ids FROM events GROUP BY 1, 2");
        System.out.printf("%-28s %.2f s, once%n", type + ", storing 90 days", (System.nanoTime() - start) / 1e9);
        time(spark, type + ", from stored days",
            "SELECT hicam_count_slices(p) FROM (SELECT hicam_merge(ids) AS p FROM daily_" + type + " GROUP BY slice)", users);
      }
      time(spark, "COUNT(DISTINCT), last", plain, users); // with the JVM as warm as for any other
      System.out.printf("%d rows, %d users%n", rows, users);
    } finally {
      spark.stop();
    }
  }

  /** Prints the median, and checks each count. */
  private static void time(SparkSession spark, String name, String sql, long wanted) {
    double[] seconds = new double[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
      long start = System.nanoTime();
      long count = spark.sql(sql).collectAsList().get(0).getLong(0);
      seconds[round] = (System.nanoTime() - start) / 1e9;
      if (count != wanted) {
        throw new AssertionError(name + " counted " + count + ", not " + wanted);
      }
    }
    Arrays.sort(seconds);
    System.out.printf("%-28s %.2f s (%.2f to %.2f)%n", name, seconds[ROUNDS / 2], seconds[0], seconds[ROUNDS - 1]);
  }
}
