#include "tools/common/copy_report.h"

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "engine/json/json_writer.h"

namespace hotledger {

absl::Status SendCopyReport(Ledger& daemon, const CopyReport& report) {
  const auto age = std::chrono::steady_clock::now() - report.read_at;
  boost::json::object request = {
      {"op", report.mirror ? "mirrored" : "backed_up"},
      {"seq", report.seq},
      {"age_ms", std::chrono::floor<std::chrono::milliseconds>(age).count()}};
  if (!report.mirror.value_or("").empty()) request["name"] = *report.mirror;
  if (report.time) request["time"] = TimeText(*report.time);
  Batch batch;
  batch.AddControl(boost::json::serialize(request));
  const Reply reply = *daemon.Run(std::move(batch)).begin();
  if (reply.ok()) return absl::OkStatus();
  return absl::UnavailableError("the daemon's metrics won't show this " +
                                std::string(report.mirror ? "mirror: " : "backup: ") +
                                reply.message);
}

}  // namespace hotledger
