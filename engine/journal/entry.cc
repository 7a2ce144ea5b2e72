#include "engine/journal/entry.h"

namespace hotledger {

[[gnu::flatten]] void AppendEntry(std::string& out, const Entry& entry) {
  AppendRecord(out, entry);
}

[[gnu::flatten]] bool DecodeEntry(std::string_view bytes, Seq seq, Time time, Entry& entry) {
  entry.seq = seq;
  entry.time = time;
  return Decode(bytes, entry) && !entry.command.empty() &&
         static_cast<size_t>(entry.op()) < kOpCount;
}

}  // namespace hotledger
