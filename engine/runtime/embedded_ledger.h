#ifndef ENGINE_RUNTIME_EMBEDDED_LEDGER_H_
#define ENGINE_RUNTIME_EMBEDDED_LEDGER_H_

#include <memory>

#include "engine/runtime/pipeline.h"
#include "hotledger/hotledger.h"

namespace hotledger {

// The public interface, on a pipeline in this process.
std::unique_ptr<Ledger> Embed(std::unique_ptr<Pipeline> pipeline);

// The engine's sizes for Options::shards.
absl::StatusOr<Tuning> TuningFor(int shards);

}  // namespace hotledger

#endif  // ENGINE_RUNTIME_EMBEDDED_LEDGER_H_
