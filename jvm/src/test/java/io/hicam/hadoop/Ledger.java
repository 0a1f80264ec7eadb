package io.hicam.hadoop;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;

/** Takes the reporter's place, and adds up what it is told. A timer counts its samples. */
class Ledger implements Series, AutoCloseable {
  private record Key(String name, Map<String, String> tags) {}

  private final Map<Key, Long> sums = new ConcurrentHashMap<>();

  /** Never answers. It makes the ledger's URL its own. */
  private final ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());

  Ledger() throws IOException {}

  /** Returns a configuration, with these keys and values, whose file systems report here. */
  Configuration configuration(String... settings) {
    Configuration conf = new Configuration();
    conf.set("hicam.urls", "http://127.0.0.1:" + socket.getLocalPort());
    conf.setClass("fs.file.impl", MeteredLocal.class, Object.class);
    conf.setClass("fs.hdfs.impl", MeteredHdfs.class, Object.class);
    for (int i = 0; i < settings.length; i += 2) {
      conf.set(settings[i], settings[i + 1]);
    }
    Delivery.RUNNING.put(Delivery.key(Meter.settings(conf)), new Delivery(this, Meter.settings(conf)));
    return conf;
  }

  @Override
  public LongConsumer counter(String name, Map<String, String> tags) {
    Key key = new Key(name, Map.copyOf(tags));
    return amount -> sums.merge(key, amount, Long::sum);
  }

  @Override
  public LongConsumer timer(String name, Map<String, String> tags) {
    LongConsumer samples = counter(name, tags);
    return nanos -> samples.accept(1);
  }

  /** Returns a metric's sums by the values of some tags, joined with spaces. */
  Map<String, Long> by(String name, String... tags) {
    Map<String, Long> result = new TreeMap<>();
    sums.forEach((key, sum) -> {
      if (key.name().equals(name)) {
        result.merge(Stream.of(tags).map(key.tags()::get).collect(Collectors.joining(" ")), sum, Long::sum);
      }
    });
    return result;
  }

  long bytes(String op) {
    return by("fs.bytes", "op").getOrDefault(op, 0L);
  }

  void clear() {
    sums.clear();
  }

  @Override
  public void close() throws IOException {
    socket.close();
    for (List<String> key : Delivery.RUNNING.keySet()) {
      Delivery.RUNNING.computeIfPresent(key, (same, delivery) -> delivery.series == this ? null : delivery);
    }
  }
}
