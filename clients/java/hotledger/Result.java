package hotledger;

import java.util.List;

/** A hotledger_result. Its code holds the outcome in two bits, and the cause above them. */
record Result(int code, byte[] json) {
  static final int ANSWERED = 0;
  static final int NOT_RUN = 1;
  static final int UNKNOWN = 2;
  static final int PENDING = 3;

  Reply one() {
    Reply reply = Reply.read(new JsonReader(json));
    if (code != ANSWERED) {
      throw failure(List.of(reply));
    }
    return reply;
  }

  List<Reply> all() {
    JsonReader reader = new JsonReader(json);
    List<Reply> replies = reader.list(() -> Reply.read(reader));
    if (code != ANSWERED) {
      throw failure(replies);
    }
    return replies;
  }

  private LedgerException failure(List<Reply> replies) {
    return new LedgerException((code & 3) == UNKNOWN, replies.get(code >> 2), replies);
  }
}
