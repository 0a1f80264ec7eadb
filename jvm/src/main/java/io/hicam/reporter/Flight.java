package io.hicam.reporter;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/**
 * A batch bound to its home. Only the home's memory of ids makes a retry safe, so the binding is undone
 * only if the very first attempt made no connection. The queue's lock guards it.
 */
final class Flight {
  /** This and a reducer's hold limit, together, stay well below the six hours for which a home remembers an id. */
  static final long RETRY_TIME = TimeUnit.HOURS.toNanos(1);

  final Batch batch;
  final String home;
  String direct; // the home's base URL, as last known
  String via; // the base URL of the attempt under way, if any
  int failures;
  int timeouts; // of those
  String cause;
  private final Map<String, Setbacks> routes = new HashMap<>(); // by base URL
  private boolean turnedAway; // an answer had Retry-After
  private long notBefore; // the home's Retry-After, which holds for every route
  private long doubtSince = -1; // the start of the first attempt that may have been counted
  private long doubtSinceWall;

  Flight(Batch batch, String home) {
    this.batch = batch;
    this.home = home;
  }

  /** Returns the base URL to try next, or null. */
  String route(View view, boolean hurried) {
    String best = null;
    for (String base : candidates(view)) {
      if (best == null || setbacks(base).next(hurried) < setbacks(best).next(hurried)) {
        best = base;
      }
    }
    return best;
  }

  long dueAt(String base, boolean hurried) {
    return Math.max(notBefore, setbacks(base).next(hurried));
  }

  private Setbacks setbacks(String base) {
    return routes.getOrDefault(base, Setbacks.NONE);
  }

  /** Lists the ways to the home, best first. */
  private List<String> candidates(View view) {
    // A home that has left the list may still answer. If another reducer has its address by now, that
    // one is merely a relay.
    String listed = view.direct.get(home);
    if (listed != null && !listed.equals(direct)) {
      routes.putIfAbsent(listed, setbacks(direct)); // perhaps just another name for it, so relays go first
      direct = listed;
    }
    List<String> list = new ArrayList<>();
    if (direct != null) {
      list.add(direct);
    }
    List<String> relays = new ArrayList<>(view.relays);
    relays.remove(direct);
    for (int i = 0; i < View.MAX_RELAYS && !relays.isEmpty(); i++) {
      String relay = Homes.choose(relays, batch.key);
      relays.remove(relay);
      list.add(relay);
    }
    // After silence it would be a waste: the home may be the one that is frozen.
    if (turnedAway && view.advertised.containsKey(home)) {
      list.add(view.advertised.get(home));
    }
    return list;
  }

  void failed(String base, Answer answer, long began, long now) {
    failures++;
    timeouts += answer.timedOut ? 1 : 0;
    turnedAway |= answer.retryAfter > 0;
    if (answer.verdict == Answer.Verdict.UNKNOWN && doubtSince < 0) {
      doubtSince = began;
      doubtSinceWall = Grid.now() - (now - began);
    }
    routes.put(base, setbacks(base).plusOne(now, answer.retryAfter));
    if (base.equals(direct)) {
      notBefore = now + answer.retryAfter;
    }
  }

  boolean inDoubt() {
    return via != null || doubtSince >= 0;
  }

  /** Consults both clocks: the monotonic one stands still while a machine is suspended, and the other can be set back. */
  boolean expired(long now) {
    return via == null && doubtSince >= 0 && Math.max(now - doubtSince, Grid.now() - doubtSinceWall) >= RETRY_TIME;
  }
}
