package hotledger;

import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/**
 * Takes a reply apart. Its JSON comes from the C library, so it is well formed and has no spaces.
 * Between values, the reader stands at the comma or closing bracket that follows the last one.
 */
final class JsonReader {
  // The names that were read lately, by their hashes. Threads may race, as a String is immutable.
  private static final String[] NAMES = new String[1024];

  private final String json;
  private int at;

  JsonReader(byte[] json) {
    this.json = new String(json, StandardCharsets.UTF_8);
  }

  /**
   * Goes to the next item of an object or array, if there is one. The first call enters it, and the
   * last one leaves it.
   */
  boolean hasNext() {
    char c = json.charAt(at++);
    if (c == 'n') { // A null has no items.
      at += "ull".length();
      return false;
    }
    if ((c == '{' || c == '[') && isEnd(json.charAt(at))) {
      at++;
      return false;
    }
    return !isEnd(c);
  }

  /** Reads the name of a field, which has no escapes. A known one costs no new String. */
  String name() {
    int start = ++at;
    int hash = 0;
    for (char c = json.charAt(at); c != '"'; c = json.charAt(++at)) {
      hash = 31 * hash + c;
    }
    String name = NAMES[hash & (NAMES.length - 1)];
    if (name == null || name.length() != at - start || !json.startsWith(name, start)) {
      name = json.substring(start, at).intern();
      NAMES[hash & (NAMES.length - 1)] = name;
    }
    at += "\":".length();
    return name;
  }

  private String tagName() {
    String name = text();
    at++;
    return name;
  }

  String text() {
    int start = ++at;
    StringBuilder unescaped = null;
    for (char c = json.charAt(at); c != '"'; c = json.charAt(at)) {
      if (c != '\\') {
        at++;
        continue;
      }
      unescaped = unescaped == null ? new StringBuilder() : unescaped;
      unescaped.append(json, start, at).append(escape());
      start = at;
    }
    String rest = json.substring(start, at++);
    return unescaped == null ? rest : unescaped.append(rest).toString();
  }

  long number() {
    if (json.charAt(at) == '"') {
      text(); // It is "none".
      return Ledger.NO_LIMIT;
    }
    int start = at;
    skip();
    return Long.parseLong(json, start, at, 10);
  }

  long limit() {
    return number();
  }

  boolean flag() {
    boolean flag = json.charAt(at) == 't';
    skip();
    return flag;
  }

  BigInteger wide() {
    return new BigInteger(text());
  }

  /** Reads a time such as 2027-01-02T08:00:00.000123Z. Instant.parse takes ten times as long. */
  Instant time() {
    String text = text();
    int month = text.length() - "01-02T08:00:00.000123Z".length();
    return LocalDateTime.of(
            Integer.parseInt(text, 0, month - 1, 10),
            Integer.parseInt(text, month, month + 2, 10),
            Integer.parseInt(text, month + 3, month + 5, 10),
            Integer.parseInt(text, month + 6, month + 8, 10),
            Integer.parseInt(text, month + 9, month + 11, 10),
            Integer.parseInt(text, month + 12, month + 14, 10),
            Integer.parseInt(text, month + 15, month + 21, 10) * 1000)
        .toInstant(ZoneOffset.UTC);
  }

  Cursor cursor() {
    return json.charAt(at) == '"' ? new Cursor(0, text()) : new Cursor(number(), "");
  }

  Map<String, String> tags() {
    Map<String, String> tags = new LinkedHashMap<>();
    while (hasNext()) {
      tags.put(tagName(), text());
    }
    return Collections.unmodifiableMap(tags);
  }

  <T> List<T> list(Supplier<T> item) {
    List<T> items = new ArrayList<>(2);
    while (hasNext()) {
      items.add(item.get());
    }
    return Collections.unmodifiableList(items);
  }

  void skip() {
    char c = json.charAt(at);
    if (c == '"') {
      text();
    } else if (c == '{' || c == '[') {
      while (hasNext()) {
        if (c == '{') {
          tagName();
        }
        skip();
      }
    } else {
      while (json.charAt(at) != ',' && !isEnd(json.charAt(at))) {
        at++;
      }
    }
  }

  private char escape() {
    char c = json.charAt(at + 1);
    at += c == 'u' ? 6 : 2;
    if (c == 'u') {
      return (char) Integer.parseInt(json, at - 4, at, 16);
    }
    int letter = "bfnrt".indexOf(c);
    return letter < 0 ? c : "\b\f\n\r\t".charAt(letter);
  }

  private static boolean isEnd(char c) {
    return c == '}' || c == ']';
  }
}
