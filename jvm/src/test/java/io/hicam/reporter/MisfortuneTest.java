package io.hicam.reporter;

import static io.hicam.reporter.FakeCluster.PATIENTLY;
import static io.hicam.reporter.FakeCluster.eventually;
import static io.hicam.reporter.FakeCluster.status;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.lang.reflect.Proxy;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.logging.Handler;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.logging.StreamHandler;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** What the JVM around the reporter can do to it. */
public class MisfortuneTest {
  @Rule public final FakeCluster cluster = new FakeCluster();
  @Rule public final TemporaryFolder folder = new TemporaryFolder();
  private final Log log = new Log();

  private Answer post(Options.Builder options) throws InterruptedException {
    Threads threads = new Threads(log);
    try {
      return new Client(new Credentials(options.build(), log), threads)
          .post(cluster.a.url(), "a", new Draft(0, Map.of()).body(), PATIENTLY.toNanos());
    } finally {
      threads.stop();
    }
  }

  @Test
  public void theLibraryDoesNotHideALostReplyBehindASecondPost() throws Exception {
    cluster.a.script.addAll(List.of((exchange, post) -> exchange.close(), status(403, "{}")));
    assertEquals(Answer.Verdict.UNKNOWN, post(cluster.options()).verdict);
    assertEquals(1, cluster.posts.size());
  }

  @Test
  public void aPageThatRepeatsTheTokenIsQuotedWithoutIt() throws Exception {
    cluster.a.script.add(status(403, "no entry for Bearer my-secret"));
    String error = post(cluster.options().tokenFile(Files.writeString(folder.newFile().toPath(), "my-secret"))).error;
    assertTrue(error, error.endsWith("no entry for Bearer [token]\""));
  }

  @Test(timeout = 60_000)
  public void aTokenFileThatHangsHoldsOneThread() throws Exception {
    Path real = Files.writeString(folder.newFile().toPath(), "token");
    Semaphore entered = new Semaphore(0);
    CompletableFuture<Void> mounted = new CompletableFuture<>();
    Path hanging = (Path) Proxy.newProxyInstance(getClass().getClassLoader(), new Class<?>[] {Path.class}, (proxy, method, args) -> {
      entered.release();
      mounted.join();
      return method.invoke(real, args);
    });
    Credentials credentials = new Credentials(cluster.options().tokenFile(hanging).build(), log);
    HttpURLConnection http = (HttpURLConnection) URI.create(cluster.a.url()).toURL().openConnection();
    Thread first = new Thread(new FutureTask<>(() -> credentials.present(http, System.nanoTime())));
    first.start();
    try {
      entered.acquire();
      assertTrue(assertThrows(IOException.class, () -> credentials.present(http, System.nanoTime())).getMessage().contains("has not ended"));
    } finally {
      mounted.complete(null);
      first.join();
    }
  }

  @Test
  public void interruptsFromOutsideEndNothing() throws Exception {
    ThreadGroup job = new ThreadGroup("job");
    FutureTask<Reporter> start = new FutureTask<>(() -> cluster.start(cluster.options().interval(Duration.ofMillis(20))));
    cluster.a.script.add((exchange, post) -> cluster.count(post)); // and no answer
    new Thread(job, start).start();
    Reporter reporter = start.get();
    reporter.add("n", null, 1);
    eventually("an attempt", () -> !cluster.posts.isEmpty());
    job.interrupt();
    reporter.add("n", null, 1);
    eventually("a report that nobody asked for", () -> "2".equals(cluster.sums().get("n{}")));
    assertTrue(reporter.flush(PATIENTLY));
  }

  @Test
  public void aSupplierThatHangsLeavesTheLastTagsAndHoldsOneThread() {
    AtomicBoolean hang = new AtomicBoolean();
    AtomicInteger hanging = new AtomicInteger();
    CompletableFuture<Void> released = new CompletableFuture<>();
    Reporter reporter = cluster.start(cluster.options().tags(() -> {
      if (hang.get()) {
        hanging.incrementAndGet();
        released.join();
      }
      return Map.of("app", "first");
    }));
    try {
      for (int i = 0; i < 3; i++) {
        reporter.add("n", null, 1);
        assertTrue(reporter.flush(PATIENTLY));
        hang.set(true);
      }
    } finally {
      released.complete(null);
    }
    assertEquals(1, hanging.get());
    assertEquals(Map.of("n{}", "3"), cluster.sums());
    cluster.posts.forEach(post -> assertEquals(Map.of("app", "first"), post.batch().tags));
  }

  @SuppressWarnings("unchecked")
  private static <E extends Exception> Map<String, String> throwAsScalaDoes(Exception e) throws E {
    throw (E) e;
  }

  @Test
  public void aCheckedExceptionFromTheSupplierDoesNotEndTheReports() throws Exception {
    Reporter reporter = cluster.start(cluster.options().interval(Duration.ofMillis(20)).tags(() -> throwAsScalaDoes(new IOException())));
    reporter.add("n", null, 1);
    eventually("a report", () -> cluster.sums().equals(Map.of("n{}", "1")));
  }

  @Test
  public void whatIsLostToAFullHeapWhileSealingIsCounted() {
    Accumulator pending = new Accumulator(60, 1 << 20, 600);
    List.of("a", "b", "c").forEach(name -> pending.add(Key.of(Key.Kind.COUNTER, name, null), 1));
    Ledger ledger = new Ledger(log);
    new Sealer(new Repair(ledger), ledger, batch -> {
      throw new OutOfMemoryError();
    }).seal(pending.take(610).get(0), Map.of());
    assertTrue(ledger.takeLosses());
    assertEquals(Map.of(Mishap.FULL, 3L), ledger.takeUnreported());
  }

  @Test
  public void aDrainThatFailsStrandsNoHandle() {
    Ledger ledger = new Ledger(log);
    Schedule schedule = new Schedule(cluster.options().build(), new Queue(1, null, ledger, System::nanoTime), ledger, null, log);
    schedule.close(); // so that each handle's amount goes to the ledger, and the first to the log
    Handles handles = new Handles();
    Key key = Key.of(Key.Kind.COUNTER, "n", null);
    for (Counter counter : List.of(new Counter(schedule, key), new Counter(schedule, key))) {
      handles.push(counter);
      counter.add(1);
    }
    whileLoggingThrows(new OutOfMemoryError(), () -> assertThrows(OutOfMemoryError.class, handles::drain));
    handles.drain();
    assertEquals(Map.of(Mishap.CLOSED, 2L), ledger.takeUnreported());
  }

  @Test
  public void aLogHandlerWhoseClassesAreGoneDoesNotReachTheCaller() {
    Reporter reporter = cluster.start(cluster.options());
    reporter.close();
    whileLoggingThrows(new NoClassDefFoundError(), () -> reporter.add("n", null, 1));
    assertFalse(reporter.flush(PATIENTLY));
    assertTrue(reporter.trouble().contains("after close"));
  }

  private static void whileLoggingThrows(Error error, Runnable action) {
    Logger logger = Logger.getLogger("io.hicam");
    Handler broken = new StreamHandler() {
      @Override
      public void publish(LogRecord record) {
        throw error;
      }
    };
    logger.addHandler(broken);
    try {
      action.run();
    } finally {
      logger.removeHandler(broken);
    }
  }
}
