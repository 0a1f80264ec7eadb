package io.hicam.hadoop;

import java.util.Locale;

/** A value of the tag {@code call}. The first two are also the values of {@code op}. */
enum Call {
  READ, WRITE, OPEN, CREATE, APPEND, CLOSE, STAT, LIST, DELETE, RENAME, MKDIR;

  final String tag = name().toLowerCase(Locale.ROOT);
}
