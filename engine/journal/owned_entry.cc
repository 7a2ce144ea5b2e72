#include "engine/journal/owned_entry.h"

namespace hotledger {
namespace {

struct LoneEntry {
  Time time{};
  Author author{};
  std::string_view record{};
};
BOOST_DESCRIBE_STRUCT(LoneEntry, (), (time, author, record))

}  // namespace

std::string EncodeAlone(const EncodedEntry& entry) {
  return Encode(LoneEntry{entry.time, entry.author, entry.record});
}

absl::StatusOr<EncodedEntry> DecodeAlone(Seq seq, std::string_view bytes) {
  LoneEntry lone;
  if (!Decode(bytes, lone)) return JournalDamage(seq, "a copy of the entry is malformed");
  return EncodedEntry{seq, lone.time, lone.author, lone.record};
}

absl::Status OwnedEntry::Read(JournalCursor& cursor, Seq seq) {
  ASSIGN_OR_RETURN(const EncodedEntry encoded, cursor.EncodedAt(seq));
  return Assign(encoded);
}

absl::Status OwnedEntry::Decode(Seq seq, std::string_view bytes) {
  ASSIGN_OR_RETURN(const EncodedEntry encoded, DecodeAlone(seq, bytes));
  return Assign(encoded);
}

absl::Status OwnedEntry::Assign(EncodedEntry encoded) {
  const std::string_view token = encoded.author.token;
  bytes_.assign(encoded.record.begin(), encoded.record.end());
  bytes_.insert(bytes_.end(), token.begin(), token.end());
  encoded.record = {bytes_.data(), encoded.record.size()};
  encoded.author.token = {bytes_.data() + encoded.record.size(), token.size()};
  absl::Status status = ReadEntry(encoded, entry_);
  present_ = status.ok();
  return status;
}

}  // namespace hotledger
