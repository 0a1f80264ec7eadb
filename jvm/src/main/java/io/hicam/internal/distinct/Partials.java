package io.hicam.internal.distinct;

/** The functions of a single partial. Each checks all of it. */
public final class Partials {
  private Partials() {}

  /** Returns the number of ids. */
  public static long count(byte[] partial) {
    return new PartialReader(partial).finish();
  }

  /** Returns a partial for each value of {@link Key#slice}, empty ones too. */
  public static byte[][] split(byte[] partial, int slices) {
    byte[][] parts = new byte[Key.checkSlices(slices)][];
    PartialReader reader = new PartialReader(partial);
    boolean more = reader.next();
    for (int slice = 0; slice < slices; slice++) {
      PartialWriter writer = new PartialWriter(reader.type, partial.length / slices);
      for (; more && Key.slice(reader.head, slices) == slice; more = reader.next()) {
        writer.add(reader.head, reader.tail);
      }
      parts[slice] = writer.finish();
    }
    return parts;
  }
}
