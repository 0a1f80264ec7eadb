package io.hicam.reporter;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Collection;

/** Rendezvous hashing, as in Go's package discovery. */
final class Homes {
  private Homes() {}

  /** Returns the id with the highest score for key, or null if there is none. */
  static String choose(Collection<String> ids, String key) {
    String home = null;
    long best = 0;
    for (String id : ids) {
      long score = sha256((id + '\0' + key).getBytes(StandardCharsets.UTF_8)).getLong();
      if (home == null || Long.compareUnsigned(score, best) > 0 || score == best && id.compareTo(home) < 0) {
        home = id;
        best = score;
      }
    }
    return home;
  }

  static ByteBuffer sha256(byte[] bytes) {
    try {
      return ByteBuffer.wrap(MessageDigest.getInstance("SHA-256").digest(bytes));
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("every JVM must have SHA-256", e);
    }
  }
}
