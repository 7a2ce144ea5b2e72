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

template <class T>
concept RefersBack = OneOf<T, Capture, Release, Refund, Expire>;

template <RefersBack T>
std::string_view OriginalKeyOf(const T& command) {
  if constexpr (std::is_same_v<T, Refund>) {
    return command.of;
  } else {
    return command.hold;
  }
}

// Each is given an entry with its seq, time and command, and fills in the rest.
void Decide(const Open& open, const AccountTable& accounts, Entry& entry);
void Decide(const Credit& credit, const AccountTable& accounts, Entry& entry);
void Decide(const Deduct& deduct, const AccountTable& accounts, Entry& entry);
void Decide(const Transfer& transfer, const AccountTable& accounts, Entry& entry);
void Decide(const Hold& hold, const AccountTable& accounts, Entry& entry);
void Decide(const Cancel& cancel, const AccountTable& accounts, Entry& entry);
void Decide(const Configure& configure, const AccountTable& accounts, Entry& entry);
void Decide(const Capture& capture, const Original& hold, const AccountTable& accounts,
            Entry& entry);
void Decide(const Release& release, const Original& hold, const AccountTable& accounts,
            Entry& entry);
void Decide(const Expire& expire, const Original& hold, const AccountTable& accounts, Entry& entry);
void Decide(const Refund& refund, const Original& of, const AccountTable& accounts, Entry& entry);

}  // namespace hotledger

#endif  // ENGINE_BOOKS_RULES_H_
