package io.hicam.hadoop;

import org.apache.hadoop.conf.Configuration;

/** Finds what a wrapper of ours has replaced. */
final class Unwrapped {
  private Unwrapped() {}

  /** Returns a copy in which {@code key} has the value of {@code hicam.<key>}, or else Hadoop's default. */
  static Configuration configuration(Configuration conf, String key) {
    String real = Environment.first(conf.get("hicam." + key));
    if (real == null) {
      Configuration defaults = new Configuration(false);
      defaults.addResource("core-default.xml");
      real = defaults.get(key);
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
