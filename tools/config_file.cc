#include "tools/config_file.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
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
    if (!value || std::any_of(settings.begin(), settings.end(), same)) {
      return absl::InvalidArgumentError(
          fmt::format("{}: {} must be given once, outside any [section], as text, a whole number, "
                      "true or false",
                      place(key.source()), key.str()));
    }
    settings.push_back({flag, *value, place(key.source())});
  }
  return settings;
}

}  // namespace hotledger
