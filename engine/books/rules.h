// The ledger's rules. Each decides what comes of one valid command whose key is new. They change
// nothing, and use no disk, clock or thread: Books::Post applies what they decide.

#ifndef ENGINE_BOOKS_RULES_H_
#define ENGINE_BOOKS_RULES_H_

#include "engine/books/account_table.h"
#include "engine/journal/entry.h"

namespace hotledger {

// What the ledger knows of the key that a capture, release or refund refers to.
struct Original {
  const Entry* entry = nullptr;        // Null if the key is unused.
  const Entry* last_sequel = nullptr;  // Its expiry or latest refund, if it has one.
  bool open = false;                   // It is a hold, and still open.
};

// What the leg of `original` at `leg` has moved and not yet given back.
inline Amount Unrefunded(const Original& original, size_t leg) {
  return original.entry->moves[leg].amount -
         (original.last_sequel != nullptr ? original.last_sequel->refunded[leg] : 0);
}

// Whether `entry` moved money that a refund can move back.
bool IsRefundable(const Entry& entry);

// Each rule is given an entry with its seq, time, author and command, and fills in the rest.
void Decide(const Open& open, const AccountTable& accounts, Entry& entry);
void Decide(const Credit& credit, const AccountTable& accounts, Entry& entry);
void Decide(const Deduct& deduct, const AccountTable& accounts, Entry& entry);
void Decide(const Transfer& transfer, const AccountTable& accounts, Entry& entry);
void Decide(const Hold& hold, const AccountTable& accounts, Entry& entry);
void Decide(const Cancel& cancel, const AccountTable& accounts, Entry& entry);
void Decide(const Adopt& adopt, const AccountTable& accounts, Entry& entry);
void Decide(const Retain& retain, const AccountTable& accounts, Entry& entry);
void Decide(const Configure& configure, const AccountTable& accounts, Entry& entry);
void Decide(const AdvanceClock& advance, const AccountTable& accounts, Entry& entry);
void Decide(const SetClock& set, const std::optional<Rewind>& rewind, const AccountTable& accounts,
            Entry& entry);

void Decide(const Capture& capture, const Original& hold, const AccountTable& accounts,
            Entry& entry);
void Decide(const Release& release, const Original& hold, const AccountTable& accounts,
            Entry& entry);
void Decide(const Expire& expire, const Original& hold, const AccountTable& accounts, Entry& entry);
void Decide(const Refund& refund, const Original& of, const AccountTable& accounts, Entry& entry);

}  // namespace hotledger

#endif  // ENGINE_BOOKS_RULES_H_
