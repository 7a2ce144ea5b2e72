// One command from the command line. The flags come from the command's schema.

#ifndef TOOLS_CLI_VERB_H_
#define TOOLS_CLI_VERB_H_

#include <string>
#include <vector>

#include "engine/format/schema.h"
#include "tools/common/location.h"

namespace hotledger {

struct VerbField {
  FieldSchema schema;
  bool required = false;
  bool positional = false;
  std::vector<std::string> words{};  // As they were typed. A flag that was given has one.
};

struct Verb {
  Op op{};
  std::vector<VerbField> fields{};
};

// A verb for each command that may be sent.
std::vector<Verb> AllVerbs();

Exit RunVerb(const Verb& verb, const Location& location, bool json);

}  // namespace hotledger

#endif  // TOOLS_CLI_VERB_H_
