package io.hicam.reporter;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.zip.GZIPOutputStream;

/** Writes one batch. The field numbers are those of wire/batch.proto. */
final class Draft {
  final String id = UUID.randomUUID().toString();
  private final Message batch = new Message();
  private final Map<String, Integer> strings = new HashMap<>();
  private final Message points = new Message();
  private final Map<List<Integer>, Columns> counters = new LinkedHashMap<>(); // by name and keys

  Draft(long epochNanos, Map<String, String> common) {
    batch.number(1, 1).bytes(2, id.getBytes(StandardCharsets.UTF_8)).number(3, epochNanos / 1_000_000);
    Message tags = pairs(common);
    batch.message(5, tags);
  }

  void counter(String name, Map<String, String> tags, long value) {
    List<Integer> shape = new ArrayList<>();
    shape.add(index(name));
    tags.keySet().forEach(key -> shape.add(index(key)));
    Columns columns = counters.computeIfAbsent(shape, unused -> new Columns());
    tags.values().forEach(text -> columns.tagValues.varint(index(text)));
    columns.values.varint(value << 1 ^ value >> 63);
  }

  void gauge(String name, Map<String, String> tags, double value) {
    points.message(7, new Message().number(1, index(name)).message(2, pairs(tags)).real(3, value));
  }

  void histogram(String name, Map<String, String> tags, Map<Key, Long> buckets) {
    Message histogram = new Message().number(1, index(name)).message(2, pairs(tags));
    buckets.forEach((bucket, count) -> histogram.message(3, new Message().real(1, bucket.le).number(2, count).real(3, bucket.gt)));
    points.message(8, histogram);
  }

  /** Ends the draft, and returns it compressed. */
  byte[] body() {
    counters.forEach((shape, columns) -> {
      Message keys = new Message();
      shape.subList(1, shape.size()).forEach(keys::varint);
      batch.message(6, new Message().number(1, shape.get(0)).message(2, keys).message(3, columns.tagValues).message(4, columns.values));
    });
    ByteArrayOutputStream body = new ByteArrayOutputStream();
    try (OutputStream gzip = new GZIPOutputStream(body)) {
      batch.out.writeTo(gzip);
      points.out.writeTo(gzip);
    } catch (IOException e) {
      throw new UncheckedIOException(e); // not in memory
    }
    return body.toByteArray();
  }

  private Message pairs(Map<String, String> tags) {
    Message pairs = new Message();
    tags.forEach((key, value) -> pairs.varint(index(key)).varint(index(value)));
    return pairs;
  }

  private int index(String text) {
    Integer known = strings.putIfAbsent(text, strings.size());
    if (known != null) {
      return known;
    }
    batch.bytes(4, text.getBytes(StandardCharsets.UTF_8));
    return strings.size() - 1;
  }

  private static final class Columns {
    final Message tagValues = new Message();
    final Message values = new Message();
  }

  /** A protobuf message, or a packed list. */
  private static final class Message {
    final ByteArrayOutputStream out = new ByteArrayOutputStream();

    Message varint(long n) {
      for (; n >>> 7 != 0; n >>>= 7) {
        out.write((int) n | 0x80);
      }
      out.write((int) n);
      return this;
    }

    Message number(int field, long n) {
      return varint(field << 3).varint(n);
    }

    Message real(int field, double value) {
      varint(field << 3 | 1);
      for (int shift = 0; shift < 64; shift += 8) {
        out.write((int) (Double.doubleToLongBits(value) >>> shift));
      }
      return this;
    }

    Message bytes(int field, byte[] bytes) {
      varint(field << 3 | 2).varint(bytes.length);
      out.write(bytes, 0, bytes.length);
      return this;
    }

    Message message(int field, Message inner) {
      return inner.out.size() == 0 ? this : bytes(field, inner.out.toByteArray());
    }
  }
}
