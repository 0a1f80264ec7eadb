package io.hicam.hadoop.jobs;

import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.spark.sql.SparkSession;

/**
 * Times {@link TripsJob} on one HDFS under two names, of which only one is metered. The two take turns in
 * one JVM, so that they share its compiled code and the machine's moods.
 */
public final class TripsBenchmark {
  private TripsBenchmark() {}

  /** Takes the metered directory, the plain one, rows and seconds. Prints each pair's nanoseconds. */
  public static void main(String[] args) throws IOException {
    String[] roots = {args[0], args[1]};
    long rows = Long.parseLong(args[2]);
    Duration length = Duration.ofSeconds(Long.parseLong(args[3]));
    try (SparkSession spark = SparkSession.builder().appName("trips").getOrCreate()) {
      // Hadoop's cache keeps the class that a name was first opened with.
      Configuration plain = new Configuration(spark.sparkContext().hadoopConfiguration());
      plain.unset("fs.hdfs.impl");
      FileSystem.get(URI.create(roots[1]), plain);

      Instant warm = Instant.now().plus(length.dividedBy(4));
      Instant end = Instant.now().plus(length);
      int counted = 0;
      for (int pair = 0; counted < 2 || Instant.now().isBefore(end); pair++) {
        boolean counts = Instant.now().isAfter(warm);
        long[] nanos = new long[2];
        for (int turn = 0; turn < 2; turn++) {
          int side = (pair + turn) % 2;
          long start = System.nanoTime();
          TripsJob.run(spark, roots[side], rows);
          nanos[side] = System.nanoTime() - start;
        }
        if (counts) {
          counted++;
          System.out.println("pair " + nanos[0] + " " + nanos[1]);
        }
      }
    }
  }
}
