// The first pass over the command line, before CLI11 parses it.

#ifndef TOOLS_CLI_ARGUMENTS_H_
#define TOOLS_CLI_ARGUMENTS_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/cli/command_spec.h"

namespace hotledger {

// Rewrites the words after the program's name into the form that CLI11 parses:
//
//   --server ADDR balance u    becomes  balance --server ADDR u
//   help hold                  becomes  hold --help
//   capture --amounts 5 6 h4   becomes  capture --amounts 5 --amounts 6 h4
//   atomic a.json b.json       becomes  atomic --command a.json --command b.json
//
// A verb that can reach a daemon, and has neither --server nor --data, gets `default_server`. An
// unknown verb or flag is an error that suggests the nearest known one.
absl::StatusOr<std::vector<std::string>> NormalizeArguments(const CommandSpec& program,
                                                            const std::vector<std::string>& words,
                                                            std::string_view default_server);

// Cuts a URL in `message` short, up to the end of its line, because it may hold a password.
std::string WithoutUrl(std::string message);

}  // namespace hotledger

#endif  // TOOLS_CLI_ARGUMENTS_H_
