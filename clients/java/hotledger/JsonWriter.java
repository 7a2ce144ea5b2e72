package hotledger;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/** Builds a request in JSON. Every value is followed by a comma, and the last one is taken back. */
final class JsonWriter {
  private byte[] bytes = new byte[192];
  private int size;

  byte[] bytes() {
    return bytes;
  }

  int size() {
    return size - 1;
  }

  @Override
  public String toString() {
    return new String(bytes, 0, size(), StandardCharsets.US_ASCII);
  }

  /** Leaves out a field that is null or false. */
  void field(String name, Object value) {
    if (value != null && !Boolean.FALSE.equals(value)) {
      member(name, value);
    }
  }

  void limit(String name, Long value) {
    field(name, value != null && value == Ledger.NO_LIMIT ? "none" : value);
  }

  JsonWriter value(Object value) {
    if (value instanceof String text) {
      text(text);
    } else if (value == null || value instanceof Long || value instanceof Boolean) {
      raw(String.valueOf(value));
    } else if (value instanceof Input input) {
      put('{');
      input.writeFields(this);
      end('}');
    } else if (value instanceof List<?> list) {
      put('[');
      list.forEach(this::value);
      end(']');
    } else if (value instanceof Map<?, ?> map) {
      put('{');
      map.forEach((name, item) -> member((String) name, item));
      end('}');
    } else {
      text(value.toString()); // An Instant or an enum.
    }
    put(',');
    return this;
  }

  private void member(String name, Object value) {
    text(name);
    put(':');
    value(value);
  }

  private void end(char bracket) {
    if (bytes[size - 1] == ',') {
      size--;
    }
    put(bracket);
  }

  // Half of a surrogate pair is left for the ledger to refuse. Java's encoders would replace it,
  // which would make two different keys the same.
  private void text(String text) {
    put('"');
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (c < ' ' || c > '~' || c == '"' || c == '\\') {
        raw("\\u" + HexFormat.of().toHexDigits(c));
      } else {
        put(c);
      }
    }
    put('"');
  }

  private void raw(String ascii) {
    for (int i = 0; i < ascii.length(); i++) {
      put(ascii.charAt(i));
    }
  }

  private void put(char c) {
    if (size == bytes.length) {
      bytes = Arrays.copyOf(bytes, Math.multiplyExact(size, 2));
    }
    bytes[size++] = (byte) c;
  }
}
