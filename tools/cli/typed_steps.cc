#include "tools/cli/typed_steps.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/stream_parser.hpp>

#include "engine/json/json_reader.h"
#include "engine/json/json_writer.h"
#include "tools/common/table.h"
#include "tools/csv/csv_reader.h"

namespace hotledger {
namespace {

std::string_view WithoutSpace(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

// Adds the commands in `json` to `items` as they were written, so that JsonReader sees a repeated
// field or a number such as 1e3.
Problem SplitCommands(std::string_view json, const std::string& source,
                      std::vector<std::string>& items) {
  for (std::string_view rest = WithoutSpace(json); !rest.empty(); rest = WithoutSpace(rest)) {
    boost::json::stream_parser parser;
    boost::json::error_code error;
    const size_t used = parser.write_some(rest.data(), rest.size(), error);
    if (!error && !parser.done()) parser.finish(error);
    if (error) {
      return fmt::format("{} line {}: expected JSON: {}", source,
                         1 + std::count(json.data(), rest.data() + used, '\n'), error.message());
    }
    std::string_view value = WithoutSpace(rest.substr(0, used));
    if (value.starts_with('[')) value = WithoutSpace(value.substr(1, value.size() - 2));
    if (!value.empty()) items.emplace_back(value);
    rest.remove_prefix(used);
  }
  return std::nullopt;
}

}  // namespace

Problem ReadSteps(std::vector<std::string> words, std::string_view key, Steps& steps) {
  if (words.empty()) words.emplace_back("-");
  std::vector<std::string> items;
  for (size_t place = 0; place < words.size(); ++place) {
    std::string json = words[place];
    std::string source = fmt::format("argument {}", place + 1);
    if (!WithoutSpace(json).starts_with('{') && !WithoutSpace(json).starts_with('[')) {
      source = json == "-" ? "standard input" : Inert(json);
      absl::StatusOr<std::string> text = ReadText(json, "");
      if (!text.ok()) {
        // The rest of that message may suggest --encoding, but JSON is always UTF-8.
        const std::string message(text.status().message());
        return message.substr(0, message.find(';'));
      }
      json = *std::move(text);
    }
    if (Problem problem = SplitCommands(json, source, items)) return problem;
  }

  std::string group = R"({"op":"atomic","key":)";
  AppendJsonString(group, key);
  group += fmt::format(R"(,"commands":[{}]}})", fmt::join(items, ","));
  JsonReader reader;
  Command command;
  if (Problem problem = reader.Read(group, command)) return problem;
  steps = std::get<Atomic>(command).commands;
  return std::nullopt;
}

}  // namespace hotledger
