package io.hicam.spark;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.hadoop.hive.ql.parse.ParseDriver;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Stands in for spark-sql. A line of input is a JSON array of a verb and statements, and is answered
 * with a line of rows. Any failure ends the process.
 */
public final class HiveShell {
  private HiveShell() {}

  public static void main(String[] args) throws Exception {
    PrintStream replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err);
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    ObjectMapper json = new ObjectMapper();
    SparkSession spark = LocalSpark.builder().enableHiveSupport()
        .config("spark.buffer.pageSize", "1m").config("spark.sql.shuffle.partitions", 2).getOrCreate();
    try {
      for (String line = requests.readLine(); line != null; line = requests.readLine()) {
        List<String> request = List.of(json.readValue(line, String[].class));
        List<Row> rows = List.of();
        for (String sql : request.subList(1, request.size())) {
          switch (request.get(0)) {
            case "sql" -> rows = spark.sql(sql).collectAsList();
            case "parse" -> new ParseDriver().parse(sql);
            default -> throw new IllegalArgumentException(request.get(0));
          }
        }
        replies.println(json.writeValueAsString(rows.stream().map(HiveShell::cells).toList()));
      }
    } finally {
      spark.stop();
    }
  }

  private static List<String> cells(Row row) {
    return IntStream.range(0, row.size()).mapToObj(row::get)
        .map(cell -> cell instanceof BigDecimal number ? number.toPlainString() : Objects.toString(cell, "")).toList();
  }
}
