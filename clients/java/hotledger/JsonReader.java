package hotledger;

import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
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
  private record Word(byte[] bytes, String text) {}

  // The words that were read lately, by their hashes. Threads may race, as a Word never changes.
  private static final Word[] WORDS = new Word[1024];

  private final byte[] json;
  private int at;

  JsonReader(byte[] json) {
    this.json = json;
  }

  /**
   * Goes to the next item of an object or array, if there is one. The first call enters it, and the
   * last one leaves it.
   */
  boolean hasNext() {
    byte c = json[at++];
    if (c == 'n') { // A null has no items.
      at += "ull".length();
      return false;
    }
    if ((c == '{' || c == '[') && isEnd(json[at])) {
      at++;
      return false;
    }
    return !isEnd(c);
  }

  /** Reads a word of the schema, which has no escapes. A known one costs no new String. */
  String word() {
    int start = at + 1;
    int end = start;
    int hash = 0;
    for (; json[end] != '"'; end++) {
      hash = 31 * hash + json[end];
    }
    at = end + 1;
    Word word = WORDS[hash & (WORDS.length - 1)];
    if (word == null || !Arrays.equals(json, start, end, word.bytes, 0, word.bytes.length)) {
      word = new Word(Arrays.copyOfRange(json, start, end), decode(start, end).intern());
      WORDS[hash & (WORDS.length - 1)] = word;
    }
    return word.text;
  }

  /** Reads the name of a field. */
  String name() {
    String name = word();
    at++;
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
    for (byte c = json[at]; c != '"'; c = json[at]) {
      if (c != '\\') {
        at++;
        continue;
      }
      unescaped = unescaped == null ? new StringBuilder() : unescaped;
      unescaped.append(decode(start, at)).append(escape());
      start = at;
    }
    String rest = decode(start, at++);
    return unescaped == null ? rest : unescaped.append(rest).toString();
  }

  long number() {
    if (json[at] == '"') {
      word(); // It is "none".
      return Ledger.NO_LIMIT;
    }
    if (json[at] == '-') {
      at++;
      return -digits();
    }
    return digits();
  }

  long limit() {
    return number();
  }

  boolean flag() {
    boolean flag = json[at] == 't';
    skip();
    return flag;
  }

  BigInteger wide() {
    return new BigInteger(text());
  }

  /** Reads a time such as 2027-01-02T08:00:00.000123Z. Instant.parse takes ten times as long. */
  Instant time() {
    at++;
    long year = number();
    long day = LocalDate.of((int) year, nextPart(), nextPart()).toEpochDay();
    long second = ((24 * day + nextPart()) * 60 + nextPart()) * 60 + nextPart();
    Instant time = Instant.ofEpochSecond(second, 1000L * nextPart());
    at += "Z\"".length();
    return time;
  }

  Cursor cursor() {
    return json[at] == '"' ? new Cursor(0, text()) : new Cursor(number(), "");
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
    byte c = json[at];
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
      while (json[at] != ',' && !isEnd(json[at])) {
        at++;
      }
    }
  }

  private int nextPart() {
    at++;
    return (int) digits();
  }

  private long digits() {
    long number = 0;
    for (; json[at] >= '0' && json[at] <= '9'; at++) {
      number = 10 * number + json[at] - '0';
    }
    return number;
  }

  private String decode(int start, int end) {
    return new String(json, start, end - start, StandardCharsets.UTF_8);
  }

  private char escape() {
    char c = (char) json[at + 1];
    at += c == 'u' ? 6 : 2;
    if (c == 'u') {
      return (char) Integer.parseInt(decode(at - 4, at), 16);
    }
    int letter = "bfnrt".indexOf(c);
    return letter < 0 ? c : "\b\f\n\r\t".charAt(letter);
  }

  private static boolean isEnd(byte c) {
    return c == '}' || c == ']';
  }
}
