package io.hicam.reporter;

import java.util.Arrays;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** Names a counter, a gauge, or one bucket of a histogram, as the caller wrote it. */
final class Key implements Comparable<Key> {
  enum Kind { COUNTER, GAUGE, HISTOGRAM }

  final Kind kind;
  final double gt;
  final double le;
  private final String[] texts; // the name, then each key and its value in the keys' order

  private Key(Kind kind, String[] texts, double gt, double le) {
    this.kind = kind;
    this.texts = texts;
    this.gt = gt + 0.0; // which turns -0 into 0
    this.le = le + 0.0;
  }

  static Key of(Kind kind, String name, Map<String, String> tags) {
    SortedMap<String, String> sorted = present(tags);
    String[] texts = new String[1 + 2 * sorted.size()];
    texts[0] = name == null ? "" : name;
    int i = 1;
    for (Map.Entry<String, String> tag : sorted.entrySet()) {
      texts[i++] = tag.getKey();
      texts[i++] = tag.getValue();
    }
    return new Key(kind, texts, 0, 0);
  }

  /** Copies the tags that have a value: an empty one is the same as no such tag. */
  static SortedMap<String, String> present(Map<String, String> tags) {
    SortedMap<String, String> sorted = new TreeMap<>();
    if (tags != null) {
      tags.forEach((key, value) -> {
        if (value != null && !value.isEmpty()) {
          sorted.put(key == null ? "" : key, value);
        }
      });
    }
    return sorted;
  }

  /** Returns the key of a bucket of this series. */
  Key in(double above, double upTo) {
    return new Key(kind, texts, above, upTo);
  }

  String name() {
    return texts[0];
  }

  SortedMap<String, String> tags() {
    SortedMap<String, String> tags = new TreeMap<>();
    for (int i = 1; i < texts.length; i += 2) {
      tags.put(texts[i], texts[i + 1]);
    }
    return tags;
  }

  /** Estimates the heap that a pending series holds, as if it shared no string with another. */
  long bytes() {
    long n = 160;
    for (String text : texts) {
      n += 44 + 2L * text.length();
    }
    return n;
  }

  boolean sameSeries(Key other) {
    return kind == other.kind && Arrays.equals(texts, other.texts);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Key && gt == ((Key) other).gt && le == ((Key) other).le && sameSeries((Key) other);
  }

  @Override
  public int hashCode() {
    return 31 * Arrays.hashCode(texts) + Double.hashCode(le);
  }

  /** Puts similar paths side by side, where they compress well, and a histogram's buckets in order. */
  @Override
  public int compareTo(Key other) {
    int order = kind != other.kind ? kind.compareTo(other.kind) : Integer.compare(texts.length, other.texts.length);
    for (int i = 0; order == 0 && i < texts.length; i++) {
      order = texts[i].compareTo(other.texts[i]);
    }
    return order != 0 ? order : le != other.le ? Double.compare(le, other.le) : Double.compare(gt, other.gt);
  }
}
