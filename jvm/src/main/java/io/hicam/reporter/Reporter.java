package io.hicam.reporter;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongSupplier;

/**
 * Adds up metrics in memory and delivers them to a reducer, where each batch is counted once however
 * often it has to be sent.
 *
 * <p>All methods are safe for concurrent use, none throws, and none keeps the map of tags, which may
 * be null. Only {@link #flush} and {@link #close} wait for the network. A series' own tag overrides
 * the reporter's, so one reporter can serve many apps.
 */
public final class Reporter implements AutoCloseable {
  private static final AtomicBoolean SAID_OFF = new AtomicBoolean();

  private final Options options;
  private final Log log = new Log();
  private final Ledger ledger = new Ledger(log);
  private final Threads threads = new Threads(log);
  private final Directory directory;
  private final Queue queue;
  private final Schedule schedule;
  private final AtomicBoolean closing = new AtomicBoolean();

  /** The clock, in nanoseconds from any start, paces the retries. */
  Reporter(Options options, LongSupplier clock) {
    this.options = options;
    Client client = new Client(new Credentials(options, log), threads);
    directory = new Directory(options.urls(), client);
    queue = new Queue(options.maxQueueBytes, directory, ledger, clock);
    schedule = new Schedule(options, queue, ledger, threads, log);
    if (options.enabled()) {
      Courier courier = new Courier(queue, directory, client, threads, log);
      threads.repeat("directory", () -> directory.turn(queue::wake));
      threads.repeat("delivery", courier::turn);
      threads.repeat("schedule", schedule::turn);
    } else if (!SAID_OFF.getAndSet(true)) {
      Log.info("HiCam is off: " + options.whyOff());
    }
  }

  /**
   * Starts a reporter, whose threads are daemons. It does not wait for a reducer: what is recorded
   * before one is found is kept. If the options are not {@link Options#enabled}, it does nothing.
   */
  public static Reporter start(Options options) {
    long origin = System.nanoTime();
    return new Reporter(options, () -> System.nanoTime() - origin);
  }

  /** Returns a new handle on a counter, for a hot path. */
  public Counter counter(String name, Map<String, String> tags) {
    return new Counter(schedule, key(Key.Kind.COUNTER, name, tags));
  }

  /** Adds to a counter. */
  public void add(String name, Map<String, String> tags, long delta) {
    schedule.add(key(Key.Kind.COUNTER, name, tags), delta);
  }

  /** Returns a new handle on a timer, which saves reading the tags at each use. */
  public Timer timer(String name, Map<String, String> tags) {
    return new Timer(schedule, key(Key.Kind.HISTOGRAM, name, tags));
  }

  /** Records a time, in a histogram in seconds. */
  public void record(String name, Map<String, String> tags, long nanos) {
    timer(name, tags).record(nanos);
  }

  /** Sets a gauge. A batch carries its latest reading. NaN and infinities are dropped and counted. */
  public void gauge(String name, Map<String, String> tags, double value) {
    if (Double.isFinite(value)) {
      schedule.record(key(Key.Kind.GAUGE, name, tags), Double.doubleToLongBits(value));
    } else {
      ledger.note(Mishap.INVALID, 1);
    }
  }

  /** Adds {@code count} observations above {@code gt} and up to {@code le}. Either may be infinite. */
  public void histogram(String name, Map<String, String> tags, double gt, double le, long count) {
    if (count > 0 && gt < le) {
      Key key = key(Key.Kind.HISTOGRAM, name, tags);
      schedule.add(key == null ? null : key.in(gt, le), count);
    } else if (count != 0) {
      ledger.note(Mishap.INVALID, 1);
    }
  }

  /** Returns null if nothing is to be recorded. */
  private Key key(Key.Kind kind, String name, Map<String, String> tags) {
    try {
      return options.enabled() ? Key.of(kind, name, tags) : null;
    } catch (RuntimeException unreadable) { // such as a map that another thread is changing
      ledger.note(Mishap.INVALID, 1);
      return null;
    }
  }

  /**
   * Sends everything recorded so far, and waits until reducers have made it durable. If the time runs
   * out first, delivery goes on in the background.
   *
   * @return whether all was acknowledged, and nothing was dropped since the last flush
   */
  public boolean flush(Duration timeout) {
    try {
      return options.enabled() && deliver(deadline(timeout)) & !ledger.takeLosses();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  /** Returns what keeps batches from being delivered or made the reporter drop some, or else null. */
  public String trouble() {
    if (!options.enabled()) {
      return options.whyOff();
    }
    String cause = queue.trouble();
    String loss = ledger.latestLoss();
    return cause == null ? loss : loss == null ? cause : cause + "; " + loss;
  }

  /** Delivers what it can within the close timeout, logs what it could not, and stops. */
  @Override
  public void close() {
    if (!options.enabled()) {
      return;
    }
    // A second caller, such as a shutdown hook, waits for the first: the JVM may end when it returns.
    synchronized (closing) {
      if (!closing.getAndSet(true)) {
        shutDown(deadline(options.closeTimeout));
      }
    }
  }

  private void shutDown(long deadline) {
    boolean interrupted = Thread.interrupted(); // a task that was cancelled still owes its bytes
    try {
      deliver(deadline);
      schedule.close();
      deliver(deadline); // the drops of the first, and what was recorded meanwhile
    } catch (InterruptedException e) {
      interrupted = true;
      schedule.close();
    }
    long unsent = schedule.pendingSeries() + queue.points(false);
    long doubtful = queue.points(true);
    if (unsent + doubtful > 0) {
      Log.warn("closed with " + unsent + " points not delivered, and " + doubtful
          + " more sent but not acknowledged; last failure: " + queue.trouble());
    }
    queue.stop();
    threads.stop();
    ledger.logNews(true);
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private boolean deliver(long deadline) throws InterruptedException {
    queue.hurry(1);
    try {
      // Another thread seals, so that neither a large report nor a slow supplier of tags outlasts the deadline.
      while (queue.awaitRoom(deadline)) {
        if (threads.submit(schedule::report).get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS)) {
          return queue.awaitSettled(deadline);
        }
      }
      return false;
    } catch (TimeoutException | RejectedExecutionException lateOrClosed) {
      return false;
    } catch (ExecutionException e) {
      log.rarely("cannot make a report", e.getCause().toString());
      return false;
    } finally {
      queue.hurry(-1);
    }
  }

  private static long deadline(Duration timeout) {
    boolean endless = timeout == null || timeout.compareTo(Options.LONGEST) > 0;
    return System.nanoTime() + (endless ? Options.LONGEST.toNanos() : timeout.isNegative() ? 0 : timeout.toNanos());
  }
}
