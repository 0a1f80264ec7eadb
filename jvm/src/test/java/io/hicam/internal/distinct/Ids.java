package io.hicam.internal.distinct;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.function.ThrowingRunnable;

/** Makes sets from text, and takes them apart. */
final class Ids {
  /** What Go wrote, and the vectors that it is tested with. */
  static final Path TESTDATA = Path.of("..", "bitmapagg", "testdata");

  private Ids() {}

  static Key key(IdType type, String id) {
    byte[] text = id.getBytes(UTF_8);
    return type.ofText(text, text.length);
  }

  static byte[] partial(IdType type, Iterable<String> ids) {
    IdSet set = new IdSet(type);
    ids.forEach(id -> set.add(key(type, id)));
    return set.toPartial();
  }

  static List<List<Long>> keys(byte[] partial) {
    List<List<Long>> keys = new ArrayList<>();
    for (PartialReader reader = new PartialReader(partial); reader.next(); ) {
      keys.add(List.of(reader.head, reader.tail));
    }
    return keys;
  }

  static void refused(String wanted, ThrowingRunnable call) {
    String message = assertThrows(wanted, IllegalArgumentException.class, call).getMessage();
    assertTrue(message, message.contains(wanted));
  }
}
