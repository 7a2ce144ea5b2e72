package hotledger;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;

/** The calls of one ledger that don't block. It has a thread, which waits for their results. */
final class Futures {
  // Futures complete here, so that a caller's slow stage holds up no other reply. This kind of pool
  // adds a thread while a stage joins another future.
  private static final Executor COMPLETERS =
      new ForkJoinPool(Runtime.getRuntime().availableProcessors(),
          ForkJoinPool.defaultForkJoinWorkerThreadFactory, null, true);

  private final long ledger;
  private final AtomicLong ids = new AtomicLong();
  private final Map<Long, Call<?>> waiting = new ConcurrentHashMap<>();
  private final CompletableFuture<Void> stopped = new CompletableFuture<>();

  private record Call<T>(CompletableFuture<T> future, Function<Result, T> read) {
    void complete(Result result) {
      try {
        if (result.json() == null) {
          throw LedgerException.abandoned("there was no memory for the reply");
        }
        future.complete(read.apply(result));
      } catch (RuntimeException | Error e) {
        future.completeExceptionally(e);
      }
    }
  }

  Futures(long ledger) {
    this.ledger = ledger;
    Thread thread = new Thread(this::deliver, "hotledger-replies");
    thread.setDaemon(true);
    thread.start();
  }

  /** Sends a request. The timeout may be null. */
  <T> CompletableFuture<T> submit(JsonWriter request, Duration timeout, Function<Result, T> read) {
    CompletableFuture<T> future = new CompletableFuture<>();
    long id = ids.incrementAndGet();
    waiting.put(id, new Call<>(future, read));
    if (!Native.submit(ledger, id, request.bytes(), request.size())) {
      waiting.remove(id);
      future.completeExceptionally(new LedgerException(Status.UNREACHABLE, "the ledger is closed"));
    } else if (timeout != null) {
      // orTimeout would fail it with an exception that doesn't say that the outcome is unknown.
      future.handle((reply, failure) -> false)
          .completeOnTimeout(true, TimeUnit.NANOSECONDS.convert(timeout), TimeUnit.NANOSECONDS)
          .thenAccept(late -> {
            if (late) {
              COMPLETERS.execute(() -> future.completeExceptionally(Ledger.timedOut(timeout)));
            }
          });
    }
    return future;
  }

  /** Closes the ledger, and waits until this no longer uses it. */
  void close() {
    Native.close(ledger);
    stopped.join();
  }

  private void deliver() {
    Native.deliver(ledger, this);
    stopped.complete(null);
  }

  // jni.cc calls this.
  private void receive(long id, int code, byte[] json) {
    Call<?> call = waiting.remove(id);
    COMPLETERS.execute(() -> call.complete(new Result(code, json)));
  }
}
