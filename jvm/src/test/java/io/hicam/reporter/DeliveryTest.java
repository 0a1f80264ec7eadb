package io.hicam.reporter;

import static io.hicam.reporter.FakeCluster.PATIENTLY;
import static io.hicam.reporter.FakeCluster.eventually;
import static io.hicam.reporter.FakeCluster.status;
import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

public class DeliveryTest {
  private static final Duration BRIEFLY = Duration.ofMillis(50);

  @Rule public final FakeCluster cluster = new FakeCluster();
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  /** Returns a reporter that knows the cluster, and has delivered n=1 to "a". */
  private Reporter settled(Options.Builder options) {
    Reporter reporter = cluster.start(options);
    addAndFlush(reporter);
    assertEquals(List.of("a for a"), routes());
    cluster.posts.clear();
    return reporter;
  }

  private static void addAndFlush(Reporter reporter) {
    reporter.add("n", null, 1);
    assertTrue(reporter.flush(PATIENTLY));
    assertNull(reporter.trouble());
  }

  private List<String> routes() {
    return cluster.posts.stream().map(post -> post.at() + " for " + post.home()).distinct().toList();
  }

  @Test
  public void aLostReplyIsSettledThroughARelayAndLaterBatchesGoElsewhere() {
    Reporter reporter = settled(cluster.options());
    cluster.a.usual = (exchange, post) -> {
      cluster.count(post);
      exchange.close();
    };
    addAndFlush(reporter);
    cluster.posts.forEach(post -> assertArrayEquals(cluster.posts.get(0).body(), post.body()));
    addAndFlush(reporter);
    assertEquals(List.of("a for a", "b for a", "b for b"), routes());
    assertEquals(Map.of("n{}", "3"), cluster.sums());
  }

  @Test
  public void aFrozenHomeIsGivenUpOnForARelay() {
    Reporter reporter = settled(cluster.options());
    cluster.a.usual = (exchange, post) -> cluster.count(post);
    addAndFlush(reporter);
    assertEquals(List.of("a for a", "b for a"), routes());
    assertEquals(Map.of("n{}", "2"), cluster.sums());
  }

  @Test
  public void aBatchThatNeverLeftTakesAnotherHome() {
    Reporter reporter = settled(cluster.options());
    cluster.a.server.stop(0);
    addAndFlush(reporter);
    assertEquals(List.of("b for b"), routes());
  }

  @Test
  public void advertisedAddressesServeWhenTheOnlyUrlIsGone() {
    Reporter reporter = settled(cluster.options().urls(List.of(cluster.a.url())));
    cluster.a.server.stop(0);
    addAndFlush(reporter);
    assertEquals(Map.of("n{}", "2"), cluster.sums());
  }

  @Test
  public void aDrainingReducerIsNeitherHomeNorRelay() {
    cluster.a.more = ",\"draining\":true";
    addAndFlush(cluster.start(cluster.options().urls(List.of(cluster.a.url()))));
    assertEquals(List.of("b for b"), routes());
  }

  @Test
  public void aReducerListedWithTlsIsNeverDialledWithout() throws Exception {
    cluster.b.more = ",\"tls\":true";
    Exchange question = new Client(new Credentials(cluster.options().build(), new Log()), new Threads(new Log()))
        .askForReducers(cluster.a.url(), PATIENTLY.toNanos());
    question.await();
    Listing plain = new Listing();
    plain.add("http://balancer", question);
    assertEquals(Map.of("a", cluster.a.url(), "b", "https://" + cluster.b.address), plain.advertised);
    Listing secured = new Listing();
    secured.add("https://balancer", question);
    assertEquals("https://" + cluster.a.address, secured.advertised.get("a"));
  }

  @Test
  public void onlyAReducersAcknowledgementCounts() {
    Reporter reporter = settled(cluster.options());
    cluster.a.script.addAll(List.of(status(200, "<html>Sign in</html>"), status(302, "moved", "Location", "/v1/reducers")));
    cluster.b.script.addAll(List.of(status(400, "plain HTTP to a TLS port"), status(200, "{\"accepted\": 0}")));
    addAndFlush(reporter);
    assertEquals(Map.of("n{}", "2"), cluster.sums());
  }

  @Test
  public void theHomesRetryAfterHoldsForEveryRoute() {
    Reporter reporter = settled(cluster.options());
    cluster.a.script.add(status(429, "{}", "Retry-After", "1"));
    addAndFlush(reporter);
    assertTrue(cluster.posts.get(1).clock() - cluster.posts.get(0).clock() >= TimeUnit.SECONDS.toNanos(1));
  }

