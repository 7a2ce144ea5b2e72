// A reply in binary is a record that holds its struct.

#ifndef ENGINE_FORMAT_REPLY_CODEC_H_
#define ENGINE_FORMAT_REPLY_CODEC_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "engine/format/codec.h"
#include "engine/format/schema.h"
#include "hotledger/reply.h"

namespace hotledger {

// What a status means, for people. Empty for kOk.
std::string_view StatusMessage(Status status);

// Turns a refusal into an error, for a caller that can't go on without the answer that it asked
// for. The error is kResourceExhausted if the command should be sent again after a pause.
absl::Status FailureOf(const Reply& reply);

void AppendReply(std::string& out, const Reply& reply, size_t count = 1);

// Appends `count` replies that hold only a status and a message: by default, the status's own.
void AppendRefusal(std::string& out, Status status, std::string_view message = {},
                   size_t count = 1);

// `leader` is empty if none is known.
Reply NotLeader(const std::string& leader);

// False if `bytes`, the inside of a record, are malformed.
bool DecodeReply(std::string_view bytes, Reply& reply);

struct ReplyOutcome {
  Status status;
  bool replayed;
};

// Reads only the start of the reply in `bytes`, the inside of a record.
inline ReplyOutcome PeekOutcome(std::string_view bytes) {
  static_assert(FieldIndex<Reply>("status") == 0, "no other field's bytes may come before it");
  Reader reader(bytes);
  const uint64_t mask = reader.Length();
  return {(mask & 1) != 0 ? reader.Next<Status>() : Status::kOk,
          (mask >> FieldIndex<Reply>("replayed") & 1) != 0};
}

}  // namespace hotledger

#endif  // ENGINE_FORMAT_REPLY_CODEC_H_
