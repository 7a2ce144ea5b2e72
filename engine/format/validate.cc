#include "engine/format/validate.h"
#include "engine/format/command_codec.h"
#include "engine/format/feed_schema.h"

#include <fmt/core.h>
#include <utf8.h>

#include <algorithm>

namespace hotledger {
namespace {

constexpr const char* kOneMoment = R"(give "at_seq" or "at_time", not both)";

// Nearly every name is plain ASCII, which can be told eight bytes at a time.
bool IsPrintableAscii(std::string_view text) {
  if (text.size() < sizeof(uint64_t)) {
    return std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; });
  }
  constexpr uint64_t kEachByte = 0x0101010101010101;
  const auto outside = [&](size_t at) {
    const auto word = LoadFixed<uint64_t>(text.data() + at);
    return word | (word - kEachByte * ' ') | (word + kEachByte * (0x7F - '~'));
  };
  uint64_t flags = outside(text.size() - sizeof(uint64_t));
  for (size_t at = 0; at + sizeof(uint64_t) < text.size() && (flags & kTopBitOfEachByte) == 0;
       at += sizeof(uint64_t)) {
    flags |= outside(at);
  }
  return (flags & kTopBitOfEachByte) == 0;
}

}  // namespace

bool IsUtf8(std::string_view text) { return utf8::is_valid(text.begin(), text.end()); }

bool IsPrintable(std::string_view text) {
  if (IsPrintableAscii(text)) return true;
  if (!IsUtf8(text)) return false;
  for (const auto* at = text.begin(); at != text.end();) {
    const uint32_t code = utf8::unchecked::next(at);
    if (code < 0x20 || (code >= 0x7F && code <= 0x9F)) return false;
  }
  return true;
}

std::string_view Abridged(std::string_view text, size_t max_bytes) {
  text = text.substr(0, max_bytes);
  return {text.begin(), utf8::find_invalid(text.begin(), text.end())};
}

std::string Requirement(const FieldSchema& field) {
  const auto must = [&](std::string_view be) {
    return fmt::format("\"{}\" must be {}", field.name, be);
  };
  const std::string range = fmt::format("{} to {}", field.min, field.max);
  const std::string name = "a string of " + range + " bytes of UTF-8 without control characters";
  switch (field.kind) {
    case Kind::kAccount:
      return must(fmt::format("{}, and not {}", name, kOutside));
    case Kind::kName:
    case Kind::kParty:
      return must(name);
    case Kind::kText:
      return must("a string of " + range + " bytes of UTF-8");
    case Kind::kNumber:
      return must("a whole number from " + range);
    case Kind::kLimit:
      return must(fmt::format("a whole number from {}, or \"none\"", range));
    case Kind::kFlag:
      return must("true or false");
    case Kind::kTime:
      return must("an RFC 3339 time with its zone, such as 2027-01-02T00:00:00Z");
    case Kind::kAmounts:
      return must(fmt::format("a list of 1 to {} whole numbers from {}", kMaxLegs, range));
    case Kind::kLegs:
      return must(fmt::format("a list of 1 to {} objects with from, to and amount", kMaxLegs));
    case Kind::kWindow:
      return must("day, week, month or none");
    case Kind::kZone:
      return must("a time zone's name, such as Asia/Shanghai, or an offset, such as +08:00");
    case Kind::kTags:
      return must(
          fmt::format("an object of up to {} strings, with different names of 1 to {} bytes and "
                      "values of up to {}",
                      kMaxTags, kMaxTagNameBytes, kMaxTagValueBytes));
    case Kind::kSteps:
      return must(fmt::format("a list of 1 to {} writes, which take up to {} KiB in binary",
                              kMaxSteps, field.max >> 10));
    case Kind::kFrozen:
      break;
  }
  return must("none, debits or all");
}

Problem ValidateLegs(const List<Leg>& legs) {
  if (legs.empty() || legs.size() > kMaxLegs) return Requirement(SchemaOf("legs"));
  for (size_t i = 0; i < legs.size(); ++i) {
    Problem problem = ValidateFields(legs[i]);
    if (!problem && legs[i].from == legs[i].to) problem = R"("from" and "to" must differ)";
    if (!problem && legs[i].expected_version && legs[i].from == kOutside) {
      problem = fmt::format("\"expected_version\" is that of \"from\", and {} has none", kOutside);
    }
    if (problem) return fmt::format("legs[{}]: {}", i, *problem);
  }
  if (std::all_of(legs.begin(), legs.end(), [](const Leg& leg) { return leg.amount == 0; })) {
    return R"(at least one of the "legs" must have an "amount" above 0)";
  }
  return std::nullopt;
}

std::string NotAStep(std::string_view op) {
  return fmt::format("{} can't be part of an atomic group", op);
}

