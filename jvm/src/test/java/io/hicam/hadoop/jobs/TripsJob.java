package io.hicam.hadoop.jobs;

import static org.apache.spark.sql.functions.expr;

import java.io.IOException;
import org.apache.hadoop.fs.LocatedFileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RemoteIterator;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** An ordinary Spark job, which knows nothing of HiCam. Its settings come as system properties. */
public final class TripsJob {
  private static final long ROWS = 90_000;

  private TripsJob() {}

  /** Runs under each directory given, and prints its app id and then each file's size and path. */
  public static void main(String[] roots) throws IOException {
    try (SparkSession spark = SparkSession.builder().appName("trips").getOrCreate()) {
      System.out.println("app " + spark.sparkContext().applicationId());
      for (String root : roots) {
        run(spark, root, ROWS);
        if (root.startsWith("hdfs:") || root.startsWith("file:")) {
          stagedAndAsText(spark, root);
        }
        Path path = new Path(root);
        RemoteIterator<LocatedFileStatus> files = path.getFileSystem(spark.sparkContext().hadoopConfiguration()).listFiles(path, true);
        while (files.hasNext()) {
          LocatedFileStatus file = files.next();
          System.out.println("file " + file.getLen() + " " + file.getPath());
        }
      }
    }
  }

  /** Writes trips as partitioned Parquet and CSV, and reads every column of both back. */
  static void run(SparkSession spark, String root, long rows) {
    Dataset<Row> trips = trips(spark, rows);
    for (String format : new String[] {"parquet", "csv"}) {
      trips.write().mode("overwrite").partitionBy("day").format(format).save(root + "/" + format);
      Row totals = spark.read().schema(trips.schema()).format(format).load(root + "/" + format)
          .agg(expr("sum(id)"), expr("sum(length(rider))")).first();
      require(totals.getLong(0) == rows * (rows - 1) / 2 && totals.getLong(1) == 32 * rows, format + " gave " + totals);
    }
  }

  /** A dynamic overwrite has a staging directory of its own, and textFile casts the file system. */
  private static void stagedAndAsText(SparkSession spark, String root) {
    trips(spark, 300).write().mode("overwrite").option("partitionOverwriteMode", "dynamic").partitionBy("day").csv(root + "/text");
    long lines = spark.sparkContext().textFile(root + "/text/*/*.csv", 1).count();
    require(lines == 300, "textFile gave " + lines + " lines");
  }

  private static Dataset<Row> trips(SparkSession spark, long rows) {
    return spark.range(0, rows, 1, 2).selectExpr("id", "md5(string(id)) AS rider", "concat('2026-12-2', id % 3) AS day");
  }

  private static void require(boolean condition, String otherwise) {
    if (!condition) {
      throw new IllegalStateException(otherwise);
    }
  }
}
