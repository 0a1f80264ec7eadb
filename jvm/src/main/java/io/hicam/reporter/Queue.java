package io.hicam.reporter;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;

/**
 * Holds sealed batches until they are settled: acknowledged or given up.
 *
 * <p>A batch waits without a home, and gets one as it first leaves. A home has one batch under way at
 * a time, so a home that dies can strand only that one, and can never fill the queue.
 */
final class Queue {
  // How long a home is passed over once a relay has had to take its batch. By then a dead one has left the list.
  private static final long SUSPECT_TIME = TimeUnit.SECONDS.toNanos(30);

  final LongSupplier clock;
  private final long limit;
  private final Directory directory;
  private final Ledger ledger;
  private final TreeMap<Long, Batch> waiting = new TreeMap<>(); // by place; none has ever reached a reducer
  private final Map<String, Flight> flights = new HashMap<>(); // by home
  private final Map<String, Setbacks> shunned = new HashMap<>(); // homes that failed lately
  private final Map<String, Long> suspects = new HashMap<>();
  private Setbacks lookups = Setbacks.NONE; // times that batches waited with no reducer known
  private long bytes; // of waiting
  private long lastPlace;
  private int hurried; // callers waiting in flush or close
  private long alarm; // the earliest moment at which something falls due
  private String cause; // the latest failure
  private boolean stopped;

  Queue(long limit, Directory directory, Ledger ledger, LongSupplier clock) {
    this.limit = limit;
    this.directory = directory;
    this.ledger = ledger;
    this.clock = clock;
  }

  synchronized void push(Batch batch) {
    batch.place = ++lastPlace;
    enter(batch);
  }

  private void enter(Batch batch) {
    waiting.put(batch.place, batch);
    bytes += batch.cost();
    notifyAll();
  }

  /** Returns the flights to attempt now, each with its route. If there are none, it first waits for a change. */
  synchronized List<Flight> departures() throws InterruptedException {
    long now = clock.getAsLong();
    View view = directory.view();
    alarm = now + Flight.RETRY_TIME;
    expire(now);
    assign(view, now);
    List<Flight> leaving = new ArrayList<>();
    for (Flight flight : flights.values()) {
      String base = flight.via == null ? flight.route(view, hurried > 0) : null;
      if (base != null && due(flight.dueAt(base, hurried > 0), now)) {
        flight.via = base;
        leaving.add(flight);
      }
    }
    if (leaving.isEmpty()) {
      TimeUnit.NANOSECONDS.timedWait(this, alarm - now);
    }
    return leaving;
  }

  /** Returns whether at has come, and otherwise sets the alarm for it. */
  private boolean due(long at, long now) {
    if (at > now) {
      alarm = Math.min(alarm, at);
    }
    return at <= now;
  }

  private void expire(long now) {
    for (Flight flight : new ArrayList<>(flights.values())) {
      if (flight.expired(now)) {
        ledger.noteLost(Mishap.EXPIRED, flight.batch, flight.cause);
        shun(flight.home, now);
        land(flight);
      }
    }
    shunned.values().removeIf(setbacks -> now - setbacks.at > Flight.RETRY_TIME);
    suspects.values().removeIf(at -> now - at >= SUSPECT_TIME);
  }

  /** Gives waiting batches their homes, among the reducers that have not failed lately. */
  private void assign(View view, long now) {
    if (waiting.isEmpty()) {
      return;
    }
    if (view.homes.isEmpty()) {
      if (due(lookups.next(hurried > 0), now)) {
        directory.recheck();
        lookups = lookups.plusOne(now, 0);
        due(lookups.next(hurried > 0), now);
      }
      return;
    }
    lookups = Setbacks.NONE;
    List<String> sound = new ArrayList<>(view.homes);
    sound.removeIf(id -> flights.containsKey(id)
        ? flights.get(id).failures > 0 : !due(shunned.getOrDefault(id, Setbacks.NONE).next(hurried > 0), now));
    if (!suspects.keySet().containsAll(sound)) {
      sound.removeAll(suspects.keySet());
    }
    Map<String, String> homes = new HashMap<>(); // by key, of which a long queue has few
    for (Iterator<Batch> batches = waiting.values().iterator(); batches.hasNext() && !flights.keySet().containsAll(sound); ) {
      Batch batch = batches.next();
      String home = homes.computeIfAbsent(batch.key, key -> Homes.choose(sound, key));
      if (!flights.containsKey(home)) {
        flights.put(home, new Flight(batch, home));
        batches.remove();
        bytes -= batch.cost();
        notifyAll();
      }
    }
  }

