#include "storage/rocksdb/head_note.h"

#include <fmt/core.h>

#include "engine/base/check.h"
#include "engine/format/codec.h"
#include "engine/format/hash.h"
#include "storage/files.h"

namespace hotledger {
namespace {

constexpr size_t kSectorBytes = 512;

struct Slot {
  static Slot For(Seq seq, uint64_t ledger) { return {seq, Hash(BytesOf(seq), ledger)}; }

  Seq seq;
  uint64_t checksum;
};

}  // namespace

absl::Status HeadNote::Create(rocksdb::Env& env, const std::string& path, uint64_t ledger) {
  std::string bytes(2 * kSectorBytes, '\0');
  StoreFixed(bytes.data(), Slot::For(0, ledger));
  StoreFixed(bytes.data() + kSectorBytes, Slot::For(0, ledger));
  return FromRocks(rocksdb::WriteStringToFile(&env, bytes, path, /*should_sync=*/true),
                   "creating " + path);
}

absl::StatusOr<HeadNote> HeadNote::Open(rocksdb::Env& env, const std::string& path, uint64_t ledger,
                                        OpenFor use) {
  std::string bytes;
  RETURN_IF_ERROR(FromRocks(rocksdb::ReadFileToString(&env, path, &bytes), "reading " + path));
  HeadNote note;
  note.ledger_ = ledger;
  for (size_t slot = 0; slot < 2 && bytes.size() == 2 * kSectorBytes; ++slot) {
    const auto found = LoadFixed<Slot>(&bytes[slot * kSectorBytes]);
    if (found.checksum != Slot::For(found.seq, ledger).checksum || found.seq <= note.seq_) continue;
    note.seq_ = found.seq;
    note.next_slot_ = 1 - slot;
  }
  if (note.seq_ < 0)
    return absl::DataLossError(fmt::format("{} is damaged", WithReadablePaths(path)));
  if (use == OpenFor::kReading) return note;
  RETURN_IF_ERROR(FromRocks(env.NewRandomRWFile(path, &note.file_, {}), "opening " + path));
  return note;
}

absl::Status HeadNote::Write(Seq seq) {
  const Slot slot = Slot::For(seq, ledger_);
  RETURN_IF_ERROR(FromRocks(file_->Write(next_slot_ * kSectorBytes, BytesOf(slot)),
                            "noting the journal's end"));
  seq_ = seq;
  next_slot_ = 1 - next_slot_;
  return absl::OkStatus();
}

}  // namespace hotledger
