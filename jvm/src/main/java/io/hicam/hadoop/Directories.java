package io.hicam.hadoop;

import java.net.URI;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.LongSupplier;

/** Names the directory that a file's bytes are billed to, and bounds how many such names are used. */
final class Directories {
  static final String OTHER = "(other)";

  private static final int DEFAULT_LIMIT = 10_000;
  private static final int MAX_STORES = 1_000;

  /** Keeps a server that runs for months from being stuck with the names of its first day. */
  private static final long RENEWAL = TimeUnit.MINUTES.toNanos(10);

  /** Where the part before {@code @} is a bucket or container, and not a user. */
  private static final List<String> BUCKET_AT = Arrays.asList("oci", "abfs", "abfss", "wasb", "wasbs");

  private final int limit;
  private final Series series;
  private final LongSupplier clock;
  private final Set<String> paths = new HashSet<>();
  private final Set<String> stores = new HashSet<>();
  private long since;

  Directories(int limit, Series series, LongSupplier clock) {
    this.limit = limit;
    this.series = series;
    this.clock = clock;
    this.since = clock.getAsLong();
  }

  static int limit(Function<String, String> settings) {
    String text = settings.apply("hicam.max.paths");
    if (text == null) {
      return DEFAULT_LIMIT;
    }
    if (!text.matches("[1-9]\\d{0,8}")) {
      throw new IllegalArgumentException("hicam.max.paths: \"" + text + "\" is not a number from 1 to 999999999");
    }
    return Integer.parseInt(text);
  }

  /** Returns the tag {@code path} for a fully qualified file. */
  String of(URI file) {
    String store = store(file);
    // A Path made from text keeps a URL's query in its name, and a signature can have slashes.
    boolean web = store.startsWith("http://") || store.startsWith("https://");
    List<String> segments = Staging.finalDirectory(web ? file.getPath().split("\\?", 2)[0] : file.getPath());
    String directory = segments.isEmpty() && !store.endsWith("://") ? store : store + "/" + String.join("/", segments);
    if (admit(paths, limit, directory)) {
      return directory;
    }
    series.counter("hicam.client.folded", Collections.emptyMap()).accept(1);
    Log.once("too many directories, so further ones are counted as (other); hicam.max.paths sets the number");
    // The store's name is what the server needs to find the zone, and so the price.
    return admit(stores, MAX_STORES, store) ? store + "/" + OTHER : OTHER;
  }

  /** Returns scheme and authority, without credentials. */
  static String store(URI uri) {
    String scheme = uri.getScheme().toLowerCase(Locale.ROOT);
    String authority = uri.getAuthority() == null ? "" : uri.getAuthority();
    int at = authority.lastIndexOf('@');
    if (!BUCKET_AT.contains(scheme) || authority.lastIndexOf(':', at) >= 0) {
      authority = authority.substring(at + 1);
    }
    return scheme + "://" + authority;
  }

  private synchronized boolean admit(Set<String> seen, int most, String name) {
    long now = clock.getAsLong();
    if (now - since >= RENEWAL) {
      since = now;
      paths.clear();
      stores.clear();
    }
    return seen.contains(name) || seen.size() < most && seen.add(name);
  }
}