  /** Acts on the answer to one attempt. */
  synchronized void settle(Flight flight, long began, Answer answer) {
    long now = clock.getAsLong();
    String base = flight.via;
    flight.via = null;
    if (answer.error != null) {
      cause = flight.cause = answer.error;
    }
    if (answer.verdict == Answer.Verdict.COUNTED && (flight.direct == null || flight.direct.equals(base))) {
      shunned.remove(flight.home);
      suspects.remove(flight.home);
      land(flight);
    } else if (answer.error == null) {
      suspects.put(flight.home, now);
      shun(flight.home, now);
      land(flight);
    } else if (answer.verdict == Answer.Verdict.REFUSED) {
      ledger.noteLost(Mishap.REFUSED, flight.batch, answer.error);
      land(flight);
    } else if (answer.verdict == Answer.Verdict.NEVER_LEFT && flight.failures == 0) {
      shun(flight.home, now);
      enter(flight.batch);
      land(flight);
    } else {
      flight.failed(base, answer, began, now);
      notifyAll();
    }
  }

  private void land(Flight flight) {
    flights.remove(flight.home);
    if (flights.isEmpty() && waiting.isEmpty()) {
      cause = null;
    }
    notifyAll();
  }

  /** Steers the next batches away from a home, for longer each time. */
  private void shun(String home, long now) {
    shunned.put(home, shunned.getOrDefault(home, Setbacks.NONE).plusOne(now, 0));
  }

  synchronized void wake() {
    notifyAll();
  }

  /** The backoff is short while the sum of the changes is above zero. */
  synchronized void hurry(int change) {
    hurried += change;
    notifyAll();
  }

  synchronized void stop() {
    stopped = true;
    notifyAll();
  }

  synchronized boolean full() {
    return bytes >= limit;
  }

  /** Returns whether batches have waited a while with no reducer known. */
  synchronized boolean lost() {
    return lookups.count > 4;
  }

  synchronized boolean awaitRoom(long deadline) throws InterruptedException {
    return await(deadline, () -> bytes < limit);
  }

  /** Waits for the batches pushed so far, and not for later ones. */
  synchronized boolean awaitSettled(long deadline) throws InterruptedException {
    long last = lastPlace;
    return await(deadline, () -> waiting.floorKey(last) == null && flights.values().stream().allMatch(f -> f.batch.place > last));
  }

  private boolean await(long deadline, BooleanSupplier done) throws InterruptedException {
    while (!done.getAsBoolean()) {
      long left = deadline - System.nanoTime();
      if (stopped || left <= 0) {
        return false;
      }
      TimeUnit.NANOSECONDS.timedWait(this, left);
    }
    return true;
  }

  /** Counts the points that a reducer may have counted, or those that none has. */
  synchronized long points(boolean inDoubt) {
    return (inDoubt ? 0 : waiting.values().stream().mapToLong(batch -> batch.points).sum())
        + flights.values().stream().filter(f -> f.inDoubt() == inDoubt).mapToLong(f -> f.batch.points).sum();
  }

  synchronized String trouble() {
    View view = directory.view();
    if (view.homes.isEmpty()) {
      return view.trouble;
    }
    return cause != null || flights.isEmpty() ? cause : "no answer yet to a batch";
  }
}
