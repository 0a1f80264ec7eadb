package io.hicam.hadoop;

import io.hicam.internal.Setting;
import io.hicam.reporter.Options;
import java.io.IOException;
import java.net.URI;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.Path;

/**
 * Meters the calls of one file system. Results and exceptions pass through unchanged, and a failure
 * of ours costs the count, never the call.
 */
final class Meter {
  /** A call to the real file system. */
  interface Io<T> {
    T run() throws IOException;
  }

  static final Meter OFF = new Meter(null, null, null, null);

  /** Stands for a file opened by handle, which has no path. */
  static final Path UNKNOWN_FILE = new Path("/" + Directories.OTHER + "/file");

  /** Overloads call each other, and wrappers call what they wrap: only a thread's outermost call counts. */
  private static final ThreadLocal<boolean[]> INSIDE = ThreadLocal.withInitial(() -> new boolean[1]);

  private final Delivery delivery;
  private final Identity identity;
  private final String scheme;
  private final UnaryOperator<Path> qualify;

  private Meter(Delivery delivery, Identity identity, String scheme, UnaryOperator<Path> qualify) {
    this.delivery = delivery;
    this.identity = identity;
    this.scheme = scheme;
    this.qualify = qualify;
  }

  static Meter of(URI uri, Configuration conf, UnaryOperator<Path> qualify) {
    try {
      Function<String, String> settings = settings(conf);
      if (switchedOff(settings)) {
        return OFF;
      }
      Identity identity = new Identity(settings);
      Options options = Options.from(settings).tags(identity::process).build();
      if (!options.enabled()) {
        Log.once("metering is off: hicam.urls is not set");
        return OFF;
      }
      return new Meter(Delivery.shared(settings, options), identity, uri.getScheme().toLowerCase(Locale.ROOT), qualify);
    } catch (RuntimeException | LinkageError e) {
      Log.once("metering is off: " + e);
      return OFF;
    }
  }

  /** Looks in the configuration, the system properties and the environment. Blank is null. */
  static Function<String, String> settings(Configuration conf) {
    return key -> Environment.first(Setting.find(conf::get, key));
  }

  static boolean switchedOff(Function<String, String> settings) {
    return String.valueOf(settings.apply("hicam.enabled")).matches("(?i)false|0|no|off");
  }

  <T> T call(Call call, Io<T> io) throws IOException {
    return run(account(), call, io);
  }

  FSDataInputStream input(Path file, Io<FSDataInputStream> open) throws IOException {
    Account account = account();
    return wrap(account, Call.READ, file, run(account, Call.OPEN, open), MeteredInput::around);
  }

  /** For {@code openFile()}, which may finish on a thread that knows nothing of the caller. */
  CompletableFuture<FSDataInputStream> inputLater(Path file, Io<CompletableFuture<FSDataInputStream>> open)
      throws IOException {
    Account account = account();
    if (account == null) {
      return open.run();
    }
    long start = System.nanoTime();
    CompletableFuture<FSDataInputStream> opening;
    try {
      opening = inside(open);
    } catch (IOException | RuntimeException e) {
      account.called(Call.OPEN, start, true);
      throw e;
    }
    return opening
        .whenComplete((stream, failure) -> {
          if (!(stream instanceof Metered)) {
            account.called(Call.OPEN, start, failure != null);
          }
        })
        .thenApply(stream -> wrap(account, Call.READ, file, stream, MeteredInput::around));
  }

  FSDataOutputStream output(Call call, Path file, Io<FSDataOutputStream> open) throws IOException {
    Account account = account();
    return wrap(account, Call.WRITE, file, run(account, call, open), MeteredOutput::around);
  }

  /** Returns null if this call is not to be counted. */
  private Account account() {
    if (delivery == null || INSIDE.get()[0]) {
      return null;
    }
    try {
      return new Account(delivery.series, identity.caller(), scheme);
    } catch (IOException | RuntimeException | LinkageError e) {
      Log.once("a call was not counted, as its caller is unknown", e);
      return null;
    }
  }

  private static <T> T run(Account account, Call call, Io<T> io) throws IOException {
    if (account == null) {
      return io.run();
    }
    long start = System.nanoTime();
    boolean failed = true;
    try {
      T result = inside(io);
      failed = Boolean.FALSE.equals(result); // how rename, delete and mkdirs fail
      return result;
    } finally {
      account.called(call, start, failed);
    }
  }

  private static <T> T inside(Io<T> io) throws IOException {
    boolean[] inside = INSIDE.get();
    inside[0] = true;
    try {
      return io.run();
    } finally {
      inside[0] = false;
    }
  }

  private <S> S wrap(Account account, Call op, Path file, S stream, BiFunction<S, Flow, S> tap) {
    if (account == null || stream instanceof Metered) {
      return stream;
    }
    try {
      return tap.apply(stream, new Flow(account, op, delivery.directories.of(qualify.apply(file).toUri())));
    } catch (RuntimeException | LinkageError e) {
      Log.once("a stream was not metered", e);
      return stream;
    }
  }
}
