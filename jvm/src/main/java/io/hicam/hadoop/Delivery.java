package io.hicam.hadoop;

import io.hicam.reporter.Options;
import io.hicam.reporter.Reporter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.function.Function;
import java.util.function.LongConsumer;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.util.ShutdownHookManager;

/** A reporter and a budget of paths, shared by file systems with the same settings until the JVM exits. */
final class Delivery {
  /** After Spark's hooks and Hadoop's closing of file systems, which both still write. */
  static final int SHUTDOWN_PRIORITY = FileSystem.SHUTDOWN_HOOK_PRIORITY - 5;

  /** Each has threads and never ends, and a server's jobs can bring settings of their own. */
  static final int MAX_RUNNING = 32;

  static final ConcurrentMap<List<String>, Delivery> RUNNING = new ConcurrentHashMap<>();

  /** App and user are not here: they travel with each series, so a server's jobs share a reporter. */
  private static final String[] SHARED_SETTINGS = {
    "urls", "token.file", "tls.ca", "tls.cert", "tls.key", "interval", "window", "close.timeout",
    "max.paths", "container", "host", "engine", "zone"
  };

  final Series series;
  final Directories directories;

  Delivery(Series series, Function<String, String> settings) {
    this.series = series;
    this.directories = new Directories(Directories.limit(settings), series, System::nanoTime);
  }

  static List<String> key(Function<String, String> settings) {
    List<String> key = new ArrayList<>();
    for (String name : SHARED_SETTINGS) {
      key.add(settings.apply("hicam." + name));
    }
    // A reporter's app is that of its first file system, and must not fill in for one that names none.
    key.add(String.valueOf(settings.apply("hicam.app") != null));
    return key;
  }

  static Delivery shared(Function<String, String> settings, Options options) {
    return RUNNING.computeIfAbsent(key(settings), key -> {
      if (RUNNING.size() >= MAX_RUNNING) {
        throw new IllegalStateException("this JVM already reports with " + MAX_RUNNING + " different sets of hicam.* settings");
      }
      Directories.limit(settings); // a bad value must not leave a reporter running
      return new Delivery(start(options), settings);
    });
  }

  private static Series start(Options options) {
    Reporter reporter = Reporter.start(options);
    try {
      ShutdownHookManager.get().addShutdownHook(reporter::close, SHUTDOWN_PRIORITY);
    } catch (IllegalStateException exiting) {
      reporter.close();
      throw exiting;
    }
    return new Series() {
      @Override
      public LongConsumer counter(String name, Map<String, String> tags) {
        return reporter.counter(name, tags)::add;
      }

      @Override
      public LongConsumer timer(String name, Map<String, String> tags) {
        return reporter.timer(name, tags)::record;
      }
    };
  }
}
