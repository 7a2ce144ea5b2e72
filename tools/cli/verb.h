// Runs one ledger command from the command line. Each verb and its flags come from the command's
// schema.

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
  std::vector<std::string> words{};  // The typed values. A switch that was given has one.
};

struct Verb {
  Op op{};
  std::vector<VerbField> fields{};
  std::vector<std::string> payer_versions{};  // Pairs of an account and its expected version.
  bool minor_units = false;
};

// Returns a verb for each command that has a text form.
std::vector<Verb> AllVerbs();

// Spells an op or a field as the command line does: set_clock is set-clock.
std::string Dashed(std::string_view name);

// Returns the name of the field's flag, without its leading dashes.
std::string FlagNameOf(const FieldSchema& field);

Exit RunVerb(const Verb& verb, const Location& location, bool json);

}  // namespace hotledger

#endif  // TOOLS_CLI_VERB_H_
