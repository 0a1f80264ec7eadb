package io.hicam.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.hicam.internal.distinct.SqlFunction;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.FunctionIdentifier;
import org.apache.spark.sql.types.StructType;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * Runs the SQL of the manual, its one argument, in one Spark session: first with the extension's
 * functions and then with Hive's. For each case it leaves a directory with the table daily_users,
 * and COUNT(DISTINCT)'s answers in the file counts. It also leaves 70,000 ids in the directory lz4.
 */
public final class AggregatesCheck {
  private static final String MONTH = "substr(day, 1, 7)";
  /** Puts each row into its day, month and quarter, since a query costs far more than its rows. */
  private static final String IN_PERIODS = " LATERAL VIEW explode(array(day, " + MONTH
      + ", concat(year(day), '-Q', quarter(day)))) periods AS period GROUP BY ";
  private static final List<String> COUNTS =
      List.of("Count each month", "Count each month in slices", "Count each month from its days");
  /** Ids as expressions of n. The integers are dense, sparse, large and negative. */
  private static final String UUID = "regexp_replace(md5(string(n)), '(.{8})(.{4})(.{4})(.{4})', '$1-$2-$3-$4-')";
  private static final String TEXT = "concat('\u00fcser ', repeat('x', int(n % 70)), n)";
  private static final String BIGINT = "CASE n % 8 WHEN 0 THEN xxhash64(n) WHEN 1 THEN n * 1000003 ELSE n END";

  private final SparkSession spark;
  private final Manual manual;

  private AggregatesCheck(SparkSession spark, Manual manual) {
    this.spark = spark;
    this.manual = manual;
  }

  public static void main(String[] args) throws IOException {
    SparkSession spark = LocalSpark.builder().enableHiveSupport()
        .config("spark.sql.codegen.fallback", false).config("spark.sql.codegen.factoryMode", "CODEGEN_ONLY")
        .config("spark.sql.adaptive.enabled", false).config("spark.buffer.pageSize", "1m")
        .config("spark.sql.shuffle.partitions", 2).getOrCreate();
    try {
      new AggregatesCheck(spark, new Manual(Path.of(args[0]))).run();
    } finally {
      spark.stop();
    }
  }

  private void run() throws IOException {
    spark.sql(manual.titled("Let the rows choose their partitions"));
    spark.sql(manual.titled("Have Spark replace only the partitions that get rows"));
    checkAll("spark");
    checkCatalyst();
    spark.range(0, 100_000, 1, 2).selectExpr("id % 70000 AS id", "id % 2 AS half")
        .write().partitionBy("half").option("compression", "lz4").parquet("lz4");

    for (SqlFunction function : SqlFunction.values()) {
      assertTrue(spark.sessionState().functionRegistry().dropFunction(new FunctionIdentifier(function.toString())));
    }
    manual.all("CREATE FUNCTION").forEach(spark::sql);
    assertTrue(rows("DESCRIBE FUNCTION hicam_merge").contains("io.hicam.hive.Merge"));
    spark.conf().set("spark.sql.codegen.wholeStage", false); // no code of ours is generated from here on
    checkAll("hive");
    assertEquals(List.of(), manual.neverTaken());
  }

  private void checkAll(String engine) throws IOException {
    checkPeriods(engine, "uuid", UUID);
    checkPeriods(engine, "hash64", TEXT);
    checkPeriods(engine, "integer", BIGINT);
    checkColumnTypes();
    checkErrors();
    checkDaysCutDifferently();
  }

  /** Both days have the same 1,000 users, so the sum of the merged slices' counts is far more. */
  private void checkDaysCutDifferently() {
    spark.sql("CREATE OR REPLACE TEMP VIEW daily_users AS SELECT day, slice, hicam_partial(id) AS ids FROM ("
        + "SELECT '2025-04-01' AS day, hicam_slice(id, 'hash64', 4) AS slice, id FROM range(1000) UNION ALL "
        + "SELECT '2025-04-02', hicam_slice(id, 'hash64', 8), id FROM range(1000)) GROUP BY day, slice");
    fails(manual.titled("Count each month from its days"), "two slices overlap");
    assertEquals("2025-04 1000", rows(manual.titled("Count each month from days that were cut differently")));
    spark.catalog().dropTempView("daily_users");
  }

