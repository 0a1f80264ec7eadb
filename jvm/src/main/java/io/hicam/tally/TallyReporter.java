package io.hicam.tally;

import com.uber.m3.tally.Capabilities;
import com.uber.m3.tally.CapableOf;
import com.uber.m3.tally.StatsReporter;
import com.uber.m3.util.Duration;
import io.hicam.reporter.Reporter;
import java.util.Map;
import java.util.Objects;

/**
 * Sends the metrics of a Java Tally scope to HiCam. No other class of the jar refers to Tally, so only
 * a program that uses this one needs it.
 */
public final class TallyReporter implements StatsReporter {
  private final Reporter reporter;

  /** Closing the root scope closes {@code reporter}. */
  public TallyReporter(Reporter reporter) {
    this.reporter = Objects.requireNonNull(reporter, "reporter");
  }

  @Override
  public void reportCounter(String name, Map<String, String> tags, long value) {
    reporter.add(name, tags, value);
  }

  @Override
  public void reportGauge(String name, Map<String, String> tags, double value) {
    reporter.gauge(name, tags, value);
  }

  @Override
  public void reportTimer(String name, Map<String, String> tags, Duration interval) {
    reporter.record(name, tags, interval.getNanos());
  }

  @Override
  @SuppressWarnings({"deprecation", "rawtypes"}) // Tally's own signature
  public void reportHistogramValueSamples(
      String name, Map<String, String> tags, com.uber.m3.tally.Buckets buckets, double lower, double upper, long samples) {
    // Tally 0.13 begins its first bucket at MIN_VALUE, which is the least positive number.
    double gt = lower == Double.MIN_VALUE || lower == -Double.MAX_VALUE ? Double.NEGATIVE_INFINITY : lower;
    double le = upper == Double.MAX_VALUE ? Double.POSITIVE_INFINITY : upper;
    reporter.histogram(name, tags, gt, le, samples);
  }

  @Override
  @SuppressWarnings({"deprecation", "rawtypes"}) // Tally's own signature
  public void reportHistogramDurationSamples(
      String name, Map<String, String> tags, com.uber.m3.tally.Buckets buckets, Duration lower, Duration upper, long samples) {
    double gt = lower.getNanos() == Long.MIN_VALUE ? Double.NEGATIVE_INFINITY : lower.getNanos() / 1e9;
    double le = upper.getNanos() == Long.MAX_VALUE ? Double.POSITIVE_INFINITY : upper.getNanos() / 1e9;
    reporter.histogram(name, tags, gt, le, samples);
  }

  @Override
  public Capabilities capabilities() {
    return CapableOf.REPORTING_TAGGING;
  }

  /** Does nothing: reports follow the schedule that all processes of an app share, not Tally's ticks. */
  @Override
  public void flush() {}

  @Override
  public void close() {
    reporter.close();
  }
}
