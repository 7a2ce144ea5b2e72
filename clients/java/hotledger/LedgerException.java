package hotledger;

import java.util.List;

/** A call got no final answer. Its commands may be sent again, unchanged. */
public final class LedgerException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final Status status;
  private final long retryAfterMs;
  private final boolean outcomeUnknown;
  private final transient List<Reply> replies;

  LedgerException(boolean outcomeUnknown, Reply cause, List<Reply> replies) {
    super(cause.status() + ": " + cause.message());
    this.status = cause.status();
    this.retryAfterMs = cause.retryAfterMs();
    this.outcomeUnknown = outcomeUnknown;
    this.replies = replies;
  }

  LedgerException(Status status, String why) {
    super(status + ": " + why);
    this.status = status;
    this.retryAfterMs = 0;
    this.outcomeUnknown = status == Status.OUTCOME_UNKNOWN;
    this.replies = List.of();
  }

  static LedgerException abandoned(String why) {
    return new LedgerException(Status.OUTCOME_UNKNOWN, why + "; send the command again unchanged");
  }

  public Status status() {
    return status;
  }

  /** Returns how long to wait at least, after a rate limit or an overload. */
  public long retryAfterMs() {
    return retryAfterMs;
  }

  /** Returns whether the command may have taken effect. If not, this attempt did nothing. */
  public boolean outcomeUnknown() {
    return outcomeUnknown;
  }

  /** Returns the reply to each command, or nothing if the caller stopped waiting for them. */
  public List<Reply> replies() {
    return replies == null ? List.of() : replies;
  }
}
