#include "net/server/policy/change_records.h"

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <map>
#include <utility>

#include "engine/format/validate.h"
#include "engine/json/json_writer.h"
#include "net/server/policy/policy_requests.h"

namespace hotledger {

ChangeRecord DescribeChange(const boost::json::object& request, std::string by, Time time,
                            Seq seq) {
  constexpr size_t kMaxDetailBytes = 400;
  // The name goes first, so that it is never cut off.
  boost::json::object details;
  if (request.contains("name")) details["name"] = request.at("name");
  for (const auto& field : request) {
    if (field.key() != "op" && field.key() != "sha256") details[field.key()] = field.value();
  }
  std::string text = boost::json::serialize(details);
  if (text.size() > kMaxDetailBytes) text = std::string(Abridged(text, kMaxDetailBytes)) + "...";
  return {time, std::move(by), std::string(TextField(request, "op")), std::move(text), seq};
}

void KeepChange(const ChangeRecord& change, std::vector<ChangeRecord>& records) {
  if (std::count(records.begin(), records.end(), change) != 0) return;
  records.push_back(change);
  if (records.size() <= kMaxChangeRecords) return;
  std::map<std::pair<std::string_view, std::string_view>, int> counts;
  for (const ChangeRecord& record : records) ++counts[{record.by, record.op}];
  records.erase(std::max_element(records.begin(), records.end(),
                                 [&](const ChangeRecord& a, const ChangeRecord& b) {
                                   return counts[{a.by, a.op}] < counts[{b.by, b.op}];
                                 }));
}

boost::json::array ChangesJson(const std::vector<ChangeRecord>& records) {
  boost::json::array list;
  for (const ChangeRecord& record : records) {
    boost::json::object shown = {{"time", TimeText(record.time)},
                                 {"by", record.by},
                                 {"op", record.op},
                                 {"details", record.details}};
    if (record.seq != 0) shown["seq"] = record.seq;
    list.push_back(std::move(shown));
  }
  return list;
}

}  // namespace hotledger
