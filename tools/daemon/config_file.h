#ifndef TOOLS_DAEMON_CONFIG_FILE_H_
#define TOOLS_DAEMON_CONFIG_FILE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace hotledger {

struct ConfigSetting {
  enum class Form : uint8_t { kWord, kSwitch, kList };

  std::string flag;   // Such as "--tls-cert", for the key tls-cert or tls_cert.
  std::string value;  // As it would be typed. The items of a list are joined by commas.
  Form form;
  std::string place;  // The file and line, for errors.
};

// Reads a TOML file whose keys are the names of flags.
absl::StatusOr<std::vector<ConfigSetting>> ReadConfigFile(const std::string& path);

}  // namespace hotledger

#endif  // TOOLS_DAEMON_CONFIG_FILE_H_
