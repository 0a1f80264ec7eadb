import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/**
 * Stands in for Flink's SQL client, with a mini-cluster for each job. A line of input is a JSON array
 * of a verb and its arguments, and is answered with a line of rows. Any failure ends the process.
 */
public final class FlinkShell {
  private static final Pattern SET = Pattern.compile("SET '(.*)' = '(.*)'");

  private JobClient job;

  public static void main(String[] args) {
    PrintStream replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err);
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    ObjectMapper json = new ObjectMapper();
    FlinkShell shell = new FlinkShell();
    try {
      for (String line = requests.readLine(); line != null; line = requests.readLine()) {
        List<String> request = List.of(json.readValue(line, String[].class));
        replies.println(json.writeValueAsString(shell.answer(request.get(0), request.subList(1, request.size()))));
      }
    } catch (Exception e) {
      e.printStackTrace();
    }
    Runtime.getRuntime().halt(0); // a job's threads would keep the process alive
  }

  private List<List<String>> answer(String verb, List<String> args) throws Exception {
    return switch (verb) {
      case "sql" -> run(args);
      case "jdbc" -> update(args.get(0), args.subList(1, args.size()));
      case "status" -> List.of(List.of(job.getJobStatus().get().name()));
      case "savepoint" -> List.of(List.of(job.stopWithSavepoint(false, args.get(0), SavepointFormatType.CANONICAL).get()));
      default -> throw new IllegalArgumentException(verb);
    };
  }

  private static List<List<String>> update(String url, List<String> statements) throws SQLException {
    try (Connection database = DriverManager.getConnection(url); Statement statement = database.createStatement()) {
      for (String sql : statements) {
        statement.execute(sql);
      }
    }
    return List.of();
  }

  /** Runs a script in a session of its own. An INSERT goes on in the background. */
  private List<List<String>> run(List<String> script) {
    Configuration config = new Configuration();
    for (String key : List.of("rest.address", "rest.bind-address", "jobmanager.bind-host", "taskmanager.host", "taskmanager.bind-host")) {
      config.setString(key, "127.0.0.1");
    }
    config.setString("parallelism.default", "1");
    config.setString("restart-strategy.type", "none");
    config.setString("heartbeat.timeout", "10 min");
    config.setString("pekko.ask.timeout", "10 min");
    List<String> statements = new ArrayList<>();
    for (String sql : script) {
      Matcher set = SET.matcher(sql);
      if (set.matches()) {
        config.setString(set.group(1), set.group(2));
      } else {
        statements.add(sql);
      }
    }
    TableEnvironment tables = TableEnvironment.create(config);
    List<List<String>> rows = new ArrayList<>();
    for (String sql : statements) {
      TableResult result = tables.executeSql(sql);
      if (sql.startsWith("INSERT")) {
        job = result.getJobClient().orElseThrow();
      } else if (sql.startsWith("SELECT")) {
        result.collect().forEachRemaining(row ->
            rows.add(IntStream.range(0, row.getArity()).mapToObj(i -> Objects.toString(row.getField(i), "")).toList()));
      }
    }
    return rows;
  }
}
