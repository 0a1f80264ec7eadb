package io.hicam.reporter;

import static io.hicam.reporter.FakeCluster.PATIENTLY;
import static io.hicam.reporter.FakeCluster.eventually;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import java.lang.management.ManagementFactory;
import java.lang.reflect.Field;
import java.math.BigInteger;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.junit.Rule;
import org.junit.Test;

public class RecordingTest {
  @Rule public final FakeCluster cluster = new FakeCluster();

  @Test
  public void concurrentSumsEqualAModelThroughReportsAndOverflows() {
    Reporter reporter = cluster.start(cluster.options().interval(Duration.ofMillis(20)).window(Duration.ofMillis(50)));
    List<Map<String, String>> series = List.of(Map.of("path", "/a,zone=x"), Map.of("path", "/a", "zone", "x"), Map.of("app", "other"));
    List<Counter> handles = series.stream().map(tags -> reporter.counter("n", tags)).toList();
    Map<Integer, BigInteger> model = new ConcurrentHashMap<>();
    IntStream.range(0, 4).parallel().forEach(seed -> {
      Random random = new Random(seed);
      for (int i = 0; i < 30_000; i++) {
        int which = random.nextInt(series.size());
        long delta = random.nextInt(100) == 0 ? random.nextLong() : random.nextInt();
        switch (random.nextInt(4)) {
          case 0 -> reporter.add("n", series.get(which), delta);
          case 1 -> reporter.counter("n", series.get(which)).add(delta);
          default -> handles.get(which).add(delta);
        }
        model.merge(which, BigInteger.valueOf(delta), BigInteger::add);
      }
    });
    assertTrue(reporter.flush(PATIENTLY));
    assertEquals(Map.of("n{path=/a,zone=x}", "" + model.get(0), "n{path=/a, zone=x}", "" + model.get(1), "n{app=other}", "" + model.get(2)),
        cluster.sums());
  }

  @Test
  public void aHandleAllocatesNothing() {
    Counter counter = cluster.start(cluster.options()).counter("n", null);
    counter.add(1);
    var threads = ManagementFactory.getPlatformMXBean(com.sun.management.ThreadMXBean.class);
    long before = threads.getCurrentThreadAllocatedBytes();
    for (int i = 0; i < 1_000_000; i++) {
      counter.add(i);
    }
    assertTrue(threads.getCurrentThreadAllocatedBytes() - before < 100_000);
  }

  @Test
  public void reportsComeByThemselvesAtTheAppsMoment() throws Exception {
    long interval = 400_000_000;
    Reporter reporter = cluster.start(cluster.options().interval(Duration.ofNanos(interval)));
    List<Long> phases = new CopyOnWriteArrayList<>();
    FakeCluster.Reply sound = cluster.a.usual;
    cluster.a.usual = (exchange, post) -> {
      // The reporter stamps its own metrics with the moment of the report.
      phases.add(Math.floorMod(post.batch().time * 1_000_000 - Grid.offset("application_1735_0002", interval), interval));
      sound.to(exchange, post);
    };
    eventually("three reports in a row within the jitter", () -> {
      reporter.gauge("g", null, Double.NaN);
      List<Long> seen = List.copyOf(phases);
      return seen.size() >= 3 && seen.subList(seen.size() - 3, seen.size()).stream().allMatch(p -> p < interval / 3);
    });
  }

  @Test
  public void aPeriodNeverSpansAWindowsEnd() {
    Accumulator pending = new Accumulator(60, 1 << 20, 610);
    Key key = Key.of(Key.Kind.COUNTER, "n", null);
    for (long now : new long[] {659, 660, 1000, 500}) { // the last two after a sleep, and a clock set back
      pending.add(key, 1);
      pending.roll(now);
    }
    pending.add(key, 1);
    assertEquals(List.of("635 [2]", "690 [1]", "1010 [1]", "505 [1]"),
        pending.take(510).stream().map(p -> p.middle() + " " + p.series.get(key).parts()).toList());
  }

  @Test
  public void mergedWindowsKeepTotalsAndTheLatestReading() {
    Accumulator pending = new Accumulator(60, 1 << 20, 600);
    Key counter = Key.of(Key.Kind.COUNTER, "n", null);
    Key gauge = Key.of(Key.Kind.GAUGE, "n", null);
    for (int i = 1; i <= 3; i++) {
      pending.add(counter, i);
      pending.add(gauge, i);
      pending.roll(600 + 60 * i);
    }
    assertEquals(3, pending.collapse());
    assertEquals(List.of("700 [6] [3]"),
        pending.take(800).stream().map(p -> p.middle() + " " + p.series.get(counter).parts() + " " + p.series.get(gauge).parts()).toList());
  }

  @Test
  public void aBurstIsReportedEarlyAndNotDropped() {
    Reporter reporter = cluster.start(cluster.options().maxPendingBytes(200_000));
    assertTrue(reporter.flush(PATIENTLY));
    IntStream.range(0, 12_000).forEach(i -> reporter.add("n", Map.of("path", "/" + i), 1));
    assertTrue(reporter.flush(PATIENTLY));
    assertEquals(12_000, cluster.sums().size());
  }

