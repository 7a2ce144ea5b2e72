#include "engine/json/json_feed.h"

#include <fmt/compile.h>

#include <utility>

#include "engine/format/codec.h"
#include "engine/format/feed_schema.h"
#include "engine/json/json_writer.h"

namespace hotledger {
namespace {

void AppendGrantChanges(std::string& out, const FeedEntry& entry) {
  bool any = false;
  for (const FeedAccount& owner : entry.accounts) {
    for (const FeedGrant& grant : owner.grants) {
      out += std::exchange(any, true) ? "," : R"(,"grants":[)";
      out += fmt::format(FMT_COMPILE(R"({{"seq":{},"account":)"), grant.seq);
      AppendJsonString(out, owner.account);
      if (!grant.key.empty()) {
        out += R"(,"key":)";
        AppendJsonString(out, grant.key);
      }
      out += fmt::format(FMT_COMPILE(R"(,"remaining":{},"held":{},"priority":{})"), grant.remaining,
                         grant.held, grant.priority);
      if (grant.expires_at)
        out += fmt::format(R"(,"expires_at":"{}")", TimeText(*grant.expires_at));
      out += '}';
    }
  }
  if (any) out += ']';
}

}  // namespace

void AppendFeedLineStart(std::string& out, const FeedEntry& entry) {
  out += fmt::format(FMT_COMPILE(R"({{"seq":{},"command":)"), entry.seq);
  AppendJson(out, entry.command);
  out += R"(,"reply":)";
  AppendJson(out, entry.reply());
  if (!entry.legs.empty()) {
    out += R"(,"legs":)";
    AppendJson(out, entry.legs);
  }
  if (!entry.tags.empty()) {
    out += R"(,"tags":)";
    AppendJson(out, entry.tags);
  }
  if (!entry.by.empty()) {
    out += R"(,"by":)";
    AppendJsonString(out, entry.by);
  }
  AppendGrantChanges(out, entry);
  if (entry.group != 0) out += fmt::format(FMT_COMPILE(R"(,"group":{})"), entry.group);
}

void AppendFeedLineEnd(std::string& out, int64_t follows, std::string_view history) {
  if (follows != 0) out += fmt::format(FMT_COMPILE(R"(,"follows":{})"), follows);
  out.append(R"(,"history":")").append(history).append("\"}");
}

void AppendFeedFields(std::string& out, const EntryPage& page) {
  const std::string history = IdText(page.history);
  out += fmt::format(FMT_COMPILE(R"(,"last_seq":{},"entries":[)"), page.last_seq);
  FeedEntry entry;
  for (Reader records(page.entries); !records.empty();) {
    if (out.back() != '[') out += ',';
    DecodeFeedEntry(records.Record(), entry) ? AppendFeedLine(out, entry, history)
                                             : void(out += "null");
  }
  out.append(R"(],"history":")").append(history) += '"';
}

}  // namespace hotledger
