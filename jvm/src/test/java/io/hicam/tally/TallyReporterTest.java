package io.hicam.tally;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import com.uber.m3.tally.DurationBuckets;
import com.uber.m3.tally.Histogram;
import com.uber.m3.tally.RootScopeBuilder;
import com.uber.m3.tally.Scope;
import com.uber.m3.tally.StatsReporter;
import com.uber.m3.tally.ValueBuckets;
import com.uber.m3.util.Duration;
import io.hicam.reporter.FakeCluster;
import java.lang.reflect.Proxy;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.Rule;
import org.junit.Test;

public class TallyReporterTest {
  @Rule public final FakeCluster cluster = new FakeCluster();

  @Test
  public void closingTheScopeDeliversEveryKind() throws Exception {
    TallyReporter reporter = new TallyReporter(cluster.start(cluster.options()));
    CountDownLatch ticked = new CountDownLatch(1);
    Object watched = Proxy.newProxyInstance(getClass().getClassLoader(), new Class<?>[] {StatsReporter.class}, (proxy, method, args) -> {
      if (method.getName().equals("flush")) {
        ticked.countDown();
      }
      return method.invoke(reporter, args);
    });
    try (Scope scope = new RootScopeBuilder().reporter((StatsReporter) watched).reportEvery(Duration.ofHours(1))) {
      assertTrue(ticked.await(1, TimeUnit.MINUTES)); // Tally's first tick would race its close
      scope.tagged(Map.of("table", "trips")).counter("rows").inc(1000);
      scope.gauge("open").update(2.5);
      scope.timer("took").record(Duration.ofSeconds(1));
      Histogram sizes = scope.histogram("size", ValueBuckets.linear(10, 10, 2));
      Histogram waits = scope.histogram("wait", DurationBuckets.linear(Duration.ofMillis(1118), Duration.ofSeconds(1), 1));
      for (int i = 0; i < 3; i++) {
        sizes.recordValue(5 + 10 * i);
        waits.recordDuration(Duration.ofSeconds(i));
      }
    }
    assertEquals(Map.of("rows{table=trips}", "1000", "open{}", "2.5", "took(0.9576032806985737,1.0]{}", "1",
        "size(-Infinity,10.0]{}", "1", "size(10.0,20.0]{}", "1", "size(20.0,Infinity]{}", "1",
        "wait(-Infinity,1.118]{}", "2", "wait(1.118,Infinity]{}", "1"), cluster.sums());
  }
}
