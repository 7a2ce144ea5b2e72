#include "engine/journal/entry.h"

#include "engine/format/tags.h"
#include "engine/format/uuid.h"

namespace hotledger {
namespace {

// Every byte of the journal is checksummed, copied and written twice, so a key that is a UUID is
// packed. The command's bytes are `start`, then `uuid` unpacked to a text if there is one, then
// `rest`.
struct StoredCommand {
  std::string_view start;
  std::string_view uuid{};
  std::string_view rest{};
};
BOOST_DESCRIBE_STRUCT(StoredCommand, (), (start, uuid, rest))

constexpr size_t kKeyOffset = 2;  // In most commands: after the code and the mask.
constexpr size_t kAfterUuid = kKeyOffset + 1 + PackedUuid::kTextBytes;

}  // namespace

std::string TagsOf(const Entry& entry) {
  const std::string_view own = LabelsOf(entry.command).tags;
  return own.empty() ? entry.inherited_tags : MergeTags(entry.inherited_tags, own);
}

std::vector<Piece> PiecesOf(const Entry& entry) {
  std::vector<Piece> pieces;
  pieces.reserve(entry.draws.size());
  for (const auto& [leg, change, amount] : entry.draws) {
    pieces.push_back(
        {leg, change != 0 ? entry.grants.at(static_cast<size_t>(change - 1)).rank : GrantRank{},
         amount});
  }
  return pieces;
}

[[gnu::flatten]] void AppendEntry(std::string& out, const Entry& entry) {
  const std::string_view command = entry.command;
  StoredCommand stored{command};
  PackedUuid uuid;
  if (command.size() >= kAfterUuid && command[kKeyOffset] == PackedUuid::kTextBytes &&
      uuid.Pack(command.substr(kKeyOffset + 1, PackedUuid::kTextBytes))) {
    stored = {command.substr(0, kKeyOffset), BytesOf(uuid), command.substr(kAfterUuid)};
  }
  AppendRecord(out, stored, entry);
}

[[gnu::flatten]] bool EncodedEntry::Decode(Entry& entry) const {
  Reader reader(record);
  const auto stored = reader.Next<StoredCommand>();
  reader.Get(entry);
  entry.seq = seq;
  entry.time = time;
  entry.author = author;
  entry.command = stored.start;
  if (!stored.uuid.empty()) {
    if (stored.start.size() != kKeyOffset || stored.uuid.size() != sizeof(PackedUuid)) return false;
    entry.unpacked.resize(kAfterUuid + stored.rest.size());
    char* const command = entry.unpacked.data();
    stored.start.copy(command, kKeyOffset);
    command[kKeyOffset] = PackedUuid::kTextBytes;
    LoadFixed<PackedUuid>(stored.uuid.data()).Unpack(command + kKeyOffset + 1);
    stored.rest.copy(command + kAfterUuid, stored.rest.size());
    entry.command = {command, entry.unpacked.size()};
  }
  return reader.finished() && !entry.command.empty() && IsCommand(entry.op());
}

}  // namespace hotledger