  @Test
  public void aReportIsSplitWithinTheLimitsOnNamesAppsAndTagKeys() {
    Reporter reporter = cluster.start(cluster.options().maxPendingBytes(64 << 20));
    IntStream.range(0, 12_000).forEach(i -> reporter.add("n" + i, Map.of("app", "" + i, "a" + i, "v", "b" + i, "v"), 1));
    assertTrue(reporter.flush(PATIENTLY));
    assertEquals(12_000, cluster.sums().size());
    for (FakeCluster.Post post : cluster.posts) {
      List<Received.Point> points = post.batch().points;
      long keys = points.stream().flatMap(point -> point.tags().keySet().stream()).distinct().count();
      assertTrue(points.size() <= 10_000 && keys + post.batch().tags.size() <= 10_000);
    }
  }

  @Test(timeout = 60_000)
  public void roomThatAnotherCallerMadeIsUsed() throws Exception {
    Log log = new Log();
    Ledger ledger = new Ledger(log);
    Queue full = new Queue(0, null, ledger, System::nanoTime);
    Schedule schedule = new Schedule(cluster.options().window(Duration.ofHours(1)).maxPendingBytes(20_000).build(), full, ledger, null, log);
    Field field = Schedule.class.getDeclaredField("pending");
    field.setAccessible(true);
    Accumulator pending = (Accumulator) field.get(schedule);
    Thread caller = new Thread(() -> IntStream.range(0, 1000).forEach(hour -> {
      schedule.add(Key.of(Key.Kind.COUNTER, "n", null), 1);
      pending.roll(TimeUnit.HOURS.toNanos(hour));
    }));
    synchronized (full) { // stops the caller once it has found no room
      caller.start();
      eventually("the caller to wait", () -> Arrays.stream(caller.getStackTrace()).anyMatch(frame -> frame.getMethodName().equals("makeRoom")));
      pending.collapse();
    }
    caller.join();
    assertNull(ledger.takeUnreported().get(Mishap.FULL));
  }

  @Test
  public void pastBothLimitsNewSeriesAreDroppedAndCounted() {
    FakeCluster.Reply sound = cluster.a.usual;
    cluster.a.usual = cluster.b.usual = FakeCluster.status(503, "{}");
    Reporter reporter = cluster.start(cluster.options().maxPendingBytes(20_000).maxQueueBytes(1));
    IntStream.range(0, 2000).forEach(i -> reporter.add("n", Map.of("path", "/" + i), 1));
    cluster.a.usual = cluster.b.usual = sound;
    assertFalse(reporter.flush(PATIENTLY));
    reporter.close();
    Map<String, String> sums = new HashMap<>(cluster.sums());
    int dropped = Integer.parseInt(sums.remove("hicam.reporter.dropped{reason=full}"));
    assertTrue(dropped > 1000);
    assertEquals(2000, dropped + sums.size());
  }

  @Test
  public void tagsAreAskedAtEachReportAndTheLastOutliveAFailure() {
    AtomicReference<String> app = new AtomicReference<>("");
    Reporter reporter = cluster.start(cluster.options().tags(() -> Map.of("app", app.get())));
    for (String next : new String[] {"", "late", null}) {
      app.set(next);
      reporter.add("n", null, 1);
      assertTrue(reporter.flush(PATIENTLY));
    }
    assertEquals("[{}, {app=late}, {app=late}]", cluster.posts.stream().map(post -> post.batch().tags).toList().toString());
  }

  @Test
  public void nullsAndImpossibleValuesThrowNothing() {
    Reporter reporter = cluster.start(cluster.options());
    Map<String, String> tags = new HashMap<>(Map.of("empty", "", "k", "v"));
    tags.put("null", null);
    reporter.add("n", tags, 1);
    reporter.gauge("g", null, 7);
    reporter.gauge("g", null, 0);
    reporter.gauge("g", null, Double.POSITIVE_INFINITY);
    reporter.histogram("h", null, 2, 1, 1);
    reporter.histogram("h", null, 1, 2, -1);
    reporter.histogram("h", null, Double.NaN, 2, 1);
    reporter.counter(null, null).add(5);
    reporter.record("t", null, -1);
    assertTrue(reporter.flush(null));
    assertEquals(Map.of("n{k=v}", "1", "g{}", "0.0", "t(-Infinity,0.0]{}", "1", "\uFFFDe3b0c44298fc1c149afbf4c8996fb924{}", "5",
        "hicam.reporter.dropped{reason=invalid}", "4", "hicam.reporter.repaired{}", "1"), cluster.sums());
  }

  @Test
  public void aReporterThatIsOffSendsNothing() {
    List<Reporter> off = List.of(cluster.start(cluster.options().enabled(false)), cluster.start(Options.builder()));
    for (Reporter reporter : off) {
      reporter.counter("n", null).add(1);
      reporter.record("t", null, 1);
      assertFalse(reporter.flush(PATIENTLY));
      assertTrue(reporter.trouble().contains("hicam."));
      reporter.close();
    }
    assertEquals(List.of(), cluster.posts);
  }
}
