// What must hold of every entry, whatever the rules say. The engine's replies equal the reference
// ledger's, so this also catches a mistake that both of them make.

#ifndef TESTS_SUPPORT_REFERENCE_INVARIANTS_H_
#define TESTS_SUPPORT_REFERENCE_INVARIANTS_H_

#include <string_view>

#include "tests/support/reference_ledger.h"

namespace hotledger {

// What is wrong with the entry at `seq`. Empty if nothing is.
std::string_view BrokenInvariant(const ReferenceLedger& ledger, Seq seq);

}  // namespace hotledger

#endif  // TESTS_SUPPORT_REFERENCE_INVARIANTS_H_
