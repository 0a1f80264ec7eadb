package io.hicam.reporter;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** What some URLs answered to GET /v1/reducers, together. */
final class Listing {
  final Set<String> ids = new TreeSet<>();
  final Set<String> draining = new HashSet<>(); // by any answer
  final Map<String, String> advertised = new HashMap<>(); // base URLs by id
  final Map<String, String> answered = new HashMap<>(); // by base URL, the id that it led to, or null
  final List<String> errors = new ArrayList<>();

  void add(String base, Exchange reply) throws IOException {
    Object reducers = reply.json().get("reducers");
    if (reply.status != 200 || !reply.json().containsKey("reducers")) {
      throw new IOException(reply.describe());
    }
    boolean named = false;
    for (Object entry : reducers instanceof List ? (List<?>) reducers : new ArrayList<>()) {
      Map<?, ?> reducer = Json.asObject(entry);
      String id = Json.text(reducer, "id");
      String address = Json.text(reducer, "address");
      if (id == null) {
        continue;
      }
      named = true;
      ids.add(id);
      if (Boolean.TRUE.equals(reducer.get("draining"))) {
        draining.add(id);
      }
      if (address != null) { // after an https URL, the token never goes in the clear
        boolean tls = Boolean.TRUE.equals(reducer.get("tls")) || base.startsWith("https:");
        advertised.putIfAbsent(id, (tls ? "https://" : "http://") + address);
      }
    }
    if (!named) { // it has not heard from ZooKeeper yet
      if (reply.home == null) {
        throw new IOException(base + " names no reducer");
      }
      ids.add(reply.home);
    }
    answered.put(base, reply.home);
  }

  /** Returns a view with the homes, and no way to them yet. */
  View homes() {
    View view = new View("every reducer is draining");
    view.homes.addAll(ids);
    view.homes.removeAll(draining);
    return view;
  }

  /** Returns the addresses of the reducers that are not draining. */
  List<String> spares() {
    List<String> bases = new ArrayList<>();
    advertised.forEach((id, base) -> {
      if (!draining.contains(id)) {
        bases.add(base);
      }
    });
    return bases;
  }
}
