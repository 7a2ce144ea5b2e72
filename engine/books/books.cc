#include "engine/books/books.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <iterator>

namespace hotledger {

Books::Books(uint64_t hash_seed, const Tuning& tuning)
    : anchor_mask_(tuning.anchor_versions - 1),
      accounts_(hash_seed),
      tallies_(static_cast<size_t>(tuning.shards)) {
  INVARIANT(std::has_single_bit(static_cast<uint64_t>(tuning.anchor_versions)));
}

void Books::Post(const Entry& entry, size_t shard, std::string_view record) {
  Tally& tally = tallies_[shard];
  if (!entry.ok()) return PostRefusal(entry, tally);
  if (entry.effect() != Effect::kMovesMoney) PostEffect(entry, record);
  AddInflow(entry, 1);
  for (const Posting& posting : entry.postings) {
    INVARIANT(posting.account >= 0 && posting.account < accounts_.size());
    Account& account = accounts_[posting.account];
    // A checkpoint's page may be ahead of the replay. The anchors up to it are then stored too.
    if (account.last_seq < entry.seq) {
      account.balance = posting.balance;
      account.held = posting.held;
      account.version = posting.version;
      account.last_seq = entry.seq;
      if ((posting.version & anchor_mask_) == 0)
        tally.anchors.push_back(LatestAnchor(posting.account));
    }
    if (Controls* const controls = account.controls) {
      controls->window_spent = posting.window_spent;
      controls->window_commands = posting.window_commands;
      controls->counted_at = entry.time;
      if (!controls->HasUsageAt(entry.time)) controls->FindWindow();
    }
    MarkChanged(posting.account);
  }
  for (const GrantChange& change : entry.grants)
    grants_.Post(entry.seq, entry.posting(change.party).account, change);
  AddTurnover(entry, accounts_, tally.turnovers);
}

// Only for the accounts that don't reflect the entry. With a `sign` of -1, takes it off again.
void Books::AddInflow(const Entry& entry, Amount sign) {
  entry.ForEachNetMove([&](const Move& move) {
    if (move.to == kOutsideParty) return;
    const AccountId id = entry.posting(move.to).account;
    INVARIANT(id >= 0 && id < accounts_.size());
    Account& account = accounts_[id];
    if (account.last_seq < entry.seq) account.set_inflow(account.inflow() + sign * move.amount);
  });
}

void Books::PostRefusal(const Entry& entry, Tally& tally) {
  for (const RefusalLink& link : entry.refused) {
    INVARIANT(link.account >= 0 && link.account < accounts_.size());
    Account& account = accounts_[link.account];
    MarkChanged(link.account);
    if (account.last_refusal() >= entry.seq) continue;
    account.set_last_refusal(entry.seq);
    // Refusals are not counted, so a hash picks the same share of them.
    if ((Hash(BytesOf(entry.seq)) & static_cast<uint64_t>(anchor_mask_)) == 0)
      tally.anchors.push_back({link.account, entry.seq, Trail::kRefusals});
  }
}

// Applies all that an entry changes besides balances. No shard loop runs meanwhile.
void Books::PostEffect(const Entry& entry, std::string_view record) {
  switch (entry.effect()) {
    case Effect::kOpensAccount: {
      const auto open = CommandOf<Open>(entry);
      return MarkChanged(AddAccount(open.account, open.asset, entry.seq));
    }
    case Effect::kChangesSettings: {
      Controls& controls = accounts_.ControlsOf(entry.postings.front().account);
      controls.settings = Configured(std::move(controls.settings), CommandOf<Configure>(entry));
      controls.window_ends = Time::min();
      return;
    }
    case Effect::kDefinesAsset: {
      const auto define = CommandOf<DefineAsset>(entry);
      const std::string asset(define.asset);
      scales_[asset] = {asset, define.scale.value(), entry.seq, entry.time};
      return;
    }
    case Effect::kPlacesHold:
      return holds_.Add(entry, record);
    case Effect::kCapturesHold:
    case Effect::kChangesHold:
    case Effect::kFreesHold:
      if (entry.reservation) return holds_.Post(entry);
      if (!IsLateCapture(entry)) holds_.Close(entry, entry.original);
      return;
    case Effect::kMovesClock:
      if (entry.rewind) PostRewind(*entry.rewind);
      return;
    case Effect::kSetsRetention:
      retention_ = retention_.After(CommandOf<Retain>(entry), entry.time);
      retention_.seq = entry.seq;
      return;
    case Effect::kReads:
    case Effect::kMovesMoney:
    case Effect::kRefunds:
    case Effect::kOnlyUsesKey:
    case Effect::kExpiresGrant:
    case Effect::kStartsGroup:
      return;
  }
}

// Corrects the times in the books after the clock was set back. Open holds keep the life that they
// had left, and usage is counted in its true window. A time that is already corrected stays as it
// is, so a rewind, like any entry, may be replayed over a state that already reflects it.
void Books::PostRewind(const Rewind& rewind) {
  Rewinds rewinds = *rewinds_;
  rewinds.push_back(rewind);
  rewinds_ = std::make_shared<const Rewinds>(std::move(rewinds));
  holds_.Correct(rewind);
  // Keys that aged by the wrong time may be gone, so their commands must stay too late.
  if (const auto before = retention_.TooLateBefore(rewind.from))
    retention_.too_late_before = std::min(*before, rewind.to);
  for (AccountId id = 0; id < accounts_.size(); ++id) {
    Controls* const controls = accounts_[id].controls;
    if (controls == nullptr || controls->counted_at <= rewind.to) continue;
    controls->counted_at = rewind.Correct(controls->counted_at);
    controls->FindWindow();
    MarkChanged(id);
  }
}

AccountId Books::AddAccount(std::string_view name, std::string_view asset, Seq opened_seq) {
  auto known = asset_ids_.find(asset);
  if (known == asset_ids_.end()) {
    known = asset_ids_.emplace(asset, static_cast<AssetId>(assets_.size())).first;
    assets_.push_back({std::string(asset), opened_seq});
  }
  const AccountId id = accounts_.Add(name, known->second, opened_seq);
  changed_pages_.resize(static_cast<size_t>(id / kPageAccounts + 1));
  return id;
}

void Books::MarkChanged(AccountId account) {
  // Shards share these flags. Reading before writing keeps the cache line valid on every core.
  const std::atomic_ref changed(changed_pages_[static_cast<size_t>(account / kPageAccounts)]);
  if (changed.load(std::memory_order_relaxed) == 0) changed.store(1, std::memory_order_relaxed);
}

std::vector<Turnover> Books::Turnovers() const {
  std::vector<Turnover> turnovers(assets_.size());
  for (const Tally& tally : tallies_) {
    for (size_t asset = 0; asset < tally.turnovers.size(); ++asset)
      turnovers[asset] += tally.turnovers[asset];
  }
  return turnovers;
}

Turnover Books::TurnoverOf(AssetId asset) const {
  Turnover turnover;
  for (const Tally& tally : tallies_) {
    if (asset < tally.turnovers.size()) turnover += tally.turnovers[asset];
  }
  return turnover;
}

Addenda Books::CopyAddenda() const {
  Addenda addenda{.changed_holds = holds_.AllChanged()};
  for (const auto& [asset, scale] : scales_) addenda.scales.push_back(scale);
  return addenda;
}

void Books::ForgetAnchors(Seq up_to) {
  for (Tally& tally : tallies_) {
    std::erase_if(tally.anchors, [&](const Anchor& anchor) { return anchor.seq <= up_to; });
  }
}

std::vector<Anchor> Books::RecentAnchors(Seq after, AccountId account) const {
  std::vector<Anchor> anchors;
  for (const Tally& tally : tallies_) {
    const auto first = std::partition_point(tally.anchors.begin(), tally.anchors.end(),
                                            [&](const Anchor& one) { return one.seq <= after; });
    std::copy_if(first, tally.anchors.end(), std::back_inserter(anchors), [&](const Anchor& one) {
      return account == kNoAccount || one.account == account;
    });
  }
  return anchors;
}

}  // namespace hotledger
