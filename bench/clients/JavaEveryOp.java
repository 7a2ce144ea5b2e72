import hotledger.Accounts;
import hotledger.Balance;
import hotledger.Cancel;
import hotledger.Capture;
import hotledger.Command;
import hotledger.Configure;
import hotledger.Credit;
import hotledger.Deduct;
import hotledger.Hold;
import hotledger.Holds;
import hotledger.Ledger;
import hotledger.Leg;
import hotledger.Lookup;
import hotledger.Open;
import hotledger.Options;
import hotledger.Refund;
import hotledger.Release;
import hotledger.Reply;
import hotledger.Statement;
import hotledger.Status;
import hotledger.Totals;
import hotledger.Transfer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** The program of every_op.py for Java. See there for its arguments and its output. */
final class JavaEveryOp {
  private static final int BATCH = 512;

  private JavaEveryOp() {}

  public static void main(String[] arguments) throws IOException {
    Options options = new Options().token(System.getenv("HOTLEDGER_TOKEN"));
    try (Ledger ledger = Ledger.connect(arguments[0], options)) {
      for (String run : Files.readString(Path.of(arguments[1])).split("\n\n")) {
        List<String[]> lines = run.lines().map(line -> line.split(" ")).toList();
        long start = System.nanoTime();
        for (int first = 0; first < lines.size(); first += BATCH) {
          send(ledger, lines.subList(first, Math.min(first + BATCH, lines.size())));
        }
        long rate = lines.size() * 1_000_000_000L / (System.nanoTime() - start);
        System.out.println(lines.get(0)[0] + " " + rate);
      }
    }
  }

  private static void send(Ledger ledger, List<String[]> lines) {
    List<Command> batch =
        lines.stream().map(words -> command(words[0], words[1], words[2], words[3])).toList();
    for (Reply reply : ledger.runAll(batch)) {
      if (!reply.ok() && reply.status() != Status.CANCELLED) {
        throw new IllegalStateException(reply.toString());
      }
    }
  }

  private static Command command(String op, String key, String account, String earlier) {
    return switch (op) {
      case "open" -> new Open(key);
      case "credit" -> new Credit(key, account, 1);
      case "deduct" -> new Deduct(key, account, 1);
      case "transfer" -> new Transfer(key, fee(account));
      case "hold" -> new Hold(key, fee(account), 86_400_000);
      case "capture" -> new Capture(key, earlier);
      case "release" -> new Release(key, earlier);
      case "refund" -> new Refund(key, earlier);
      case "cancel" -> new Cancel(key);
      case "configure" -> new Configure(key, account).overdraft(1);
      case "balance" -> new Balance(account);
      case "lookup" -> new Lookup(earlier);
      case "statement" -> new Statement(account).limit(20);
      case "holds" -> new Holds(account).limit(20);
      case "accounts" -> new Accounts().after(account).limit(20);
      case "totals" -> new Totals();
      default -> throw new IllegalArgumentException(op);
    };
  }

  private static List<Leg> fee(String account) {
    return List.of(new Leg(account, "bench:fees", 2));
  }
}
