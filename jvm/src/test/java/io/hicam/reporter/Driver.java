package io.hicam.reporter;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A shared worker for the end-to-end tests, set up by its environment. It answers each line of its
 * input with one line, and at the input's end closes its reporter.
 */
public final class Driver {
  private Driver() {}

  public static void main(String[] args) throws IOException, InterruptedException {
    try (Reporter reporter = Reporter.start(Options.from(key -> null).tags(() -> Map.of("app", args[0], "user", "worker")).build())) {
      BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      for (String line; (line = in.readLine()) != null; ) {
        System.out.println(switch (line) {
          case "work" -> work(reporter, in);
          case "odd" -> odd(reporter);
          case "flush" -> reporter.flush(Duration.ofMinutes(1)) ? "delivered" : reporter.trouble();
          default -> reporter.flush(Duration.ofMillis(200)) ? "delivered" : reporter.trouble();
        });
      }
    }
  }

  /** Reads for itself and two queries until there is more input, and returns how many rounds it made. */
  private static long work(Reporter reporter, BufferedReader in) throws IOException, InterruptedException {
    Counter own = reporter.counter("read", null);
    Counter query = reporter.counter("read", Map.of("app", "query_1", "user", "ann"));
    long rounds = 0;
    do {
      own.add(1);
      query.add(10);
      reporter.add("read", Map.of("app", "query_2", "user", "bob"), 100);
      rounds++;
      Thread.sleep(1);
    } while (!in.ready());
    return rounds;
  }

  /** Records what a reducer would refuse, and returns how many counter series that makes. */
  private static int odd(Reporter reporter) {
    int series = 0;
    for (String text : List.of("a\uD800", "a\uDC00", "a?", "a\uFFFD", "\0\"\n", "hicam.folded", "é".repeat(4096), "é".repeat(4097))) {
      Map<String, String> many = new HashMap<>(Map.of("z", text));
      Map<String, String> large = new HashMap<>(many);
      for (int i = 0; i < 100; i++) {
        many.put("k" + i, "v");
        large.put("k" + i % 30, "v".repeat(4000));
      }
      for (Map<String, String> tags : List.of(Map.of("value", text), Map.of(text, "key"), many, large)) {
        reporter.add("odd", tags, 1);
        series++;
      }
    }
    reporter.gauge("level", null, Double.NaN);
    reporter.gauge("level", null, 0.5);
    reporter.record("took", null, 0);
    reporter.record("took", null, 1_000_000_000);
    for (int i = 0; i < 3000; i++) {
      reporter.histogram("wide", null, i, i + 1, 1);
    }
    return series;
  }
}
