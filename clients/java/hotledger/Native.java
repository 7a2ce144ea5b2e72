package hotledger;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

/** The C API, as jni.cc offers it. A long is a pointer. */
final class Native {
  static {
    try {
      load();
    } catch (IOException e) {
      throw new UnsatisfiedLinkError("can't unpack hotledger's native library: " + e);
    }
  }

  private Native() {}

  static native long connect(byte[] options, int size);

  static native byte[] error(long ledger);

  static native void close(long ledger);

  static native void free(long ledger);

  static native long run(long ledger, byte[] request, int size, int waitMs);

  /** Returns the code of a Result. */
  static native int await(long call, int waitMs);

  static native byte[] reply(long call);

  static native void end(long call);

  static native boolean submit(long ledger, long id, byte[] request, int size);

  /** Passes results to the receiver until the ledger is closed. */
  static native void deliver(long ledger, Futures receiver);

  /** Loads the libraries that the jar carries, through a folder that only this user can write. */
  private static void load() throws IOException {
    String system = System.getProperty("os.name").toLowerCase(Locale.ROOT);
    String platform = system + "-" + System.getProperty("os.arch");
    List<String> names;
    try (InputStream index = Native.class.getResourceAsStream(platform + "/index")) {
      if (index == null) {
        throw new UnsatisfiedLinkError("this jar of hotledger was not built for " + platform
            + "; use a Redis client or HTTP there");
      }
      names = new String(index.readAllBytes(), StandardCharsets.UTF_8).lines().toList();
    }
    Path folder = Files.createTempDirectory("hotledger").toAbsolutePath();
    try {
      for (String name : names) {
        try (InputStream library = Native.class.getResourceAsStream(platform + "/" + name)) {
          Files.copy(library, folder.resolve(name));
        }
      }
      System.load(folder.resolve("libhotledger.so").toString());
    } finally {
      for (String name : names) {
        Files.deleteIfExists(folder.resolve(name));
      }
      Files.delete(folder);
    }
  }
}