  @Test
  public void aRefusedBatchIsDroppedAndReported() {
    Reporter reporter = settled(cluster.options());
    cluster.a.script.add(status(400, "{\"error\": \"counters[0]: \\\"no\\\" \\u00e9\"}", "Hicam-Home", "a"));
    reporter.add("n", null, 10);
    assertFalse(reporter.flush(PATIENTLY));
    assertTrue(reporter.trouble(), reporter.trouble().contains("counters[0]: \"no\" é"));
    reporter.close();
    assertEquals(Map.of("n{}", "1", "hicam.reporter.dropped{reason=refused}", "1"), cluster.sums());
  }

  @Test
  public void aBatchInDoubtIsGivenUpAfterAnHour() throws Exception {
    Reporter reporter = settled(cluster.options());
    FakeCluster.Reply sound = cluster.a.usual;
    cluster.a.usual = cluster.b.usual = status(500, "oops");
    reporter.add("n", null, 10);
    eventually("a failure", () -> !reporter.flush(BRIEFLY) && String.valueOf(reporter.trouble()).contains("oops"));
    cluster.skipped.addAndGet(Flight.RETRY_TIME);
    eventually("the expiry", () -> !reporter.flush(BRIEFLY) && String.valueOf(reporter.trouble()).contains("given up"));
    cluster.a.usual = cluster.b.usual = sound;
    reporter.close();
    assertEquals(Map.of("n{}", "1", "hicam.reporter.dropped{reason=expired}", "1"), cluster.sums());
  }

  @Test
  public void batchesOutlastAWrongTokenAndLeaveWithTheNext() throws Exception {
    Path file = Files.writeString(folder.newFile().toPath(), "old-token\n");
    FakeCluster.Reply sound = cluster.a.usual;
    cluster.a.usual = cluster.b.usual = (exchange, post) -> {
      boolean known = "Bearer new-token".equals(exchange.getRequestHeaders().getFirst("Authorization"));
      (known ? sound : status(401, "{\"error\": \"unknown token\"}", "WWW-Authenticate", "Bearer")).to(exchange, post);
    };
    Reporter reporter = cluster.start(cluster.options().tokenFile(file));
    reporter.add("n", null, 10);
    eventually("a denial", () -> !reporter.flush(BRIEFLY) && String.valueOf(reporter.trouble()).contains("answered 401 \"the token is missing or unknown"));
    cluster.skipped.addAndGet(2 * Flight.RETRY_TIME);
    int before = cluster.posts.size();
    eventually("more attempts", () -> !reporter.flush(BRIEFLY) && cluster.posts.size() > before + 2);
    Files.writeString(file, "\uFEFF# rotated\r\n\r\n new-token # today's\r\nold-token\r\n");
    addAndFlush(reporter);
    Files.delete(file);
    addAndFlush(reporter);
    assertEquals(Map.of("n{}", "12"), cluster.sums());
  }

  @Test(timeout = 60_000)
  public void closeIsBoundedAndEndsItsDaemonThreads() throws Exception {
    List<Thread> others = reporterThreadsBut(List.of()); // other tests' reporters may still run in this JVM
    Reporter reporter = settled(cluster.options().closeTimeout(BRIEFLY));
    eventually("the threads to take their names", () -> reporterThreadsBut(others).size() >= 3);
    List<Thread> threads = reporterThreadsBut(others);
    assertTrue(threads.stream().allMatch(Thread::isDaemon));
    cluster.a.usual = cluster.b.usual = (exchange, post) -> {};
    reporter.add("n", null, 1);
    reporter.close();
    reporter.counter("n", null).add(1);
    assertFalse(reporter.flush(PATIENTLY));
    eventually("the threads to end", () -> threads.stream().filter(t -> !t.isAlive()).count() >= 3);
  }

  private static List<Thread> reporterThreadsBut(List<Thread> others) {
    return Thread.getAllStackTraces().keySet().stream().filter(t -> t.getName().startsWith("hicam-reporter-") && !others.contains(t)).toList();
  }

  @Test
  public void anInterruptedThreadStillDeliversAtClose() {
    Reporter reporter = cluster.start(cluster.options());
    reporter.add("n", null, 1);
    Thread.currentThread().interrupt();
    reporter.close();
    assertTrue(Thread.interrupted());
    assertEquals(Map.of("n{}", "1"), cluster.sums());
  }
}
