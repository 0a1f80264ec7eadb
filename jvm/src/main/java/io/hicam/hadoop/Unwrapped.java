package io.hicam.hadoop;

import org.apache.hadoop.conf.Configuration;

/** Finds what a wrapper of ours has replaced. */
final class Unwrapped {
  /** Parsed once, as FileContext makes a file system for each call on a store that is not its default. */
  private static final Configuration DEFAULTS = new Configuration(false);

  static {
    DEFAULTS.setClassLoader(Configuration.class.getClassLoader());
    DEFAULTS.addResource("core-default.xml");
  }

  private Unwrapped() {}

  /** Returns a copy in which {@code key} has the value of {@code hicam.<key>}, or else Hadoop's default. */
  static Configuration configuration(Configuration conf, String key) {
    String real = Environment.first(conf.get("hicam." + key));
    if (real == null) {
      real = DEFAULTS.get(key);
    } else if (real.equals(conf.getTrimmed(key))) {
      throw new IllegalArgumentException("hicam." + key + " names the wrapper itself");
    }
    Configuration copy = new Configuration(conf);
    if (real == null) {
      copy.unset(key);
    } else {
      copy.set(key, real);
    }
    return copy;
  }
}
