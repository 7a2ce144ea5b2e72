package hotledger;

import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** The settings of a connection. */
public final class Options {
  private final Map<String, Object> settings = new HashMap<>();

  public Options token(String token) {
    return with("token", token);
  }

  /** Uses TLS, and trusts the system's authorities. Java's own trust store plays no part. */
  public Options tls(boolean tls) {
    return with("tls", tls);
  }

  /** Uses TLS, and trusts only the authorities in this PEM file. */
  public Options tlsCaFile(Path file) {
    return with("tls_ca_file", file.toString());
  }

  /** Sets how long a call may take, reconnects and resends included. By default it is 10 s. */
  public Options timeout(Duration timeout) {
    return with("timeout_ms", TimeUnit.MILLISECONDS.convert(timeout));
  }

  /** Sends reads to a standby, whose answers may be old unless a read has a minSeq. */
  public Options standby(boolean standby) {
    return with("standby", standby);
  }

  JsonWriter json(String addresses) {
    Map<String, Object> all = new HashMap<>(settings);
    all.put("addresses", addresses);
    return new JsonWriter().value(all);
  }

  private Options with(String name, Object value) {
    settings.put(name, value);
    return this;
  }
}
