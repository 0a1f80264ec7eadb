package io.hicam.reporter;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;

/** Turns periods into batches. One thread seals at a time. */
final class Sealer {
  // These keep a batch inside a reducer's limits, and under the 1 MiB that proxies commonly allow.
  private static final int MAX_BYTES = 768 << 10; // before compression, by a generous estimate
  private static final int MAX_POINTS = 10_000; // so no more metric names or apps than a reducer takes
  private static final int MAX_TAG_KEYS = 10_000;
  private static final int MAX_BUCKETS = 1024;

  private final Repair repair;
  private final Ledger ledger;
  private final Consumer<Batch> emit;
  private volatile String lastApp;

  private Draft draft;
  private long bytes;
  private int points;
  private final Set<String> tagKeys = new HashSet<>(); // of the draft
  private String sharedApp; // the app tag that all points of the draft have

  Sealer(Repair repair, Ledger ledger, Consumer<Batch> emit) {
    this.repair = repair;
    this.ledger = ledger;
    this.emit = emit;
  }

  /** Returns the reporter's app, else that of the latest batch that had one, else null. */
  String app(Map<String, String> common) {
    return common.getOrDefault("app", lastApp);
  }

  /** If the job has used up the heap, what is not yet in a batch is dropped and counted. */
  void seal(Period period, Map<String, String> common) {
    try {
      sealAll(period, common);
    } catch (OutOfMemoryError e) {
      long lost = Math.max(1, points + period.series.size()); // the series in hand is in neither
      period.series.clear();
      draft = null;
      points = 0;
      ledger.note(Mishap.FULL, lost);
    }
  }

  private void sealAll(Period period, Map<String, String> common) {
    List<Key> keys = new ArrayList<>(period.series.keySet());
    Collections.sort(keys);
    points = 0;
    for (int from = 0, to; from < keys.size(); from = to) {
      Key key = keys.get(from);
      to = from + 1;
      while (to < keys.size() && to - from < MAX_BUCKETS && key.sameSeries(keys.get(to))) {
        to++;
      }
      addSeries(keys.subList(from, to), period, common);
    }
    finish(common);
  }

  /** The keys are a histogram's buckets, or else just one. A sum past 64 bits takes several points. */
  private void addSeries(List<Key> keys, Period period, Map<String, String> common) {
    List<Map<Key, Long>> layers = new ArrayList<>();
    for (Key key : keys) {
      List<Long> parts = period.series.remove(key).parts();
      parts.removeIf(n -> n == 0 && key.kind != Key.Kind.GAUGE);
      for (int i = 0; i < parts.size(); i++) {
        if (i == layers.size()) {
          layers.add(new TreeMap<>());
        }
        layers.get(i).put(key, parts.get(i));
      }
    }
    Key key = keys.get(0);
    String name = repair.text(key.name(), Repair.MAX_NAME_BYTES);
    SortedMap<String, String> tags = repair.tags(key.tags(), common);
    for (Map<Key, Long> layer : layers) {
      long size = Repair.bytes(name) + Repair.bytes(tags) + 16L * tags.size() + 32L * layer.size();
      if (bytes + size > MAX_BYTES || points == MAX_POINTS || tagKeys.size() + tags.size() + common.size() > MAX_TAG_KEYS) {
        finish(common);
      }
      if (points++ == 0) {
        draft = new Draft(period.middle(), common);
        bytes = 0;
        tagKeys.clear();
        sharedApp = tags.get("app");
      } else if (!Objects.equals(sharedApp, tags.get("app"))) {
        sharedApp = null;
      }
      bytes += size;
      tagKeys.addAll(tags.keySet());
      if (key.kind == Key.Kind.COUNTER) {
        draft.counter(name, tags, layer.get(key));
      } else if (key.kind == Key.Kind.GAUGE) {
        draft.gauge(name, tags, Double.longBitsToDouble(layer.get(key)));
      } else {
        draft.histogram(name, tags, layer);
      }
    }
  }

  private void finish(Map<String, String> common) {
    if (points > 0) {
      String app = common.getOrDefault("app", sharedApp); // a program may give its app only to a Tally scope
      if (app != null) {
        lastApp = app;
      }
      emit.accept(new Batch(draft.body(), app == null ? draft.id : app, points, Collections.emptyMap()));
      points = 0;
      draft = null;
    }
  }

  /** The reporter's own metrics travel alone, so that they arrive even if the user's batches are refused. */
  void sealOwn(Map<Mishap, Long> own, long now, Map<String, String> common) {
    if (own.isEmpty()) {
      return;
    }
    String app = app(common);
    Map<String, String> tags = new TreeMap<>(common);
    if (app != null) {
      tags.put("app", app);
    }
    Draft alone = new Draft(now, tags);
    own.forEach((mishap, n) -> alone.counter(mishap.metric, Key.present(Collections.singletonMap("reason", mishap.reason)), n));
    emit.accept(new Batch(alone.body(), app == null ? alone.id : app, 0, own));
  }
}
