package io.hicam.reporter;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.logging.Level;
import java.util.logging.Logger;

/** Tells of each kind of trouble at most once a minute. */
final class Log {
  private static final Logger LOGGER = Logger.getLogger("io.hicam");

  private final Map<String, Long> saidAt = new HashMap<>();

  synchronized boolean due(String kind) {
    long now = System.nanoTime();
    Long last = saidAt.get(kind);
    boolean due = last == null || now - last >= TimeUnit.MINUTES.toNanos(1);
    if (due) {
      saidAt.put(kind, now);
    }
    return due;
  }

  void rarely(String kind, String detail) {
    if (due(kind)) {
      warn(detail == null ? kind : kind + ": " + detail);
    }
  }

  static void warn(String message) {
    write(Level.WARNING, "hicam reporter: " + message);
  }

  static void info(String message) {
    write(Level.INFO, message);
  }

  private static void write(Level level, String message) {
    try {
      // The logging package drops its handlers in a shutdown hook, which is just when a close has losses to tell.
      if (LOGGER.getHandlers().length + Logger.getLogger("").getHandlers().length > 0) {
        LOGGER.logp(level, Reporter.class.getName(), null, message);
        return;
      }
    } catch (RuntimeException | LinkageError brokenHandler) {
      // It must not reach a caller that only recorded a value.
    }
    System.err.println(message);
  }
}
