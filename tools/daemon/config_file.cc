#include "tools/daemon/config_file.h"

#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>
#include <optional>

namespace hotledger {
namespace {

std::optional<std::string> AsTyped(const toml::node& node) {
  if (node.is_string()) return node.value<std::string>();
  if (node.is_integer()) return std::to_string(node.as_integer()->get());
  if (node.is_boolean()) return node.as_boolean()->get() ? "true" : "false";
  if (!node.is_array() || !node.is_homogeneous(toml::node_type::string)) return std::nullopt;
  std::vector<std::string> items;
  for (const toml::node& item : *node.as_array()) items.push_back(item.as_string()->get());
  return fmt::to_string(fmt::join(items, ","));
}

}  // namespace

absl::StatusOr<std::vector<ConfigSetting>> ReadConfigFile(const std::string& path) {
  const auto place = [&](const toml::source_region& source) {
    return source.begin.line == 0 ? path : fmt::format("{} line {}", path, source.begin.line);
  };
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) {
    return absl::InvalidArgumentError(
        fmt::format("can't read {}: {}", path, error ? error.message() : "it is not a file"));
  }
  toml::table table;
  try {
    table = toml::parse_file(path);
  } catch (const toml::parse_error& error) {
    return absl::InvalidArgumentError(
        fmt::format(R"({}: {}; it must be TOML in UTF-8, with lines such as data = "/srv/ledger")",
                    place(error.source()), error.description()));
  }
  std::vector<ConfigSetting> settings;
  for (const auto& [key, node] : table) {
    std::string flag = fmt::format("--{}", key.str());
    std::replace(flag.begin(), flag.end(), '_', '-');
    const std::optional<std::string> value = AsTyped(node);
    const auto same = [&](const ConfigSetting& other) { return other.flag == flag; };
    const char* fault = node.is_table() ? "is a [section], and the file must have none"
                        : std::any_of(settings.begin(), settings.end(), same) ? "is given twice"
                        : value.value_or("").empty() ? "is empty, or of a type that no setting has"
                        : value->starts_with('~')    ? "starts with ~, which only a shell expands"
                                                     : nullptr;
    if (fault != nullptr) {
      return absl::InvalidArgumentError(
          fmt::format("{}: {} {}", place(key.source()), key.str(), fault));
    }
    using Form = ConfigSetting::Form;
    settings.push_back({flag, *value,
                        node.is_boolean() ? Form::kSwitch
                        : node.is_array() ? Form::kList
                                          : Form::kWord,
                        place(key.source())});
  }
  return settings;
}

}  // namespace hotledger
