package io.hicam.reporter;

import io.hicam.internal.Setting;
import java.math.BigDecimal;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads options from the hicam.* keys, whose values are written as for the Go client. */
final class Settings {
  private static final Pattern TERM = Pattern.compile("\\G(\\d{1,9}(?:\\.\\d+)?) ?(ms|s|m|h) ?");

  private final Function<String, String> first;

  Settings(Function<String, String> first) {
    this.first = first;
  }

  Options.Builder toBuilder() {
    Options.Builder builder = Options.builder();
    if (!flag("hicam.enabled", true)) {
      return builder.enabled(false); // the switch works whatever else is wrong
    }
    String urls = text("hicam.urls");
    if (urls != null) {
      List<String> list = new ArrayList<>(Arrays.asList(urls.split("[,\\s]+")));
      list.removeIf(String::isEmpty);
      builder.urls(list);
    }
    duration("hicam.interval", builder::interval);
    duration("hicam.window", builder::window);
    duration("hicam.close.timeout", builder::closeTimeout);
    builder.requireTls(flag("hicam.require.tls", false));
    return builder.tokenFile(path("hicam.token.file")).tls(path("hicam.tls.ca"), path("hicam.tls.cert"), path("hicam.tls.key"));
  }

  private String text(String key) {
    return Setting.find(first, key);
  }

  private boolean flag(String key, boolean unset) {
    String value = text(key);
    if (value != null && !value.matches("(?i)true|1|yes|on|false|0|no|off")) {
      throw new IllegalArgumentException(key + " is \"" + value + "\"; write true or false");
    }
    return value == null ? unset : value.matches("(?i)true|1|yes|on");
  }

  private void duration(String key, Consumer<Duration> set) {
    String value = text(key);
    if (value == null) {
      return;
    }
    Duration sum = Duration.ZERO;
    int end = 0;
    for (Matcher term = TERM.matcher(value); term.find(); end = term.end()) {
      String unit = term.group(2);
      long millis = unit.equals("ms") ? 1 : unit.equals("s") ? 1000 : unit.equals("m") ? 60_000 : 3_600_000;
      sum = sum.plusMillis(new BigDecimal(term.group(1)).multiply(BigDecimal.valueOf(millis)).longValue());
    }
    if (end != value.length()) {
      throw new IllegalArgumentException(key + " is \"" + value + "\"; write a time with its unit, such as 500ms, 10s or 1m");
    }
    set.accept(sum);
  }

  private Path path(String key) {
    String value = text(key);
    try {
      return value == null ? null : Paths.get(value);
    } catch (InvalidPathException e) { // which quotes the value, and that may be the secret itself
      throw new IllegalArgumentException(key + " is not a file's name");
    }
  }
}
