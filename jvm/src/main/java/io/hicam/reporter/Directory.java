package io.hicam.reporter;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;

/**
 * Learns the reducers by asking a list of URLs. A home is always a reducer's id, never a URL, so it is
 * the one that ZooKeeper's clients choose, and it does not matter which reducer a URL leads to next.
 */
final class Directory {
  private static final long ASK_EVERY = SECONDS.toNanos(60);
  private static final long ASK_AGAIN = SECONDS.toNanos(20); // after a failure: the dead are listed for a while
  private static final long ASK_TIME = SECONDS.toNanos(2);

  private final List<String> urls;
  private final Client client;
  private final Semaphore doubt = new Semaphore(0);
  private volatile View view;
  private Listing known = new Listing();
  private long timeout = ASK_TIME;
  private boolean doubted;

  Directory(List<String> urls, Client client) {
    this.urls = urls;
    this.client = client;
    view = new View("no answer yet from " + String.join(", ", urls));
  }

  View view() {
    return view;
  }

  /** Says that the view may be out of date. */
  void recheck() {
    doubt.release();
  }

  /** Asks, and then waits until it is time to ask again. */
  void turn(Runnable changed) throws InterruptedException {
    Listing listing = askEach(urls);
    View next = viewOf(listing);
    if (next != null) {
      view = next;
      timeout = ASK_TIME;
    } else {
      timeout = Math.min(timeout + SECONDS.toNanos(1), Client.MAX_TIME); // perhaps the link is slow
      if (known.ids.isEmpty()) {
        view = new View(String.join("; ", listing.errors));
      }
    }
    changed.run();
    Thread.sleep(500); // bounds the rate of questions, however many batches fail
    long wait = doubted ? ASK_AGAIN : ASK_EVERY;
    wait -= ThreadLocalRandom.current().nextLong(wait / 4); // so that containers started together drift apart
    doubted = doubt.tryAcquire(wait, TimeUnit.NANOSECONDS);
    doubt.drainPermits();
  }

  /** Returns null if nobody answered. */
  private View viewOf(Listing listing) throws InterruptedException {
    if (!listing.ids.isEmpty()) {
      known = listing;
    }
    View next = listing.homes();
    next.advertised.putAll(listing.advertised);
    listing.answered.forEach((base, id) -> {
      next.direct.put(id, base);
      if (id != null && !listing.draining.contains(id)) {
        next.relays.add(base);
      }
    });
    if (!next.relays.isEmpty()) {
      return next;
    }
    // No URL leads to a reducer that stays, so try a few of the addresses that reducers advertise.
    List<String> spares = known.spares();
    Collections.shuffle(spares);
    Listing around = askEach(spares.subList(0, Math.min(spares.size(), View.MAX_RELAYS)));
    if (!around.ids.isEmpty()) {
      known = around;
      View byAddress = around.homes();
      byAddress.direct.putAll(around.advertised);
      byAddress.relays.addAll(around.spares());
      return byAddress;
    }
    next.relays.addAll(view.relays.isEmpty() ? listing.answered.keySet() : view.relays);
    return listing.answered.isEmpty() ? null : next;
  }

  private Listing askEach(List<String> bases) throws InterruptedException {
    List<Exchange> questions = new ArrayList<>();
    for (String base : bases) {
      questions.add(client.askForReducers(base, timeout));
    }
    Listing listing = new Listing();
    for (int i = 0; i < bases.size(); i++) {
      try {
        questions.get(i).await();
        listing.add(bases.get(i), questions.get(i));
      } catch (IOException e) {
        listing.errors.add(e.getMessage());
      }
    }
    return listing;
  }
}
