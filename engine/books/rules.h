// The ledger's rules. Each decides what comes of one valid command whose key is new. They change
// nothing, and use no disk, clock or thread: Books::Post applies what they decide.

#ifndef ENGINE_BOOKS_RULES_H_
#define ENGINE_BOOKS_RULES_H_

#include "engine/books/draft.h"

namespace hotledger {

void Rule(const Credit& credit, Draft& draft);
void Rule(const Deduct& deduct, Draft& draft);
void Rule(const Transfer& transfer, Draft& draft);
void Rule(const Refund& refund, Draft& draft);
void Rule(const Configure& configure, Draft& draft);
void Rule(const Cancel& cancel, Draft& draft);
void Rule(const Adopt& adopt, Draft& draft);
void Rule(const SetClock& set, Draft& draft);
// The original is a stand-in for the grant's credit: it has just the grant and its account.
void Rule(const ExpireGrant& expire, Draft& draft);

// These are in hold_rules.cc.
void Rule(const Hold& hold, Draft& draft);
void Rule(const Adjust& adjust, Draft& draft);
void Rule(const Capture& capture, Draft& draft);
void Rule(const Release& release, Draft& draft);
void Rule(const Expire& expire, Draft& draft);

// Whatever could refuse these is checked before, because it is not recorded.
template <OneOf<Open, DefineAsset, Retain, AdvanceClock> T>
void Rule(const T& /*command*/, Draft& /*draft*/) {}

// These two put a refused entry into the chain of refusals of each account that exists and that its
// command names. Call the first for the command, or for each step of a group, and then the second,
// which also takes the accounts of the entry that the command refers to, if there is one.
template <class T>
void NameRefused(const T& command, const AccountTable& accounts, Entry& entry) {
  const auto name = [&](std::string_view account) {
    const AccountId id = accounts.Find(account);
    if (id != kNoAccount) entry.refused.push_back({id});
  };
  ForEachAccount(command, name, name);
}
void LinkRefused(const AccountTable& accounts, const Entry* original, Entry& entry);

// It stays out of line, so that it makes no rule longer.
template <class T>
[[gnu::noinline]] void LinkRefusal(const T& command, const Context& context, Entry& entry) {
  NameRefused(command, context.books.accounts(), entry);
  LinkRefused(context.books.accounts(), context.original.entry, entry);
}

// `entry` has its seq, time, author and command. This fills in the rest, except its place in a
// group.
template <class T>
[[gnu::flatten]] void Decide(const T& command, const Context& context, Entry& entry) {
  Draft draft(context, entry);
  Rule(command, draft);
  draft.Finish();
  if (!entry.ok()) LinkRefusal(command, context, entry);
}

// These are compiled beside their rules, so that each becomes one function.
extern template void Decide(const Credit&, const Context&, Entry&);
extern template void Decide(const Deduct&, const Context&, Entry&);
extern template void Decide(const Transfer&, const Context&, Entry&);

// Makes the stand-in that the rule for ExpireGrant needs. Returns the grant, or null if it is not
// open.
const GrantFunds* MakeStandInForGrant(const AccountTable& accounts, AccountId account,
                                      const GrantRank& rank, Entry& stand_in);

}  // namespace hotledger

#endif  // ENGINE_BOOKS_RULES_H_
