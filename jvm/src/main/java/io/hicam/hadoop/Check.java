package io.hicam.hadoop;

import io.hicam.reporter.Options;
import io.hicam.reporter.Reporter;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.util.GenericOptionsParser;

/**
 * Says whether metering is active, and why not. As a command:
 * {@code hadoop io.hicam.hadoop.Check [-D key=value]... [URI]...}. Inside a job, where cached file
 * systems and class loaders also matter: {@code println(Check.run(sc.hadoopConfiguration))}.
 */
public final class Check {
  private static final Duration PATIENCE = Duration.ofSeconds(5);
  private static final String FALLBACK = "io.hicam.hadoop.MeteredFileSystem";

  /** By name, since loading one of these needs its connector. */
  private static final Map<String, String> SUBCLASSES = new TreeMap<>();

  static {
    SUBCLASSES.put("hdfs", "io.hicam.hadoop.MeteredHdfs");
    SUBCLASSES.put("file", "io.hicam.hadoop.MeteredLocal");
    SUBCLASSES.put("s3a", "io.hicam.hadoop.MeteredS3A");
    SUBCLASSES.put("gs", "io.hicam.hadoop.MeteredGcs");
  }

  private final Configuration conf;
  private final List<String> lines = new ArrayList<>();
  private boolean active = true;

  private Check(Configuration conf) {
    this.conf = conf;
  }

  /** Prints the findings, and exits with 0 only if metering is active. */
  public static void main(String[] args) throws IOException {
    GenericOptionsParser parser = new GenericOptionsParser(new Configuration(), args);
    for (String arg : parser.getRemainingArgs()) {
      if (arg.startsWith("-")) {
        System.err.println("usage: hadoop io.hicam.hadoop.Check [-conf FILE] [-D key=value]... [URI]...");
        System.exit(2);
      }
    }
    Check check = run(parser.getConfiguration(), parser.getRemainingArgs());
    System.out.println(check);
    System.exit(check.active() ? 0 : 1);
  }

  /** Checks the default file system, and sends HiCam one count of {@code hicam.client.checks}. */
  public static Check run(Configuration conf) {
    return run(conf, new String[0]);
  }

  /** Checks the file systems of these URIs. It connects to them, but reads and writes nothing. */
  public static Check run(Configuration conf, String... uris) {
    Check check = new Check(conf);
    check.checkDelivery();
    for (String uri : uris.length > 0 ? uris : new String[] {"/"}) {
      check.checkFileSystem(uri);
    }
    return check;
  }

  /** Returns whether the file systems are metered and HiCam took a report. */
  public boolean active() {
    return active;
  }

  @Override
  public String toString() {
    return String.join("\n", lines) + (active ? "\nmetering is active" : "\nmetering is NOT active");
  }

  private void checkDelivery() {
    Function<String, String> settings = Meter.settings(conf);
    if (Meter.switchedOff(settings)) {
      fail("hicam.enabled (or HICAM_ENABLED) switches metering off");
      return;
    }
    try {
      Directories.limit(settings);
      Identity identity = new Identity(settings);
      Options options = Options.from(settings).tags(identity::process).closeTimeout(Duration.ofMillis(1)).build();
      if (!options.enabled()) {
        fail("hicam.urls (or HICAM_URLS) is not set");
        return;
      }
      Map<String, String> tags = new TreeMap<>(identity.process());
      tags.putAll(identity.caller());
      lines.add("ok    I/O is billed to " + tags);
      send(options);
    } catch (IOException | RuntimeException e) {
      fail(e.getMessage());
    }
  }

  private void send(Options options) {
    try (Reporter reporter = Reporter.start(options)) {
      reporter.add("hicam.client.checks", Collections.emptyMap(), 1);
      if (reporter.flush(PATIENCE)) {
        lines.add("ok    HiCam took a report");
      } else {
        Object trouble = reporter.trouble();
        fail("HiCam took no report: " + (trouble == null ? "no answer in " + PATIENCE.getSeconds() + " s" : trouble));
      }
    }
  }

  private void checkFileSystem(String text) {
    String store = "an argument";
    try {
      URI uri = new Path(text).toUri();
      if (uri.getScheme() == null) {
        uri = FileSystem.getDefaultUri(conf);
      }
      store = Directories.store(uri);
      String key = "fs." + uri.getScheme() + ".impl";
      if (!conf.getTrimmed(key, "").startsWith("io.hicam.")) {
        fail(store + " is not metered: set " + key + " to " + SUBCLASSES.getOrDefault(uri.getScheme(), FALLBACK));
        return;
      }
      checkInstance(store, FileSystem.get(uri, conf));
      String contextKey = "fs.AbstractFileSystem." + uri.getScheme() + ".impl";
      if (!conf.getTrimmed(contextKey, "io.hicam.").startsWith("io.hicam.")) {
        lines.add("note  FileContext passes us by: set " + contextKey + " to " + MeteredFileContext.class.getName());
      }
    } catch (IOException | RuntimeException | LinkageError e) {
      boolean missing = e instanceof LinkageError || e.getCause() instanceof ClassNotFoundException;
      fail(store + " cannot be opened: " + e + (missing ? "; hicam.jar and the connector must share a class path" : ""));
    }
  }

  private void checkInstance(String store, FileSystem fs) {
    String name = fs.getClass().getName();
    if (!name.startsWith("io.hicam.")) {
      fail(store + " is a " + name + " that was cached before the setting was made; set it before the JVM starts");
    } else if (active && !sameDelivery(fs.getConf())) {
      fail(store + " was cached with other hicam.* settings; set them before the JVM starts");
    } else {
      lines.add("ok    " + store + " is served by " + name);
    }
    if (name.startsWith("io.hicam.") && fs.getClass().getClassLoader() != FileSystem.class.getClassLoader()) {
      lines.add("note  hicam.jar was loaded later than Hadoop, as by --jars, so early I/O misses it; use extraClassPath");
    }
  }

  private boolean sameDelivery(Configuration cached) {
    Function<String, String> settings = Meter.settings(cached);
    return !Meter.switchedOff(settings) && Delivery.key(settings).equals(Delivery.key(Meter.settings(conf)));
  }

  private void fail(String why) {
    active = false;
    lines.add("FAIL  " + why);
  }
}
