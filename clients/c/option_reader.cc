#include "clients/c/option_reader.h"

#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <utility>

namespace hotledger {

OptionReader::OptionReader(const char* json) {
  boost::system::error_code error;
  boost::json::value parsed = boost::json::parse(json != nullptr ? json : "", error);
  if (parsed.is_object()) {
    left_ = std::move(parsed.get_object());
  } else {
    fault_ = absl::InvalidArgumentError("the options must be a JSON object, in UTF-8");
  }
}

std::optional<std::string> OptionReader::String(std::string_view name) {
  const boost::json::value value = Take(name);
  const boost::json::string* const text = value.if_string();
  if (text != nullptr && text->find('\0') == boost::json::string::npos) return text->c_str();
  return Refuse(value, name, "a string without a NUL");
}

std::optional<bool> OptionReader::Flag(std::string_view name) {
  const boost::json::value value = Take(name);
  if (value.is_bool()) return value.get_bool();
  return Refuse(value, name, "true or false");
}

std::optional<int> OptionReader::Number(std::string_view name) {
  const boost::json::value value = Take(name);
  if (value.is_int64() && std::in_range<int>(value.get_int64())) {
    return static_cast<int>(value.get_int64());
  }
  return Refuse(value, name, "a whole number below 2^31");
}

absl::Status OptionReader::Finish() const {
  if (!fault_.ok() || left_.empty()) return fault_;
  return absl::InvalidArgumentError(
      fmt::format("\"{}\" is not an option", left_.begin()->key_c_str()));
}

boost::json::value OptionReader::Take(std::string_view name) {
  boost::json::value value = std::move(left_[name]);
  left_.erase(name);
  return value;
}

std::nullopt_t OptionReader::Refuse(const boost::json::value& value, std::string_view name,
                                    std::string_view wanted) {
  if (!value.is_null()) {
    fault_.Update(absl::InvalidArgumentError(fmt::format("\"{}\" must be {}", name, wanted)));
  }
  return std::nullopt;
}

}  // namespace hotledger