  /** The days span two quarters and share many users, and the last has only NULLs. */
  private void checkPeriods(String engine, String type, String id) throws IOException {
    spark.sql("CREATE OR REPLACE TEMP VIEW events AS SELECT day, if(id % 11 = 0 OR day > '2025-06', NULL, " + id + ") AS user_id"
        + " FROM (SELECT id, pmod(xxhash64(id), 5000) + id % 5 * 900 AS n,"
        + " array('2025-03-31', '2025-04-01', '2025-04-02', '2025-05-01', '2025-06-30')[int(id % 5)] AS day FROM range(0, 20000, 1, 2))");
    UnaryOperator<String> typed = sql -> sql.replace("'uuid'", "'" + type + "'");
    spark.sql(manual.titled("Make the table"));
    String window = typed.apply(manual.titled("Store a window of days"));
    String later = window.replace("${first}", "2025-04-02").replace("${last}", "2025-12-31");
    CompletableFuture<?> beside = CompletableFuture.runAsync(() -> spark.sql(later));
    if (type.equals("integer")) {
      makeOldBitmaps("2025-03-31", "2025-04-01");
      spark.sql(manual.titled("Store the days of old bitmaps"));
    } else {
      spark.sql(window.replace("${first}", "2025-01-01").replace("${last}", "2025-04-01"));
    }
    beside.join();
    spark.catalog().refreshTable("daily_users");

    String wanted = rows("SELECT period, count(DISTINCT user_id) FROM events" + IN_PERIODS + "period");
    assertEquals(5 + 4 + 2, wanted.lines().count());
    for (String title : COUNTS) {
      String sql = typed.apply(manual.titled(title));
      if (type.equals("uuid")) { // word for word
        assertEquals(engine + ": " + sql, wanted.lines().filter(line -> line.matches("2025-\\d\\d .*")).toList(),
            rows(sql).lines().toList());
      }
      sql = sql.replace(MONTH, "period").replace(" GROUP BY period", IN_PERIODS + "period");
      assertEquals(engine + ": " + sql, wanted, rows(sql));
    }
    Path kept = Files.createDirectory(Path.of(engine + "-" + type));
    Files.writeString(kept.resolve("counts"), wanted);
    Files.move(Path.of("warehouse", "daily_users"), kept.resolve("daily_users"));
    spark.sql("DROP TABLE daily_users");
  }

  private void makeOldBitmaps(String... days) throws IOException {
    List<Row> rows = new ArrayList<>();
    for (String day : days) {
      Roaring64NavigableMap bitmap = new Roaring64NavigableMap();
      spark.sql("SELECT user_id FROM events WHERE user_id IS NOT NULL AND day = '" + day + "'").collectAsList()
          .forEach(row -> bitmap.addLong(row.getLong(0)));
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      bitmap.serialize(new DataOutputStream(bytes));
      rows.add(RowFactory.create(day, bytes.toByteArray()));
    }
    spark.createDataFrame(rows, StructType.fromDDL("day STRING, bitmap BINARY")).createOrReplaceTempView("old_bitmaps");
  }

  private void checkColumnTypes() {
    for (String type : List.of("hash64", "integer")) {
      String partials = List.of("STRING", "TINYINT", "SMALLINT", "INT", "BIGINT", "DECIMAL(38, 0)", "BINARY").stream()
          .map(column -> "hicam_partial(cast(string(id) AS " + column + "), '" + type + "')").collect(Collectors.joining(", "));
      assertEquals("200 1400", rows("SELECT hicam_count(hicam_merge(p)), sum(hicam_count(p)) FROM "
          + "(SELECT explode(array(" + partials + ")) AS p FROM range(-100, 100))"));
    }
    assertEquals("1 2", rows("SELECT hicam_count_distinct(id, 'uuid'), hicam_count_distinct(id) FROM VALUES "
        + "(unhex(md5('a'))), (binary(upper(md5('a')))), (NULL) t(id)"));
    assertEquals("0 0 0 null null", rows("SELECT hicam_count_distinct(id), hicam_count_distinct(NULL), hicam_count(hicam_partial(id)), "
        + "hicam_count(hicam_merge(binary(string(id)))), hicam_slice(max(id), 'integer', 2) FROM range(9) WHERE id < 0"));
  }

