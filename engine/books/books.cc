#include "engine/books/books.h"

#include <atomic>
#include <bit>

namespace hotledger {

Books::Books(uint64_t hash_seed, const Tuning& tuning)
    : anchor_mask_(tuning.anchor_versions - 1),
      accounts_(hash_seed),
      tallies_(static_cast<size_t>(tuning.shards)) {
  INVARIANT(std::has_single_bit(static_cast<uint64_t>(tuning.anchor_versions)));
}

void Books::Post(const Entry& entry, size_t shard) {
  if (!entry.ok()) return;
  if (entry.effect() != Effect::kMovesMoney) PostEffect(entry);
  Tally& tally = tallies_[shard];
  for (const Posting& posting : entry.postings) {
    INVARIANT(posting.account >= 0 && posting.account < accounts_.size());
    Account& account = accounts_[posting.account];
    account.balance = posting.balance;
    account.held = posting.held;
    account.version = posting.version;
    account.last_seq = entry.seq;
    if (Controls* const controls = account.controls) {
      controls->window_spent = posting.window_spent;
      controls->window_commands = posting.window_commands;
      controls->counted_at = entry.time;
    }
    MarkChanged(posting.account);
    if ((posting.version & anchor_mask_) == 0)
      tally.anchors.push_back({posting.account, entry.seq});
  }
  AddTurnover(entry, accounts_, tally.turnovers);
}

// Applies all that an entry changes besides balances. No shard loop runs meanwhile.
void Books::PostEffect(const Entry& entry) {
  switch (entry.effect()) {
    case Effect::kOpensAccount: {
      const auto open = CommandOf<Open>(entry);
      return MarkChanged(AddAccount(open.account, open.asset, entry.seq));
    }
    case Effect::kChangesSettings: {
      Settings& settings = accounts_.ControlsOf(entry.postings.front().account).settings;
      settings = Configured(settings, CommandOf<Configure>(entry));
      return;
    }
    case Effect::kPlacesHold:
      return holds_.Add(entry);
    case Effect::kCapturesHold:
    case Effect::kFreesHold:
      return holds_.Close(entry);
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
    MarkChanged(id);
  }
}

AccountId Books::AddAccount(std::string_view name, std::string_view asset, Seq opened_seq) {
  const auto [known, added] = asset_ids_.try_emplace(absl::string_view(asset.data(), asset.size()),
                                                     static_cast<AssetId>(assets_.size()));
  if (added) assets_.push_back({std::string(asset), opened_seq});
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

void Books::ForgetAnchors(Seq up_to) {
  for (Tally& tally : tallies_) {
    std::erase_if(tally.anchors, [&](const Anchor& anchor) { return anchor.seq <= up_to; });
  }
}

std::vector<Anchor> Books::RecentAnchors() const {
  std::vector<Anchor> anchors;
  for (const Tally& tally : tallies_) {
    anchors.insert(anchors.end(), tally.anchors.begin(), tally.anchors.end());
  }
  return anchors;
}

}  // namespace hotledger
