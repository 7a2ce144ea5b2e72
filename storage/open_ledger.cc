#include "storage/open_ledger.h"

#include <utility>

#include "engine/runtime/embedded_ledger.h"
#include "storage/files.h"

namespace hotledger {

absl::StatusOr<std::unique_ptr<Pipeline>> OpenPipeline(const std::filesystem::path& folder,
                                                       int shards, const StoreOptions& options) {
  ASSIGN_OR_RETURN(const Tuning tuning, TuningFor(shards));
  ASSIGN_OR_RETURN(std::unique_ptr<Store> store, OpenStore(folder, options));
  if (Exists(folder / kClusterFile)) {
    return absl::FailedPreconditionError(
        folder.string() +
        " belongs to a cluster, so alone it would fork the history; serve it with --etcd and "
        "--cluster, or see `hotledger dissolve --help`");
  }
  return Pipeline::Open(std::move(store), tuning);
}

absl::StatusOr<std::unique_ptr<Ledger>> OpenLedger(const std::filesystem::path& folder,
                                                   const Options& options) {
  ASSIGN_OR_RETURN(std::unique_ptr<Pipeline> pipeline,
                   OpenPipeline(folder, options.shards,
                                {.create = options.create, .test_clock = options.test_clock}));
  return Embed(std::move(pipeline));
}

}  // namespace hotledger
