package io.hicam.reporter;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** Mends whatever a reducer would refuse, as the Go client does: in ways that keep different series apart. */
final class Repair {
  static final int MAX_NAME_BYTES = 256;
  static final int MAX_VALUE_BYTES = 4 << 10;
  private static final int MAX_TAGS = 64;
  private static final int MAX_TAG_BYTES = 64 << 10;

  private static final String FOLDED = "hicam.folded"; // holds a digest of the tags for which there was no room
  private static final List<String> BILLING = Arrays.asList("app", "user", "owner", "op", "path", "dataset", "zone", "host");
  private static final char MARK = '\uFFFD'; // it and a digest of the original end every repaired string
  private static final int DIGEST_LENGTH = 32;

  private final Ledger ledger;

  Repair(Ledger ledger) {
    this.ledger = ledger;
  }

  /** These must leave room for a series' own. */
  SortedMap<String, String> commonTags(SortedMap<String, String> tags) {
    return tags(tags, Collections.emptyMap(), MAX_TAGS - 16, MAX_TAG_BYTES / 2);
  }

  SortedMap<String, String> tags(SortedMap<String, String> tags, Map<String, String> common) {
    return tags(tags, common, MAX_TAGS, MAX_TAG_BYTES);
  }

  private SortedMap<String, String> tags(SortedMap<String, String> given, Map<String, String> common, int most, int mostBytes) {
    SortedMap<String, String> tags = new TreeMap<>();
    given.forEach((key, value) ->
        tags.put(key.equals(FOLDED) ? rewrite(key, MAX_NAME_BYTES) : text(key, MAX_NAME_BYTES), text(value, MAX_VALUE_BYTES)));
    if (fits(tags, common, most, mostBytes)) {
      return tags;
    }
    ledger.note(Mishap.REPAIRED, 1);
    SortedMap<String, String> kept = new TreeMap<>();
    ByteArrayOutputStream rest = new ByteArrayOutputStream();
    kept.put(FOLDED, digest(rest)); // for its length
    for (boolean billing : new boolean[] {true, false}) {
      tags.forEach((key, value) -> {
        if (BILLING.contains(key) == billing) {
          kept.put(key, value);
          if (!fits(kept, common, most, mostBytes)) {
            kept.remove(key);
            writeField(rest, key);
            writeField(rest, value);
          }
        }
      });
    }
    kept.put(FOLDED, digest(rest));
    return kept;
  }

  private static boolean fits(Map<String, String> tags, Map<String, String> common, int most, int mostBytes) {
    int count = tags.size();
    long bytes = bytes(tags);
    for (Map.Entry<String, String> tag : common.entrySet()) {
      if (!tags.containsKey(tag.getKey())) {
        count++;
        bytes += bytes(tag.getKey()) + bytes(tag.getValue());
      }
    }
    return count <= most && bytes <= mostBytes;
  }

  /** A string that merely looks repaired is rewritten too, or it could equal the repair of another. */
  String text(String s, int limit) {
    boolean sound = !s.isEmpty() && bytes(s) <= limit && !looksRepaired(s) && s.codePoints().noneMatch(Repair::isLoneSurrogate);
    return sound ? s : rewrite(s, limit);
  }

  private static boolean looksRepaired(String s) {
    for (int i = s.indexOf(MARK, s.length() - DIGEST_LENGTH - 1); i >= 0; i = s.indexOf(MARK, i + 1)) {
      if (bytes(s.substring(i + 1)) == DIGEST_LENGTH) {
        return true;
      }
    }
    return false;
  }

  /** Keeps as much of s as is readable and fits, and adds a digest of all of it. */
  private String rewrite(String s, int limit) {
    ledger.note(Mishap.REPAIRED, 1);
    ByteArrayOutputStream original = new ByteArrayOutputStream();
    StringBuilder head = new StringBuilder();
    int room = limit - width(MARK) - DIGEST_LENGTH;
    boolean afterBad = false;
    for (int i = 0; i < s.length(); i += Character.charCount(s.codePointAt(i))) {
      int c = s.codePointAt(i);
      boolean bad = isLoneSurrogate(c) || original.size() + width(c) > limit;
      if (original.size() < limit && !(bad && afterBad) && (room -= width(bad ? MARK : c)) >= 0) {
        head.appendCodePoint(bad ? MARK : c);
      }
      afterBad = bad;
      writeUtf8(original, c);
    }
    return head.append(MARK).append(digest(original)).toString();
  }

  private static boolean isLoneSurrogate(int codePoint) {
    return codePoint >= Character.MIN_SURROGATE && codePoint <= Character.MAX_SURROGATE;
  }

  /** Unlike the library's encoder, which writes '?' for each, it keeps lone surrogates apart. */
  private static void writeUtf8(ByteArrayOutputStream out, int c) {
    int more = width(c) - 1;
    out.write(more == 0 ? c : 0xFF80 >> more | c >> 6 * more);
    while (more-- > 0) {
      out.write(0x80 | c >> 6 * more & 0x3F);
    }
  }

  private static int width(int codePoint) {
    return codePoint < 0x80 ? 1 : codePoint < 0x800 ? 2 : codePoint < 0x10000 ? 3 : 4;
  }

  static long bytes(String s) {
    long n = 0;
    for (int i = 0; i < s.length(); i += Character.charCount(s.codePointAt(i))) {
      n += width(s.codePointAt(i));
    }
    return n;
  }

  static long bytes(Map<String, String> tags) {
    long n = 0;
    for (Map.Entry<String, String> tag : tags.entrySet()) {
      n += bytes(tag.getKey()) + bytes(tag.getValue());
    }
    return n;
  }

  private static void writeField(ByteArrayOutputStream out, String s) {
    byte[] utf8 = s.getBytes(StandardCharsets.UTF_8);
    out.write(utf8.length >> 8);
    out.write(utf8.length);
    out.write(utf8, 0, utf8.length);
  }

  private static String digest(ByteArrayOutputStream bytes) {
    ByteBuffer sum = Homes.sha256(bytes.toByteArray());
    return String.format("%016x%016x", sum.getLong(), sum.getLong());
  }
}
