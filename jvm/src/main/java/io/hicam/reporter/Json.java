package io.hicam.reporter;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Reads a reducer's replies into maps, lists, strings, doubles, booleans and nulls. The JDK has no such reader. */
final class Json {
  private static final int MAX_DEPTH = 32;

  private final String text;
  private int at;

  private Json(String text) {
    this.text = text;
  }

  /** Returns an empty map for anything but one well-formed object. */
  static Map<?, ?> parseObject(String text) {
    try {
      Json json = new Json(text.trim());
      Object value = json.value(0);
      return asObject(json.at == json.text.length() ? value : null);
    } catch (IllegalArgumentException | IndexOutOfBoundsException malformed) {
      return Collections.emptyMap();
    }
  }

  static Map<?, ?> asObject(Object value) {
    return value instanceof Map ? (Map<?, ?>) value : Collections.emptyMap();
  }

  /** Returns a field that is a string and not empty, or else null. */
  static String text(Map<?, ?> object, String field) {
    Object value = object.get(field);
    return value instanceof String && !value.equals("") ? (String) value : null;
  }

  private Object value(int depth) {
    require(depth < MAX_DEPTH);
    if (take("{")) {
      Map<Object, Object> object = new HashMap<>();
      for (boolean first = true; !take("}"); first = false) {
        require((first || take(",")) && take("\""));
        String field = string();
        require(take(":"));
        object.put(field, value(depth + 1));
      }
      return object;
    }
    if (take("[")) {
      List<Object> list = new ArrayList<>();
      while (!take("]")) {
        require(list.isEmpty() || take(","));
        list.add(value(depth + 1));
      }
      return list;
    }
    if (take("\"")) {
      return string();
    }
    for (Boolean word : new Boolean[] {true, false, null}) {
      if (take(String.valueOf(word))) {
        return word;
      }
    }
    int from = at;
    while ("+-.0123456789eE".indexOf(text.charAt(at)) >= 0) {
      at++;
    }
    return Double.valueOf(text.substring(from, at));
  }

  private String string() {
    StringBuilder out = new StringBuilder();
    for (char c; (c = text.charAt(at++)) != '"'; ) {
      if (c != '\\') {
        out.append(c);
      } else if (text.charAt(at++) == 'u') {
        out.append((char) Integer.parseInt(text.substring(at, at += 4), 16));
      } else {
        out.append("\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(text.charAt(at - 1))));
      }
    }
    return out.toString();
  }

  private boolean take(String token) {
    while (text.charAt(at) <= ' ') {
      at++;
    }
    boolean there = text.startsWith(token, at);
    at += there ? token.length() : 0;
    return there;
  }

  private static void require(boolean ok) {
    if (!ok) {
      throw new IllegalArgumentException("not JSON");
    }
  }
}
