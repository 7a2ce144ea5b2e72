// Reads the file that `hotledger serve --config` names.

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
  std::string value;  // As on the command line, with commas between a list's items.
  Form form;
  std::string place;  // The file and line, for error messages.
};

// Reads a TOML file whose keys are the names of flags.
absl::StatusOr<std::vector<ConfigSetting>> ReadConfigFile(const std::string& path);

}  // namespace hotledger

#endif  // TOOLS_DAEMON_CONFIG_FILE_H_
