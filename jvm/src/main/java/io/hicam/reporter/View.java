package io.hicam.reporter;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The cluster as last seen. It is not changed once the directory has published it. */
final class View {
  static final int MAX_RELAYS = 2; // so that one batch does not knock at every door of a large cluster

  /** The ids of the reducers that may be given new batches: none is draining. */
  final List<String> homes = new ArrayList<>();
  /** By id, the base URL of each reducer that has one of its own. */
  final Map<String, String> direct = new HashMap<>();
  /** By id, the last resort, when the user's URLs turn a batch away. */
  final Map<String, String> advertised = new HashMap<>();
  /** Base URLs that take a batch for any home. */
  final List<String> relays = new ArrayList<>();
  /** Why there are no homes. */
  final String trouble;

  View(String trouble) {
    this.trouble = trouble;
  }
}
