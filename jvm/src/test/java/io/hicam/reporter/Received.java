package io.hicam.reporter;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.UnknownFieldSet;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.zip.GZIPInputStream;

/** A batch as Google's protobuf library reads it. */
final class Received {
  record Point(String name, Map<String, String> tags, BigDecimal value) {}

  final String id;
  final long time;
  final Map<String, String> tags;
  final List<Point> points = new ArrayList<>();
  private final List<String> strings;

  Received(byte[] body) throws IOException {
    UnknownFieldSet batch = UnknownFieldSet.parseFrom(new GZIPInputStream(new ByteArrayInputStream(body)));
    id = parts(batch, 2).get(0).toStringUtf8();
    time = number(batch, 3);
    strings = parts(batch, 4).stream().map(ByteString::toStringUtf8).toList();
    tags = pairs(batch, 5);
    for (ByteString bytes : parts(batch, 6)) {
      UnknownFieldSet counters = UnknownFieldSet.parseFrom(bytes);
      Iterator<Long> tagValues = packed(counters, 3).iterator();
      for (long value : packed(counters, 4)) {
        Map<String, String> own = new TreeMap<>();
        packed(counters, 2).forEach(key -> own.put(text(key), text(tagValues.next())));
        points.add(new Point(text(number(counters, 1)), own, BigDecimal.valueOf(CodedInputStream.decodeZigZag64(value))));
      }
    }
    for (ByteString bytes : parts(batch, 7)) {
      UnknownFieldSet gauge = UnknownFieldSet.parseFrom(bytes);
      points.add(new Point(text(number(gauge, 1)), pairs(gauge, 2), BigDecimal.valueOf(real(gauge, 3))));
    }
    for (ByteString bytes : parts(batch, 8)) {
      UnknownFieldSet histogram = UnknownFieldSet.parseFrom(bytes);
      for (ByteString inner : parts(histogram, 3)) {
        UnknownFieldSet bucket = UnknownFieldSet.parseFrom(inner);
        String name = text(number(histogram, 1)) + "(" + real(bucket, 3) + "," + real(bucket, 1) + "]";
        points.add(new Point(name, pairs(histogram, 2), BigDecimal.valueOf(number(bucket, 2))));
      }
    }
  }

  private String text(long index) {
    return strings.get((int) index);
  }

  private Map<String, String> pairs(UnknownFieldSet message, int field) throws IOException {
    Map<String, String> pairs = new TreeMap<>();
    for (Iterator<Long> indexes = packed(message, field).iterator(); indexes.hasNext(); ) {
      pairs.put(text(indexes.next()), text(indexes.next()));
    }
    return pairs;
  }

  private static List<Long> packed(UnknownFieldSet message, int field) throws IOException {
    List<Long> numbers = new ArrayList<>();
    for (CodedInputStream in = ByteString.copyFrom(parts(message, field)).newCodedInput(); !in.isAtEnd(); ) {
      numbers.add(in.readRawVarint64());
    }
    return numbers;
  }

  private static List<ByteString> parts(UnknownFieldSet message, int field) {
    return message.getField(field).getLengthDelimitedList();
  }

  private static long number(UnknownFieldSet message, int field) {
    return message.getField(field).getVarintList().get(0);
  }

  private static double real(UnknownFieldSet message, int field) {
    return Double.longBitsToDouble(message.getField(field).getFixed64List().get(0));
  }
}
