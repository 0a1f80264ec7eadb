package io.hicam.internal;

import java.util.Locale;
import java.util.function.Function;

/** Finds a hicam.* key's value, in the same places for the reporter and for the file systems. */
public final class Setting {
  private Setting() {}

  /**
   * Looks a key such as {@code hicam.token.file} up in {@code first}, then in the system properties, then
   * as the variable {@code HICAM_TOKEN_FILE}. It returns the first value that is not blank, or null.
   */
  public static String find(Function<String, String> first, String key) {
    String variable = key.toUpperCase(Locale.ROOT).replace('.', '_');
    for (String value : new String[] {first.apply(key), System.getProperty(key), System.getenv(variable)}) {
      if (value != null && !value.trim().isEmpty()) {
        return value.trim();
      }
    }
    return null;
  }
}
