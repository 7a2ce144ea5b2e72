#include "storage/open_ledger.h"

#include <utility>

#include "engine/history/tiered_journal.h"
#include "engine/runtime/embedded_ledger.h"
#include "storage/clock_note.h"
#include "storage/folder.h"

namespace hotledger {

absl::Status RefuseForeignArchive(Store& store, bool may_lag) {
  const absl::Status status = store.history().CheckArchive(may_lag);
  // As bad input it gives exit status 2, after which systemd doesn't start the daemon again.
  return absl::IsFailedPrecondition(status) ? absl::InvalidArgumentError(status.message())
                                            : absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Pipeline>> OpenPipeline(const std::filesystem::path& folder,
                                                       int shards, const StoreOptions& options) {
  ASSIGN_OR_RETURN(const Tuning tuning, TuningFor(shards));
  StoreOptions standalone = options;
  standalone.on_lock = [&](const std::shared_ptr<const Folder>& locked) {
    if (Exists(locked->path() / kClusterFile)) {
      return absl::FailedPreconditionError(
          folder.string() +
          " belongs to a cluster, so alone it would fork the history; serve it with --etcd and "
          "--cluster, or see `hotledger dissolve --help`");
    }
    return options.on_lock ? options.on_lock(locked) : absl::OkStatus();
  };
  ASSIGN_OR_RETURN(std::unique_ptr<Store> store, OpenStore(folder, standalone));
  RETURN_IF_ERROR(RefuseForeignArchive(*store, /*may_lag=*/false));
  return Pipeline::Open(std::move(store), tuning, nullptr, ReadClockNote(folder));
}

absl::StatusOr<std::unique_ptr<Ledger>> OpenLedger(const std::filesystem::path& folder,
                                                   const Options& options) {
  ASSIGN_OR_RETURN(std::unique_ptr<Pipeline> pipeline,
                   OpenPipeline(folder, options.shards,
                                {.create = options.create,
                                 .test_clock = options.test_clock,
                                 .access = StoreAccess::kWriteIfPossible}));
  return Embed(std::move(pipeline));
}

}  // namespace hotledger
