// Reads the amounts that a person typed. Those of an asset with a scale have a decimal point, and
// all others are whole minor units.

#ifndef TOOLS_CLI_TYPED_AMOUNTS_H_
#define TOOLS_CLI_TYPED_AMOUNTS_H_

#include "engine/format/validate.h"
#include "tools/cli/scales.h"
#include "tools/cli/verb.h"

namespace hotledger {

// Replaces each amount that has a point or a comma with 1, so that the rest of the command can be
// checked before the ledger is asked for the scale.
void MaskDecimals(Verb& verb);

// Rewrites the amounts as minor units. `command` was parsed from the masked verb.
Problem ToMinorUnits(Verb& verb, const Command& command, Scales& scales);

}  // namespace hotledger

#endif  // TOOLS_CLI_TYPED_AMOUNTS_H_
