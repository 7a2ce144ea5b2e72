#include "storage/backup/node_objects.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/check.h"
#include "engine/format/codec.h"
#include "engine/history/tiered_journal.h"

namespace hotledger {

absl::StatusOr<std::shared_ptr<const JournalPiece>> FetchPiece(Ledger& ledger,
                                                               const Command& read) {
  const Reply reply = ledger.Run(read);
  if (const auto* blocks = std::get_if<Blocks>(&read); reply.status == Status::kHistoryGone) {
    return HistoryGone(blocks != nullptr ? blocks->from_seq : 0);
  }
  if (reply.status == Status::kNotFound) return absl::NotFoundError(reply.message);
  if (reply.piece == nullptr) return absl::UnavailableError(reply.message);
  if (reply.piece->format > kFormatVersion) {
    return absl::FailedPreconditionError(fmt::format(
        "the ledger has format {}, but this hotledger reads formats 1 to {}; upgrade it",
        reply.piece->format, kFormatVersion));
  }
  return reply.piece;
}

absl::StatusOr<NodeSnapshots> NodeObjects::FetchList() {
  NodeSnapshots list;
  if (format_ == 1) return list;
  ASSIGN_OR_RETURN(const auto piece, FetchPiece(ledger_, HistoryFile{}));
  if (!Decode(piece->blocks, list)) {
    return absl::InternalError("the ledger's list of snapshots is malformed");
  }
  return list;
}

absl::StatusOr<Seq> NodeObjects::BaseSeq() {
  ASSIGN_OR_RETURN(const NodeSnapshots list, FetchList());
  return list.base_seq;
}

absl::StatusOr<std::string> NodeObjects::Get(std::string_view name, int64_t offset,
                                             int64_t length) {
  std::string bytes;
  while (std::ssize(bytes) < length) {
    ASSIGN_OR_RETURN(const auto piece,
                     FetchPiece(ledger_, HistoryFile{name, offset + std::ssize(bytes)}));
    if (piece->blocks.empty()) break;
    bytes.append(piece->blocks, 0, static_cast<size_t>(length - std::ssize(bytes)));
  }
  return bytes;
}

absl::StatusOr<std::vector<ObjectInfo>> NodeObjects::List(std::string_view folder,
                                                          std::string_view after, size_t limit) {
  ASSIGN_OR_RETURN(NodeSnapshots list, FetchList());
  std::erase_if(list.snapshots, [&](const ObjectInfo& one) {
    return !one.name.starts_with(folder) || one.name <= after || !TableName::Parse(one.name);
  });
  list.snapshots.resize(std::min(limit, list.snapshots.size()));
  return std::move(list.snapshots);
}

absl::Status NodeObjects::Put(std::string_view name, std::string_view /*bytes*/) {
  return Delete(name);
}

absl::Status NodeObjects::Delete(std::string_view /*name*/) {
  return absl::FailedPreconditionError("only a node changes its own history");
}

}  // namespace hotledger
