import com.fasterxml.jackson.databind.JsonNode;
import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.pinot.common.datatable.DataTable;
import org.apache.pinot.common.datatable.DataTableFactory;
import org.apache.pinot.common.metrics.BrokerMetrics;
import org.apache.pinot.common.request.BrokerRequest;
import org.apache.pinot.common.request.PinotQuery;
import org.apache.pinot.core.plan.maker.InstancePlanMakerImplV2;
import org.apache.pinot.core.query.optimizer.QueryOptimizer;
import org.apache.pinot.core.query.reduce.BrokerReduceService;
import org.apache.pinot.core.query.request.context.QueryContext;
import org.apache.pinot.core.query.request.context.utils.QueryContextConverterUtils;
import org.apache.pinot.core.transport.ServerRoutingInstance;
import org.apache.pinot.segment.spi.SegmentContext;
import org.apache.pinot.spi.config.table.TableType;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.spi.query.QueryThreadContext;
import org.apache.pinot.spi.utils.JsonUtils;
import org.apache.pinot.sql.parsers.CalciteSqlCompiler;
import org.apache.pinot.sql.parsers.CalciteSqlParser;

/**
 * Runs Pinot's tables and single-stage query engine in the directory that is its argument. Each line of standard input
 * is a request in JSON, and gets one line in reply. Any failure ends the program.
 */
public final class Embedded {
  private static final long TIMEOUT_MS = 60_000;

  private final Map<String, Table> tables = new HashMap<>();
  private final ExecutorService workers = QueryThreadContext.contextAwareExecutorService(Executors.newCachedThreadPool());
  private final BrokerReduceService broker = new BrokerReduceService(new PinotConfiguration());
  private final File dir;

  private Embedded(File dir) {
    this.dir = dir;
  }

  public static void main(String[] args) {
    PrintStream replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err); // for Pinot's log
    try {
      Embedded pinot = new Embedded(new File(args[0]));
      BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      for (String line = requests.readLine(); line != null; line = requests.readLine()) {
        replies.println(pinot.answer(JsonUtils.stringToJsonNode(line)));
      }
    } catch (Exception | LinkageError e) {
      e.printStackTrace();
      System.exit(1);
    }
    System.exit(0);
  }

  private String answer(JsonNode request) throws Exception {
    switch (request.get("do").asText()) {
      case "create" -> {
        Table table = new Table(request.get("schema").asText(), request.get("table").asText(), dir);
        tables.put(table.schema.getSchemaName(), table);
      }
      case "consume" -> tables.get(request.get("table").asText())
          .consume(request.get("partition").asInt(), request.get("timestamp").asLong(), request.get("value").asText());
      case "reload" -> tables.get(request.get("table").asText()).commitAndReload();
      case "query" -> {
        QueryThreadContext context = QueryThreadContext.openForSseTest();
        try (context) {
          return query(request.get("sql").asText());
        }
      }
      default -> throw new IllegalArgumentException("unknown request: " + request);
    }
    return "{}";
  }

  /** Answers as a broker would if each segment were on a server of its own. */
  private String query(String sql) throws Exception {
    PinotQuery query = CalciteSqlParser.compileToPinotQuery(sql);
    Table table = tables.get(query.getDataSource().getTableName());
    new QueryOptimizer().optimize(query, table.schema);

    InstancePlanMakerImplV2 planner = new InstancePlanMakerImplV2();
    planner.init(new PinotConfiguration());
    Map<ServerRoutingInstance, DataTable> partials = new HashMap<>();
    for (SegmentContext segment : table.visible(query.getQueryOptions())) {
      QueryContext context = QueryContextConverterUtils.getQueryContext(query);
      context.setSchema(table.schema);
      context.setEndTimeMs(System.currentTimeMillis() + TIMEOUT_MS);
      DataTable partial = planner.makeInstancePlan(List.of(segment), context, workers).execute().toDataTable();
      partials.put(new ServerRoutingInstance("server", partials.size(), TableType.REALTIME), DataTableFactory.getDataTable(partial.toBytes()));
    }
    BrokerRequest request = CalciteSqlCompiler.convertToBrokerRequest(query);
    return broker.reduceOnDataTable(request, request, partials, TIMEOUT_MS, BrokerMetrics.get()).toJsonString();
  }
}
