import hotledger.Deduct;
import hotledger.Ledger;
import hotledger.Options;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;

/** One run of compare.py in Java. See there for its arguments and its output. */
final class JavaCaller {
  static final String TOKEN = System.getenv("HOTLEDGER_TOKEN");
  private static final LongAdder DONE = new LongAdder();
  private static volatile boolean stopping;

  private JavaCaller() {}

  interface Deducter {
    boolean deduct(String key) throws IOException;
  }

  public static void main(String[] arguments) throws Exception {
    measure(arguments[0].equals("package") ? shared(arguments[1]) : bare(arguments[1]), arguments);
  }

  static void measure(Deducter deducter, String[] arguments) throws InterruptedException {
    List<Thread> threads = new ArrayList<>();
    for (int caller = 0; caller < Integer.parseInt(arguments[2]); caller++) {
      String keys = arguments[5] + caller + "-";
      threads.add(new Thread(() -> call(deducter, keys)));
    }
    threads.forEach(Thread::start);
    Thread.sleep((long) (Double.parseDouble(arguments[3]) * 1000));
    long before = DONE.sum();
    long start = System.nanoTime();
    Thread.sleep((long) (Double.parseDouble(arguments[4]) * 1000));
    long rate = (DONE.sum() - before) * 1_000_000_000 / (System.nanoTime() - start);
    stopping = true;
    for (Thread thread : threads) {
      thread.join();
    }
    System.out.println(rate + " " + DONE.sum());
  }

  private static void call(Deducter deducter, String keys) {
    try {
      for (long number = 0; !stopping; number++) {
        if (!deducter.deduct(keys + number)) {
          throw new IOException("a deduct was refused");
        }
        DONE.increment();
      }
    } catch (IOException | RuntimeException e) {
      e.printStackTrace();
      System.exit(1);
    }
  }

  private static Deducter shared(String address) {
    Ledger ledger = Ledger.connect(address, new Options().token(TOKEN));
    return key -> ledger.run(new Deduct(key, "hot", 1)).ok();
  }

  /** No Redis client could do less than this socket does. */
  private static Deducter bare(String address) throws IOException {
    Socket socket = new Socket(address.split(":")[0], Integer.parseInt(address.split(":")[1]));
    socket.setTcpNoDelay(true);
    var lines = new BufferedReader(
        new InputStreamReader(socket.getInputStream(), StandardCharsets.US_ASCII));
    socket.getOutputStream().write(request("AUTH", TOKEN));
    lines.readLine();
    return key -> {
      socket.getOutputStream().write(request("DEDUCT", "hot", "1", key));
      boolean ok = false;
      for (int numbers = 0; numbers < 2; ) { // The balance and "replayed" come last.
        String line = lines.readLine();
        ok |= line.endsWith("ok");
        numbers += line.startsWith(":") || line.equals("$-1") ? 1 : 0;
      }
      return ok;
    };
  }

  private static byte[] request(String... words) {
    StringBuilder text = new StringBuilder("*").append(words.length).append("\r\n");
    for (String word : words) {
      text.append('$').append(word.length()).append("\r\n").append(word).append("\r\n");
    }
    return text.toString().getBytes(StandardCharsets.US_ASCII);
  }
}
