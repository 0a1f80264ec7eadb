package io.hicam.reporter;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.math.BigDecimal;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import org.junit.rules.ExternalResource;

/** Reducers "a" and "b" on loopback, with faults. As the real ones, they remember ids by home. */
public final class FakeCluster extends ExternalResource {
  static final Duration PATIENTLY = Duration.ofSeconds(60);

  record Post(String at, String home, byte[] body, Received batch, long clock) {}

  interface Reply {
    void to(HttpExchange exchange, Post post) throws IOException;
  }

  final class Reducer {
    final String id;
    final HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    final String address = "127.0.0.1:" + server.getAddress().getPort();
    final Queue<Reply> script = new ConcurrentLinkedQueue<>();
    volatile Reply usual = (exchange, post) -> {
      count(post);
      send(exchange, post.at.equals(post.home) ? 200 : 202, "{\"accepted\": 1, \"duplicate\": false}");
    };
    volatile String more = ""; // fields of its entry in the list

    Reducer(String id) throws IOException {
      this.id = id;
      server.createContext("/v1/reducers", exchange -> {
        exchange.getResponseHeaders().set("Hicam-Home", id);
        send(exchange, 200, reducers.values().stream().map(r -> "{\"id\":\"" + r.id + "\",\"address\":\"" + r.address + "\"" + r.more + "}")
            .collect(Collectors.joining(",", "{\"reducers\":[", "]}\n")));
      });
      server.createContext("/v1/batches", exchange -> {
        byte[] body = exchange.getRequestBody().readAllBytes();
        Post post = new Post(id, exchange.getRequestHeaders().getFirst("Hicam-Home"), body, new Received(body), clock());
        posts.add(post);
        Reply scripted = script.poll();
        (scripted != null ? scripted : usual).to(exchange, post);
      });
      server.start();
    }

    String url() {
      return "http://" + address;
    }
  }

  final Map<String, Reducer> reducers = new TreeMap<>();
  final List<Post> posts = new CopyOnWriteArrayList<>();
  final AtomicLong skipped = new AtomicLong(); // nanoseconds that the reporters' clock was put forward
  private final long origin = System.nanoTime();
  private final Map<String, Received> counted = new ConcurrentHashMap<>();
  private final List<Reporter> reporters = new ArrayList<>();
  Reducer a;
  Reducer b;

  @Override
  protected void before() throws IOException {
    reducers.put("a", a = new Reducer("a"));
    reducers.put("b", b = new Reducer("b"));
    // On a busy machine, loading these classes could outlast a first attempt and change its route.
    URI.create(a.url() + "/v1/reducers").toURL().openStream().close();
    new Received(new Draft(0, Map.of()).body());
  }

  @Override
  protected void after() {
    reporters.forEach(Reporter::close);
    reducers.values().forEach(r -> r.server.stop(0));
  }

  /** Its app's home is "a". It reports only when told to. */
  public Options.Builder options() {
    assertEquals("a", Homes.choose(reducers.keySet(), "application_1735_0002"));
    return Options.builder().urls(List.of(a.url(), b.url())).tags(() -> Map.of("app", "application_1735_0002"))
        .interval(Duration.ofDays(365)).window(Duration.ofDays(365)).closeTimeout(PATIENTLY);
  }

  public Reporter start(Options.Builder options) {
    Reporter reporter = new Reporter(options.build(), this::clock);
    reporters.add(reporter);
    return reporter;
  }

  private long clock() {
    return System.nanoTime() - origin + skipped.get();
  }

  void count(Post post) {
    counted.putIfAbsent(post.home + "/" + post.batch.id, post.batch);
  }

  /** By the name and the point's own tags, as in "n{k=v}"; a bucket's name ends in "(gt,le]". */
  public Map<String, String> sums() {
    Map<String, BigDecimal> sums = new TreeMap<>();
    counted.values().forEach(batch -> batch.points.forEach(p -> sums.merge(p.name() + p.tags(), p.value(), BigDecimal::add)));
    return sums.entrySet().stream().collect(Collectors.toMap(Map.Entry::getKey, e -> e.getValue().toPlainString()));
  }

  static Reply status(int status, String body, String... headers) {
    return (exchange, post) -> {
      for (int i = 0; i < headers.length; i += 2) {
        exchange.getResponseHeaders().set(headers[i], headers[i + 1]);
      }
      send(exchange, status, body);
    };
  }

  private static void send(HttpExchange exchange, int status, String body) throws IOException {
    byte[] bytes = body.getBytes(StandardCharsets.UTF_8);
    exchange.getResponseHeaders().set("Connection", "close");
    exchange.sendResponseHeaders(status, bytes.length);
    exchange.getResponseBody().write(bytes);
    exchange.close();
  }

  static void eventually(String what, BooleanSupplier condition) throws InterruptedException {
    for (long end = System.nanoTime() + PATIENTLY.toNanos(); !condition.getAsBoolean(); Thread.sleep(5)) {
      assertTrue("waited in vain for " + what, System.nanoTime() < end);
    }
  }
}