  private void checkErrors() {
    String twoTypes = "(SELECT explode(array(hicam_partial(id), hicam_partial(id, 'integer'))) AS p FROM range(9))";
    Map.of(
        "hicam_count_distinct('x7', 'integer')", "id \"x7\" is not an integer",
        "hicam_partial(id, 'uuid') FROM range(7, 8)", "id \"7\" is not a uuid",
        "hicam_count_distinct(1.5D)", "must be text with no collation, an integer",
        "hicam_count_distinct(1, 'int')", "unknown id type \"int\"",
        "hicam_count_distinct(id, string(id)) FROM range(1)", "type must be a constant",
        "hicam_slice(1, 64)", "hicam_slice(id, type, slices): it was given 2 arguments",
        "hicam_slice(1, 'integer', 0)", "must be from 1 to 65536",
        "hicam_merge(p) FROM " + twoTypes, "build all the partials with one id type",
        "hicam_count(substr(hicam_partial(1), 1, 15))", "invalid partial of 15 bytes: it is truncated",
        "hicam_from_roaring(X'3A30', 'roaring32', 'integer')", "invalid roaring32 bitmap")
        .forEach((select, message) -> fails("SELECT " + select, message));

    System.setProperty("hicam.partial.max.bytes", "100000");
    fails("SELECT hicam_count_distinct(id) FROM range(50000)", "add hicam_slice(id, 'hash64', 256) to the GROUP BY");
    assertEquals("50000", rows("SELECT hicam_count_slices(p) FROM (SELECT hicam_partial(id) AS p FROM range(50000) "
        + "GROUP BY hicam_slice(id, 'hash64', 256))"));
    System.clearProperty("hicam.partial.max.bytes");
  }

  /** Catalyst copies, compares and re-plans expressions in more ways than a plain GROUP BY shows. */
  private void checkCatalyst() {
    assertEquals("3 5 2 4", rows("SELECT hicam_count_distinct(id % 3), count(DISTINCT id % 5), count(DISTINCT id % 2), "
        + "hicam_count_distinct(id) FILTER (WHERE id < 4) FROM range(99)"));
    assertEquals("1\n1\n2\n2", rows("SELECT hicam_count_distinct(id DIV 2) OVER (ORDER BY id) FROM range(4)"));
    assertEquals("0\n1", rows("SELECT (SELECT hicam_count_distinct(b.id) FROM range(1) b WHERE b.id = a.id) FROM range(2) a"));
    assertEquals("0 3\n1 3\nnull 3", rows("SELECT k, hicam_count_distinct(id % 3) FROM (SELECT id, id % 2 AS k FROM range(99)) GROUP BY ROLLUP(k)"));
    assertEquals("1 2", rows("SELECT hicam_count_distinct(id, 'integer'), hicam_count_distinct(id) FROM VALUES ('7'), ('07') t(id)"));
    assertEquals("0", rows("SELECT count_if(hicam_slice(id, 'hash64', 65536) <> shiftrightunsigned(xxhash64(string(id)), 48)) FROM range(999)"));
    assertEquals(List.of("hicam_count(hicam_partial(id, 'integer'))"),
        List.of(spark.sql("SELECT hicam_count(hicam_partial(id, 'integer')) FROM range(1)").columns()));
    spark.sql("CREATE TABLE padded (id CHAR(5)) USING parquet");
    spark.sql("INSERT INTO padded VALUES ('7')");
    assertEquals("true 1", rows("SELECT hicam_partial(id) = hicam_partial('7'), hicam_count_distinct(id, 'integer') FROM padded"));
    fails("SELECT hicam_count_distinct('a' COLLATE UTF8_LCASE)", "no collation");
  }

  private String rows(String sql) {
    return spark.sql(sql).collectAsList().stream().map(row -> row.mkString(" ")).sorted().collect(Collectors.joining("\n"));
  }

  private void fails(String sql, String wanted) {
    StringBuilder messages = new StringBuilder();
    for (Throwable e = assertThrows(sql, Exception.class, () -> rows(sql)); e != null; e = e.getCause()) {
      messages.append(e.getMessage()).append('\n');
    }
    assertTrue(sql + ": " + messages, messages.toString().contains(wanted));
  }
}
