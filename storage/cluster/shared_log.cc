#include "storage/cluster/shared_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "engine/base/check.h"
#include "engine/format/codec.h"
#include "engine/store.h"

namespace hotledger {
namespace {

// Long enough for etcd to elect a leader of its own.
constexpr std::chrono::milliseconds kLogPatience{3000};
constexpr int64_t kAppendsAtOnce = 32;

int64_t NumberAtEnd(std::string_view text) {
  int64_t number = 0;
  std::from_chars(text.begin() + (text.rfind('/') + 1), text.end(), number);
  return number;
}

std::string TextBeforeNumber(std::string_view text) {
  const size_t slash = text.rfind('/');
  return std::string(text.substr(0, slash == std::string_view::npos ? 0 : slash));
}

// A roster is stored as a line of ADDRESS/ID for each node.
Roster RosterIn(const std::string& text) {
  Roster roster;
  for (const std::string& line :
       std::vector<std::string>(absl::StrSplit(text, '\n', absl::SkipEmpty()))) {
    roster[NumberAtEnd(line)] = TextBeforeNumber(line);
  }
  return roster;
}

std::string OnlyValue(const std::vector<Etcd::Item>& items) {
  return items.empty() ? "" : items.front().value;
}

}  // namespace

absl::StatusOr<std::unique_ptr<SharedLog>> SharedLog::Make(std::unique_ptr<Etcd> etcd,
                                                           std::string name) {
  const auto fits = [](unsigned char byte) {
    return absl::ascii_isalnum(byte) || byte == '-' || byte == '_' || byte == '.';
  };
  if (name.empty() || name.size() > 64 || !std::all_of(name.begin(), name.end(), fits)) {
    return absl::InvalidArgumentError(
        "a cluster's name is 1 to 64 letters, digits, dots, dashes and underscores");
  }
  return std::unique_ptr<SharedLog>(new SharedLog(std::move(etcd), std::move(name)));
}

std::string SharedLog::LogKey(Seq last) const { return fmt::format("{}log/{:019}", prefix_, last); }

Etcd::Range SharedLog::Under(std::string_view folder) const {
  return {fmt::format("{}{}/", prefix_, folder),
          fmt::format("{}{}0", prefix_, folder)};  // '0' follows '/'.
}

absl::StatusOr<std::optional<ClusterHead>> SharedLog::HeadIn(
    const std::vector<Etcd::Item>& items) const {
  if (items.empty()) return std::nullopt;
  ClusterHead head;
  if (Decode(items.front().value, head) && IsKnownFormat(head.format)) return head;
  return absl::FailedPreconditionError(
      fmt::format("{}head in etcd is damaged, or from a newer hotledger", prefix_));
}

absl::StatusOr<Etcd::Result> SharedLog::Run(Etcd::Transaction transaction, ReadKind kind) {
  // etcd treats any transaction with an erasure as a write. The erased key never exists.
  if (kind == ReadKind::kOrdered) transaction.erasures.push_back({prefix_ + "none"});
  absl::StatusOr<Etcd::Result> result = etcd_->Run(transaction, kLogPatience);
  if (!absl::IsResourceExhausted(result.status())) return result;
  return absl::ResourceExhaustedError(kEtcdOutOfSpace);
}

absl::StatusOr<SharedLog::View> SharedLog::Read(std::optional<Seq> after) {
  ASSIGN_OR_RETURN(View view, ReadView(after, ReadKind::kUsual));
  // A head that is behind its reader means that etcd has lost data, unless the read was stale.
  if (after && (!view.head || view.head->seq < *after)) return ReadView(after, ReadKind::kOrdered);
  return view;
}

// etcd doesn't report how far it has compacted, but it refuses a read from before that point.
absl::StatusOr<bool> SharedLog::IsCompacted(int64_t revision) {
  const absl::Status read =
      Run({.reads = {{.key = prefix_ + "head", .revision = revision}}}).status();
  if (!read.ok() && !absl::IsOutOfRange(read)) return read;
  return !read.ok();
}

absl::StatusOr<SharedLog::View> SharedLog::ReadView(std::optional<Seq> after, ReadKind kind) {
  const Etcd::Range log = Under("log");
  Etcd::Transaction reading{.reads = {{prefix_ + "head"},
                                      {prefix_ + "policy"},
                                      {log.key, log.end, 1, /*keys_only=*/true},
                                      {prefix_ + "roster"}}};
  if (after) reading.reads.push_back({LogKey(*after + 1), log.end, kAppendsAtOnce});
  ASSIGN_OR_RETURN(Etcd::Result result, Run(std::move(reading), kind));
  View view;
  view.revision = result.revision;
  ASSIGN_OR_RETURN(view.head, HeadIn(result.reads[0]));
  view.policy = OnlyValue(result.reads[1]);
  if (view.head && !result.reads[2].empty())
    view.held_bytes = view.head->bytes - NumberAtEnd(result.reads[2].front().key);
  view.roster = RosterIn(OnlyValue(result.reads[3]));
  if (!after) return view;
  for (Etcd::Item& append : result.reads.back()) view.appends.push_back(std::move(append.value));
  return view;
}

absl::StatusOr<std::optional<ClusterHead>> SharedLog::ReadHead(ReadKind kind) {
  ASSIGN_OR_RETURN(const Etcd::Result result, Run({.reads = {{prefix_ + "head"}}}, kind));
  return HeadIn(result.reads[0]);
}

// The client may send the transaction again after a timeout. Whichever copy runs second fails its
// comparison, but reads the value that the first one wrote, and that counts as success.
absl::StatusOr<bool> SharedLog::Replace(std::string_view key, const std::string& before,
                                        const std::string& after, Etcd::Transaction also) {
  const std::string path = prefix_ + std::string(key);
  also.expected = {{path, before}};
  also.puts.push_back({path, after});
  also.reads = {{path}};
  const absl::StatusOr<Etcd::Result> result = Run(std::move(also));
  if (result.ok()) return result->as_expected || OnlyValue(result->reads[0]) == after;
  if (!absl::IsResourceExhausted(result.status())) return result.status();

  // etcd may apply the transaction that takes it past its quota, and still answer with the error.
  ASSIGN_OR_RETURN(const Etcd::Result check, Run({.reads = {{path}}}, ReadKind::kOrdered));
  const std::string found = OnlyValue(check.reads[0]);
  if (found == before) return result.status();
  return found == after;
}

absl::StatusOr<bool> SharedLog::Found(const std::optional<ClusterHead>& before,
                                      const ClusterHead& head, std::string policy) {
  Etcd::Transaction also{.erasures = {Under("log"), Under("nodes")}};
  if (policy.empty()) {
    also.erasures.push_back({prefix_ + "policy"});
  } else {
    also.puts.push_back({prefix_ + "policy", std::move(policy)});
  }
  return Replace("head", before ? Encode(*before) : "", Encode(head), std::move(also));
}

absl::StatusOr<bool> SharedLog::Advance(const ClusterHead& before, const ClusterHead& after,
                                        std::string blocks) {
  INVARIANT(after.beat > before.beat && after.bytes == before.bytes + std::ssize(blocks));
  Etcd::Transaction also;
  if (!blocks.empty())
    also.puts.push_back({fmt::format("{}/{}", LogKey(after.seq), before.bytes), std::move(blocks)});
  if (after.dissolved) also.erasures = {Under("log"), Under("nodes")};
  return Replace("head", Encode(before), Encode(after), std::move(also));
}

absl::StatusOr<bool> SharedLog::ReplacePolicy(const std::string& before, const std::string& after) {
  return Replace("policy", before, after, {});
}

absl::Status SharedLog::Report(int64_t node, const StandbyReport& report) {
  const Etcd::Item item{Under("nodes").key + std::to_string(node),
                        fmt::format("{}/{}", report.resp_address, report.on_disk)};
  return Run({.puts = {item}}).status();
}

absl::StatusOr<std::map<int64_t, StandbyReport>> SharedLog::TakeReports() {
  ASSIGN_OR_RETURN(const Etcd::Result result,
                   Run({.erasures = {Under("nodes")}, .reads = {Under("nodes")}}));
  std::map<int64_t, StandbyReport> reports;
  for (const auto& [key, value] : result.reads[0])
    reports[NumberAtEnd(key)] = {NumberAtEnd(value), TextBeforeNumber(value)};
  return reports;
}

absl::Status SharedLog::PublishRoster(const Roster& roster) {
  std::string text;
  for (const auto& [node, address] : roster) text += fmt::format("{}/{}\n", address, node);
  return Run({.puts = {{prefix_ + "roster", text}}}).status();
}

absl::Status SharedLog::Trim(Seq seq) {
  return Run({.erasures = {{Under("log").key, LogKey(seq + 1)}}}).status();
}

}  // namespace hotledger
