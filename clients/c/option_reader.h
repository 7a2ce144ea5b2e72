#ifndef CLIENTS_C_OPTION_READER_H_
#define CLIENTS_C_OPTION_READER_H_

#include <boost/json/object.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace hotledger {

// Reads a JSON object of options. Each getter returns nothing if its option is missing, null or
// wrong, and Finish reports a fault. No error shows a value, as it may be a token.
class OptionReader {
 public:
  explicit OptionReader(const char* json);

  std::optional<std::string> String(std::string_view name);
  std::optional<bool> Flag(std::string_view name);
  std::optional<int> Number(std::string_view name);

  // Also fails if there is an option that no getter asked for.
  absl::Status Finish() const;

 private:
  boost::json::value Take(std::string_view name);
  std::nullopt_t Refuse(const boost::json::value& value, std::string_view name,
                        std::string_view wanted);

  boost::json::object left_;
  absl::Status fault_;
};

}  // namespace hotledger

#endif  // CLIENTS_C_OPTION_READER_H_
