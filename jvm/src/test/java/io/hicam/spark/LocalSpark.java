package io.hicam.spark;

import java.nio.file.Path;
import org.apache.spark.sql.SparkSession;

/** A Spark on loopback that keeps all its files in the working directory. */
final class LocalSpark {
  private LocalSpark() {}

  static SparkSession.Builder builder() {
    return SparkSession.builder().master("local[2]")
        .config("spark.sql.extensions", "io.hicam.spark.HicamExtensions")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.ui.enabled", false)
        .config("spark.sql.artifact.isolation.enabled", false) // else each query compiles its code anew
        .config("spark.log.level", "OFF")
        .config("spark.local.dir", here("local"))
        .config("spark.sql.warehouse.dir", here("warehouse"))
        .config("spark.hadoop.hive.exec.scratchdir", here("scratch"))
        .config("spark.hadoop.hive.exec.local.scratchdir", here("scratch"))
        .config("spark.hadoop.hive.downloaded.resources.dir", here("scratch"))
        .config("spark.hadoop.javax.jdo.option.ConnectionURL", "jdbc:derby:memory:metastore;create=true");
  }

  static String here(String name) {
    return Path.of(name).toAbsolutePath().toString();
  }
}
