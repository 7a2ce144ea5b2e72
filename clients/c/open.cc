// The one function that needs the engine and RocksDB.

#include <hotledger.h>

#include <cstdio>
#include <cstdlib>

#include "clients/c/handle.h"
#include "clients/c/option_reader.h"
#include "engine/base/check.h"
#include "engine/json/json_reader.h"

namespace hotledger {
namespace {

// RocksDB starts its threads once, so in the child of a fork its flushes would never run.
bool LacksRocksThreads() {
  static const int first_depth = ForkDepth();
  return first_depth != ForkDepth();
}

// When a process exits, RocksDB joins its threads, which crashes a child that has none of them.
void ExitBeforeRocks(int status, void* /*unused*/) {
  if (!LacksRocksThreads()) return;
  std::fflush(nullptr);
  std::_Exit(status);
}

absl::StatusOr<std::unique_ptr<Ledger>> OpenWith(OptionReader& given, Handle& /*handle*/) {
  Options options;
  const std::string folder = given.String("folder").value_or("");
  options.create = given.Flag("create").value_or(options.create);
  options.shards = given.Number("shards").value_or(options.shards);
  const std::optional<std::string> start = given.String("test_clock");
  RETURN_IF_ERROR(given.Finish());
  if (folder.empty()) return absl::InvalidArgumentError("\"folder\" must name a folder");
  FieldSchema field = SchemaOf("time");
  field.name = "test_clock";
  if (start && !ReadTime(field, *start, options.test_clock.emplace())) {
    return absl::InvalidArgumentError(Requirement(field));
  }
  if (LacksRocksThreads()) {
    return absl::FailedPreconditionError(
        "a ledger can't be embedded in a process that was forked from one that had embedded a "
        "ledger; start this process afresh, such as with multiprocessing's \"spawn\"");
  }
  // The program may change its working directory later.
  auto ledger = OpenLedger(std::filesystem::absolute(folder), options);
  // Exit handlers run last first, so this must follow all that RocksDB registers when it first
  // opens.
  static std::atomic<bool> registered = false;
  if (!registered) on_exit(ExitBeforeRocks, nullptr);
  if (ledger.ok()) registered = true;
  return ledger;
}

}  // namespace
}  // namespace hotledger

hotledger_ledger* hotledger_open(const char* options) {
  return hotledger::NewLedger(options, hotledger::OpenWith);
}
