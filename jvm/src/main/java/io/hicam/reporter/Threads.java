package io.hicam.reporter;

import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/**
 * The reporter's threads. All are daemons, and nothing thrown on them reaches the JVM's default
 * handler, with which Spark would end the executor.
 */
final class Threads {
  interface Turn {
    void run() throws InterruptedException;
  }

  private final Log log;
  private final ExecutorService pool = Executors.newCachedThreadPool(this::daemon);

  Threads(Log log) {
    this.log = log;
  }

  private Thread daemon(Runnable work) {
    Thread thread = new Thread(work, "hicam-reporter");
    thread.setDaemon(true);
    thread.setUncaughtExceptionHandler((unused, e) -> log.rarely("a thread failed", e.toString()));
    return thread;
  }

  /** Runs turn after turn until the stop. Nothing else ends it: some hosts interrupt every thread of a cancelled job. */
  void repeat(String name, Turn turn) {
    submit(() -> {
      Thread.currentThread().setName("hicam-reporter-" + name);
      Throwable failure = null;
      while (!stopped()) {
        try {
          if (failure != null) {
            Throwable told = failure;
            failure = null;
            Thread.sleep(1000);
            log.rarely("the " + name + " failed, and goes on", told.toString()); // in here, as it needs memory too
          }
          turn.run();
        } catch (InterruptedException e) {
          failure = null; // the loop's condition tells whether it was the stop
        } catch (RuntimeException | Error e) { // such as the job's having used up the heap for a moment
          failure = e;
        }
      }
      return null;
    });
  }

  boolean stopped() {
    return pool.isShutdown();
  }

  <T> Future<T> submit(Callable<T> work) {
    return pool.submit(work);
  }

  /** Waits only briefly: a thread inside a socket's call cannot be interrupted, and ends with its timeout. */
  void stop() {
    pool.shutdownNow();
    try {
      pool.awaitTermination(100, TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