Problem ValidateWhole(const Atomic& atomic) {
  List<std::string_view> keys = {atomic.key};
  size_t step = 0;
  for (Reader records(atomic.commands); !records.empty(); ++step) {
    if (step == kMaxSteps) return Requirement(SchemaOf("commands"));
    const std::string_view bytes = records.Record();
    const auto check = [&]<class T>(T&& command) -> Problem {
      if constexpr (Groupable<T>) {
        if (!DecodeCommand(bytes, command))
          return "the command is cut short, or has an unknown field";
        const std::string_view key = LabelsOfFields(command).key;
        if (std::find(keys.begin(), keys.end(), key) != keys.end())
          return "its \"key\" is used twice in the group";
        if (!key.empty()) keys.push_back(key);
        return Validate(command, /*in_group=*/true);
      }
      return NotAStep(OpName(kOp<T>));
    };
    const Problem problem = bytes.empty() || !IsCommand(OpOf(bytes))
                                ? "this is no command"
                                : WithCommandType(OpOf(bytes), check);
    if (problem) return fmt::format("commands[{}]: {}", step, *problem);
  }
  return std::nullopt;
}

Problem ValidateWhole(const Credit& credit) {
  if (!credit.expires_at) return std::nullopt;
  if (credit.ttl_ms) return R"(give "expires_at" or "ttl_ms", not both)";
  constexpr Time kLastPrintable = std::chrono::sys_days(std::chrono::year(10'000) / 1 / 1);
  if (*credit.expires_at >= kLastPrintable) return Requirement(SchemaOf("expires_at"));
  return std::nullopt;
}

Problem ValidateWhole(const Adjust& adjust) {
  if (adjust.amounts.empty() && !adjust.ttl_ms) return "adjust needs amounts, ttl_ms or both";
  return std::nullopt;
}

Problem ValidateWhole(const ExpireGrant& /*expire*/) {
  return "\"op\" can't be expire, which only the ledger writes: refund the grant";
}

Problem ValidateWhole(const Transfer& transfer) { return ValidateLegs(transfer.legs); }

Problem ValidateWhole(const Hold& hold) {
  if (Problem problem = ValidateLegs(hold.legs)) return problem;
  for (size_t i = 0; i < hold.legs.size(); ++i) {
    if (hold.legs[i].from == kOutside) {
      return fmt::format("legs[{}]: \"from\" must be an account in a hold, not {}", i, kOutside);
    }
  }
  return std::nullopt;
}

Problem ValidateWhole(const Refund& refund) {
  const List<Amount>& amounts = refund.amounts;
  if (!amounts.empty() && *std::max_element(amounts.begin(), amounts.end()) == 0) {
    return "\"amounts\" must not all be 0";
  }
  return std::nullopt;
}

Problem ValidateWhole(const Configure& configure) {
  if (configure.window && configure.window_ms) return R"(give "window" or "window_ms", not both)";
  if (configure.window == Window::kWeek && configure.window_day > 7) {
    return R"("window_day" must be from 1 (Monday) to 7 for a week)";
  }
  if (configure.overdraft || configure.frozen || configure.max_debit || configure.window_amount ||
      configure.window_count || configure.window_ms || configure.window_offset_ms ||
      configure.window || configure.window_zone || configure.window_day || configure.alert_below) {
    return std::nullopt;
  }
  return "configure needs at least one of overdraft, frozen, max_debit, window_amount, "
         "window_count, window_ms, window_offset_ms, window, window_zone, window_day and "
         "alert_below";
}

Problem ValidateWhole(const Retain& retain) {
  if (!retain.keys_ms && !retain.history_ms) return "retain needs keys_ms, history_ms or both";
  if (retain.discard && !retain.history_ms) return R"("discard" must come with "history_ms")";
  return std::nullopt;
}

Problem ValidateWhole(const Expire& /*expire*/) {
  return "\"op\" can't be expire, which only the ledger writes: use release";
}

Problem ValidateWhole(const ReadFeed& feed) {
  if (feed.history.empty() || IdFrom(feed.history)) return std::nullopt;
  return R"("history" must be the 16 hex digits that the feed gave)";
}

Problem ValidateWhole(const Balance& balance) {
  if (balance.at_seq && balance.at_time) return kOneMoment;
  if (balance.all_grants && (balance.at_seq || balance.at_time)) {
    return R"("all_grants" is for the present, so give no "at_seq" or "at_time")";
  }
  return std::nullopt;
}

Problem ValidateWhole(const Totals& totals) {
  if (totals.at_seq && totals.at_time) return kOneMoment;
  return std::nullopt;
}

Problem ValidateWhole(const Sums& sums) {
  const std::string_view by = sums.by;
  if (!by.empty() && by != kByCounterparty && by != kByDay &&
      (!by.starts_with(kByTag) || by == kByTag)) {
    return R"("by" must be counterparty, day, or tag: and a tag's name, such as tag:room)";
  }
  if (sums.zone && by != kByDay) return R"("zone" is only for sums whose "by" is day)";
  return std::nullopt;
}

}  // namespace hotledger
