package io.hicam.hadoop;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.logging.Level;
import java.util.logging.Logger;

/** Warnings that would otherwise repeat for each file system or file. */
final class Log {
  private static final int MAX_MESSAGES = 100;
  private static final Set<String> SAID = ConcurrentHashMap.newKeySet();

  private Log() {}

  static void once(String message) {
    once(message, null);
  }

  static void once(String message, Throwable cause) {
    if (SAID.size() < MAX_MESSAGES && SAID.add(message)) {
      Logger.getLogger("io.hicam").log(Level.WARNING, "hicam: " + message, cause);
    }
  }
}
