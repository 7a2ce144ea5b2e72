#include "engine/books/permissions.h"

namespace hotledger {

bool WasWrittenByAdmin(const Entry& entry) {
  if (entry.author.kind != Author::Kind::kUnrecorded) {
    return entry.author.kind == Author::Kind::kAdmin;
  }
  // Format 1 records no author, so the command has to tell.
  return VisitCommand(entry.command,
                      [](const auto& command) { return RoleNeededFor(command) == Role::kAdmin; });
}

bool DrawsOnFrozenAccount(const Refund& refund, const Original& of, const Books& books) {
  const Entry& original = *of.entry;
  if (!IsRefundable(original)) return false;
  for (size_t leg = 0; leg < original.moves.size(); ++leg) {
    const Party payer = original.moves[leg].to;
    const Amount amount =
        leg < refund.amounts.size() ? refund.amounts[leg] : Refundable(of, leg, books);
    if (payer != kOutsideParty && amount > 0 &&
        books.accounts()[original.posting(payer).account].settings().frozen != Frozen::kNone) {
      return true;
    }
  }
  return false;
}

}  // namespace hotledger
