#include "net/server/policy/copy_records.h"

#include <algorithm>
#include <boost/json/value.hpp>

#include "engine/base/check.h"
#include "engine/format/validate.h"
#include "engine/json/json_reader.h"
#include "net/server/policy/policy_requests.h"

namespace hotledger {
namespace {

constexpr FieldSchema kCopyTime{"time", Kind::kTime, 0, 0, ""};
constexpr FieldSchema kCopyAge{"age_ms", Kind::kNumber, 0, int64_t{3660} * 86'400'000, ""};

absl::StatusOr<std::string> MirrorNameIn(const boost::json::object& request) {
  const std::string_view name = TextField(request, kMirrorName.name);
  if (Allows(kMirrorName, name)) return std::string(name);
  return absl::InvalidArgumentError(Requirement(kMirrorName));
}

}  // namespace

absl::StatusOr<CopyRecord> ReadCopyRecord(const boost::json::object& request,
                                          const std::string& sender, Time now, Seq last_seq) {
  CopyRecord record;
  if (TextField(request, "op") == "backed_up") {
    RETURN_IF_ERROR(CheckFields(request, {"seq", kCopyAge.name}));
  } else {
    RETURN_IF_ERROR(CheckFields(request, {"seq", kCopyAge.name, kCopyTime.name, kMirrorName.name}));
    ASSIGN_OR_RETURN(record.mirror,
                     GivenField(request, kMirrorName.name) ? MirrorNameIn(request) : sender);
  }
  ASSIGN_OR_RETURN(record.seq, NumberField(request, {"seq", Kind::kNumber, 0, last_seq, ""}));
  ASSIGN_OR_RETURN(const int64_t age_ms, NumberField(request, kCopyAge));
  record.complete_at = now - std::chrono::milliseconds(age_ms);
  if (GivenField(request, kCopyTime.name)) {
    Time time;
    if (!ReadTime(kCopyTime, TextField(request, kCopyTime.name), time))
      return absl::InvalidArgumentError(Requirement(kCopyTime));
    record.complete_at = std::min(record.complete_at, time);
  }
  return record;
}

absl::StatusOr<bool> KeepCopyRecord(const CopyRecord& record, std::vector<CopyRecord>& records) {
  const auto place =
      std::partition_point(records.begin(), records.end(),
                           [&](const CopyRecord& one) { return one.mirror < record.mirror; });
  if (place != records.end() && place->mirror == record.mirror) {
    *place = record;
    return false;
  }
  const auto is_mirror = [](const CopyRecord& one) { return !one.mirror.empty(); };
  const auto mirrors = std::count_if(records.begin(), records.end(), is_mirror);
  if (is_mirror(record) && static_cast<size_t>(mirrors) >= kMaxMirrorRecords) {
    return BadRequest("the daemon already watches {} mirrors; run `hotledger forget-mirror`",
                      kMaxMirrorRecords);
  }
  records.insert(place, record);
  return true;
}

absl::Status ForgetMirror(const boost::json::object& request, Policy& policy) {
  RETURN_IF_ERROR(CheckFields(request, {kMirrorName.name}));
  ASSIGN_OR_RETURN(const std::string name, MirrorNameIn(request));
  if (std::erase_if(policy.copies, [&](const CopyRecord& one) { return one.mirror == name; }) > 0)
    return absl::OkStatus();
  return absl::NotFoundError("no mirror has that name; `hotledger status` lists them");
}

std::optional<int64_t> SecondsBehind(const CopyRecord& record, Time now) {
  // A standby's time may trail the leader's a little.
  if (record.complete_at > now + std::chrono::minutes(1)) return std::nullopt;
  return std::max<int64_t>(
      0, std::chrono::floor<std::chrono::seconds>(now - record.complete_at).count());
}

}  // namespace hotledger
