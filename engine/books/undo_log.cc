#include "engine/books/undo_log.h"

#include <algorithm>
#include <utility>

namespace hotledger {
namespace {

template <class T>
T Pop(std::vector<T>& stack) {
  T top = std::move(stack.back());
  stack.pop_back();
  return top;
}

bool ChangesOpenHold(const Entry& entry) {
  return entry.original != 0 && entry.effect() != Effect::kRefunds && !IsLateCapture(entry);
}

}  // namespace

void UndoLog::Begin() {
  anchors_ = books_.tallies_.front().anchors.size();
  closings_.reset();
  accounts_.clear();
  controls_.clear();
  grants_.clear();
  holds_.clear();
}

void UndoLog::Note(const Entry& entry) {
  for (const Posting& posting : entry.postings) {
    const Account& account = accounts_.emplace_back(books_.accounts_[posting.account]);
    if (account.controls != nullptr) controls_.push_back(*account.controls);
  }
  for (const GrantChange& change : entry.grants) {
    if (!closings_) closings_ = books_.grants_.closed().count();
    const GrantFunds* const open =
        FindOpenGrant(books_.accounts_[entry.posting(change.party).account], change.rank);
    grants_.push_back(open != nullptr ? *open : GrantFunds{});
  }
  if (ChangesOpenHold(entry)) holds_.push_back(books_.holds_.Save(entry.original));
}

void UndoLog::Undo(std::span<const Entry> entries) {
  Books::Tally& tally = books_.tallies_.front();
  tally.anchors.resize(anchors_);
  if (closings_) books_.grants_.closed().UndoFrom(*closings_);
  for (size_t left = entries.size(); left > 0; --left) {
    const Entry& entry = entries[left - 1];
    AddTurnover(entry, books_.accounts_, tally.turnovers, -1);
    for (size_t place = entry.grants.size(); place > 0; --place) {
      const GrantChange& change = entry.grants[place - 1];
      books_.grants_.Set(entry.posting(change.party).account, change.rank, Pop(grants_));
    }
    for (Party party = std::ssize(entry.postings); party > 0; --party) {
      const AccountId id = entry.posting(party).account;
      Account& account = books_.accounts_[id];
      Account before = Pop(accounts_);
      if (before.controls != nullptr) {
        *before.controls = Pop(controls_);
      } else if (account.controls != nullptr) {
        books_.accounts_.RemoveControlsOf(id);
      }
      account.balance = before.balance;
      account.held = before.held;
      account.version = before.version;
      account.last_seq = before.last_seq;
    }
    books_.AddInflow(entry, -1);
    UndoEffect(entry);
  }
}

void UndoLog::UndoEffect(const Entry& entry) {
  switch (entry.effect()) {
    case Effect::kOpensAccount: {
      books_.accounts_.RemoveLast();
      books_.changed_pages_.resize(static_cast<size_t>(PagesFor(books_.accounts_.size())));
      if (books_.assets_.back().first_seq != entry.seq) return;
      books_.asset_ids_.erase(Pop(books_.assets_).name);
      std::vector<Turnover>& turnovers = books_.tallies_.front().turnovers;
      turnovers.resize(std::min(turnovers.size(), books_.assets_.size()));
      return;
    }
    case Effect::kDefinesAsset:
      books_.scales_.erase(std::string(CommandOf<DefineAsset>(entry).asset));
      return;
    case Effect::kPlacesHold:
      return books_.holds_.Close(entry, entry.seq);
    case Effect::kCapturesHold:
    case Effect::kChangesHold:
    case Effect::kFreesHold:
      if (ChangesOpenHold(entry)) books_.holds_.Restore(entry, entry.original, Pop(holds_));
      return;
    case Effect::kMovesMoney:
    case Effect::kRefunds:
    case Effect::kChangesSettings:
      return;
    case Effect::kReads:
    case Effect::kOnlyUsesKey:
    case Effect::kMovesClock:
    case Effect::kSetsRetention:
    case Effect::kExpiresGrant:
    case Effect::kStartsGroup:
      AbortOnBrokenInvariant(__FILE__, __LINE__, "a group holds only steps");
  }
}

}  // namespace hotledger
