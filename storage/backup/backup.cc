#include "storage/backup/backup.h"

#include <fmt/core.h>

#include <chrono>
#include <thread>

#include "storage/backup/backup_files.h"
#include "storage/rocksdb/rocks_store.h"

namespace hotledger {
namespace {

absl::StatusOr<std::shared_ptr<const JournalPiece>> Fetch(Ledger& ledger, Seq from_seq) {
  const Reply reply = ledger.Run(Blocks{from_seq});
  if (reply.piece == nullptr) return absl::UnavailableError(reply.message);
  if (!IsKnownFormat(reply.piece->format)) {
    return absl::FailedPreconditionError(fmt::format(
        "the ledger has format {}, but this hotledger backs up formats 1 to {}; upgrade it",
        reply.piece->format, kFormatVersion));
  }
  return reply.piece;
}

// Checks that the ledger continues the backup's history. `piece` starts at the backup's last block.
absl::Status CheckContinues(const BackupFiles& files, const JournalPiece& piece) {
  const BackupLabel& label = files.label();
  if (files.is_new()) return absl::OkStatus();
  if (label.ledger != static_cast<uint64_t>(piece.ledger)) {
    return absl::InvalidArgumentError("that folder holds the backup of another ledger");
  }
  const std::string_view block = Reader(piece.blocks).Record();
  if (label.entries == 0 ||
      (block.size() > sizeof(BlockHeader) && HeaderOf(block).checksum == label.chain)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      "that folder holds entries that this ledger lacks, as it would after a restore of an older "
      "backup; keep it, and back up to a new folder");
}

absl::Status CopyBlocks(const BackupFiles& files, Store& store, const Audit::Progress& progress) {
  constexpr size_t kBlocksAtOnce = 1024;
  const auto entries = static_cast<Seq>(files.label().entries);
  Chain chain(files.label().ledger);
  RETURN_IF_ERROR(files.Read([&](std::string_view bytes) {
    std::vector<StoredBlock> blocks;
    for (Reader records(bytes); !records.empty();) {
      const std::string_view block = records.Record();
      RETURN_IF_ERROR(chain.Add(block));
      blocks.push_back({HeaderOf(block).first_seq, chain.last_seq(), block});
      if (blocks.size() == kBlocksAtOnce || records.empty()) {
        RETURN_IF_ERROR(store.AppendBlocks(std::exchange(blocks, {})));
        progress(chain.last_seq(), 2 * entries);
      }
    }
    return absl::OkStatus();
  }));
  if (chain.last_seq() == entries && chain.checksum() == files.label().chain)
    return absl::OkStatus();
  return JournalDamage(chain.last_seq() + 1, "the backup does not end where its label says");
}

}  // namespace

absl::StatusOr<BackupReport> Backup(Ledger& ledger, const std::filesystem::path& folder,
                                    const Audit::Progress& progress) {
  ASSIGN_OR_RETURN(BackupFiles files, BackupFiles::Open(folder, /*create=*/true));
  const auto had = static_cast<Seq>(files.label().entries);
  ASSIGN_OR_RETURN(const auto start, Fetch(ledger, std::max<Seq>(had, 1)));
  RETURN_IF_ERROR(CheckContinues(files, *start));

  Identity source{.ledger = static_cast<uint64_t>(start->ledger),
                  .test_clock = start->test_clock,
                  .format = static_cast<int>(start->format)};
  Chain chain(source.ledger, had + 1, files.label().chain);
  for (Seq head = start->last_seq; chain.last_seq() < start->last_seq;) {
    const auto began = std::chrono::steady_clock::now();
    ASSIGN_OR_RETURN(const auto piece, Fetch(ledger, chain.last_seq() + 1));
    // An upgraded node may have taken the lead meanwhile.
    source.format = std::max(source.format, static_cast<int>(piece->format));
    Reader records(piece->blocks);
    do {
      RETURN_IF_ERROR(chain.Add(records.Record()));
    } while (!records.empty());
    RETURN_IF_ERROR(files.Append(piece->blocks));
    progress(std::min(chain.last_seq(), start->last_seq) - had, start->last_seq - had);
    // While the ledger is taking writes, pause for half of the time, so as to slow them less.
    if (piece->last_seq != std::exchange(head, piece->last_seq)) {
      std::this_thread::sleep_for(std::chrono::steady_clock::now() - began);
    }
  }
  RETURN_IF_ERROR(files.Commit(source, static_cast<uint64_t>(chain.last_seq()), chain.checksum()));
  return BackupReport{chain.last_seq(), chain.last_seq() - had};
}

absl::StatusOr<AuditReport> Restore(const std::filesystem::path& backup,
                                    const std::filesystem::path& folder,
                                    const Audit::Progress& progress,
                                    std::optional<Time> test_clock) {
  ASSIGN_OR_RETURN(const BackupFiles files, BackupFiles::Open(backup, /*create=*/false));
  const Identity original{.ledger = files.label().ledger, .test_clock = files.label().test_clock};
  RETURN_IF_ERROR(CheckTestClock(test_clock, original.test_clock, backup.string()));
  AuditReport report;
  RETURN_IF_ERROR(RestoreStore(folder, original, [&](Store& store) {
    RETURN_IF_ERROR(CopyBlocks(files, store, progress));
    ASSIGN_OR_RETURN(report, Audit::Run(store, {}, /*settle=*/true, [&](Seq done, Seq total) {
                       progress(total + done, 2 * total);
                     }));
    return absl::OkStatus();
  }));
  return report;
}

}  // namespace hotledger
