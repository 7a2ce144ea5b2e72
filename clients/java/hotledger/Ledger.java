package hotledger;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/**
 * A connection to a daemon or a cluster. Share one among all threads, so that their calls share
 * frames and disk syncs.
 *
 * <pre>{@code
 * try (Ledger ledger = Ledger.connect("127.0.0.1:7411", new Options().token(token))) {
 *   if (ledger.run(new Deduct("order-17", "alice", 80)).ok()) ship();
 * }
 * }</pre>
 *
 * <p>A refusal is a reply. A {@link LedgerException} means that there is no final answer. After a
 * timeout, an interrupt or the cancelling of a future, the command may still take effect.
 */
public final class Ledger implements AutoCloseable {
  /** The world beyond the ledger, as a party to a leg. */
  public static final String OUTSIDE = "@outside";

  /** The value "none" of a limit, such as maxDebit. */
  public static final long NO_LIMIT = Long.MAX_VALUE;

  // A thread that waits in C looks for an interrupt this often.
  private static final int SLICE_MS = 100;
  private static final Cleaner CLEANER = Cleaner.create();

  private final long ledger;
  private final Futures futures;

  private Ledger(long ledger) {
    Futures started = new Futures(ledger);
    this.ledger = ledger;
    this.futures = started;
    // Only now can no thread be using it.
    CLEANER.register(this, () -> {
      started.close();
      Native.free(ledger);
    });
  }

  /** Connects to HOST:PORT, or to any of several nodes, with commas between them. */
  public static Ledger connect(String addresses, Options options) {
    JsonWriter json = options.json(addresses);
    long ledger = Native.connect(json.bytes(), json.size());
    byte[] why = Native.error(ledger);
    if (why == null) {
      return new Ledger(ledger);
    }
    Native.free(ledger);
    throw new LedgerException(false, Reply.read(new JsonReader(why)), List.of());
  }

  /** Runs one command. */
  public Reply run(Command command) {
    return run(command, null);
  }

  /** Runs one command, and waits no longer than the timeout. */
  public Reply run(Command command, Duration timeout) {
    return exchange(command, timeout, Result::one);
  }

  /** Runs commands in order, in one round trip. Each succeeds or is refused by itself. */
  public List<Reply> runAll(List<? extends Command> commands) {
    return runAll(commands, null);
  }

  /** Runs commands in order, and waits no longer than the timeout. */
  public List<Reply> runAll(List<? extends Command> commands, Duration timeout) {
    return exchange(commands, timeout, Result::all);
  }

  /** Sends one command. Calls that overlap may run in any order. */
  public CompletableFuture<Reply> runAsync(Command command) {
    return runAsync(command, null);
  }

  /** Sends one command, whose future fails after the timeout. */
  public CompletableFuture<Reply> runAsync(Command command, Duration timeout) {
    return submit(command, timeout, Result::one);
  }

  /** Sends commands that run in order. */
  public CompletableFuture<List<Reply>> runAllAsync(List<? extends Command> commands) {
    return runAllAsync(commands, null);
  }

  /** Sends commands that run in order, whose future fails after the timeout. */
  public CompletableFuture<List<Reply>> runAllAsync(
      List<? extends Command> commands, Duration timeout) {
    return submit(commands, timeout, Result::all);
  }

  /** Waits for the calls that have been sent, and disconnects. */
  @Override
  public void close() {
    try {
      futures.close();
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  static LedgerException timedOut(Duration timeout) {
    return LedgerException.abandoned("there was no reply within " + timeout.toMillis() + " ms");
  }

  private <T> CompletableFuture<T> submit(
      Object request, Duration timeout, Function<Result, T> read) {
    try {
      return futures.submit(new JsonWriter().value(Objects.requireNonNull(request)), timeout, read);
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  private <T> T exchange(Object request, Duration timeout, Function<Result, T> read) {
    if (Thread.currentThread().isInterrupted()) {
      throw new LedgerException(Status.UNREACHABLE, "the thread was interrupted");
    }
    // A virtual thread that waited in C would keep its carrier from all the others.
    if (Thread.currentThread().getClass().getName().equals("java.lang.VirtualThread")) {
      return read.apply(await(submit(request, timeout, Function.identity())));
    }
    JsonWriter json = new JsonWriter().value(Objects.requireNonNull(request));
    long start = timeout == null ? 0 : System.nanoTime();
    long call = Native.run(ledger, json.bytes(), json.size(), sliceMs(start, timeout));
    try {
      int code = Native.await(call, 0);
      while (code == Result.PENDING) {
        if (Thread.currentThread().isInterrupted()) {
          throw LedgerException.abandoned("the thread was interrupted");
        }
        if (sliceMs(start, timeout) == 0) {
          throw timedOut(timeout);
        }
        code = Native.await(call, sliceMs(start, timeout));
      }
      return read.apply(new Result(code, Native.reply(call)));
    } finally {
      Native.end(call);
      Reference.reachabilityFence(this);
    }
  }

  private static Result await(CompletableFuture<Result> future) {
    try {
      return future.get();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw LedgerException.abandoned("the thread was interrupted");
    } catch (ExecutionException e) {
      throw e.getCause() instanceof LedgerException failure
          ? failure
          : LedgerException.abandoned(e.getCause().toString());
    }
  }

  private static int sliceMs(long start, Duration timeout) {
    if (timeout == null) {
      return SLICE_MS;
    }
    Duration left = timeout.minusNanos(System.nanoTime() - start);
    return (int) Math.max(0, Math.min(SLICE_MS, TimeUnit.MILLISECONDS.convert(left)));
  }
}
