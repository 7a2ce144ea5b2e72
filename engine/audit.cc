#include "engine/audit.h"

#include <algorithm>
#include <boost/sort/spreadsort/integer_sort.hpp>
#include <limits>

#include "absl/container/flat_hash_set.h"
#include "engine/records.h"

namespace hotledger {
namespace {

bool SameOutcome(const Entry& one, const Entry& other) {
  bool same = true;
  ForEachField(one, [&]<class Field>(Field, const auto& value) {
    same = same && value == other.*Field::pointer;
  });
  return same;
}

// All that can be checked of an entry that can't be decided again, and that moved no money.
bool OnlyLinksRefusals(const Entry& entry, const AccountTable& accounts) {
  return entry.moves.empty() && entry.postings.empty() &&
         std::all_of(entry.refused.begin(), entry.refused.end(), [&](const RefusalLink& link) {
           return link.account >= 0 && link.account < accounts.size() &&
                  entry.seq - link.back == accounts[link.account].last_refusal();
         });
}

// Whether an entry's postings are the books plus its moves. That is all that can be checked of a
// refund or late capture whose original has left the node, or a refund that meets a closed grant.
bool AddsUp(const Entry& entry, const Books& books) {
  for (const Posting& posting : entry.postings) {
    if (posting.account < 0 || posting.account >= books.accounts().size()) return false;
    const Account& before = books.accounts()[posting.account];
    if (posting.balance != before.balance + entry.ChangeOf(entry.PartyOf(posting.account)) ||
        posting.held != before.held || posting.version != before.version + 1)
      return false;
  }
  return true;
}

bool IsOfFormat1(const Entry& entry) { return entry.author.kind == Author::Kind::kUnrecorded; }

// Format 1 gave no cause for a refusal, and its windows counted legs rather than commands.
// Its releases were no sequels, and its refusals were not linked.
void AdoptFormat1Details(const Entry& recorded, Entry& decided) {
  if (recorded.op() == kOp<Release>) decided.sequel = 0;
  decided.cause.reset();
  decided.refused.clear();
  for (size_t i = 0; i < std::min(recorded.postings.size(), decided.postings.size()); ++i) {
    decided.postings[i].window_commands = recorded.postings[i].window_commands;
  }
}

void SortByHash(std::vector<KeyRecord>& records) {
  boost::sort::spreadsort::integer_sort(
      records.begin(), records.end(),
      [](const KeyRecord& record, unsigned shift) { return record.hash >> shift; },
      [](const KeyRecord& a, const KeyRecord& b) { return a.hash < b.hash; });
}

uint64_t HashOfAnchorRecord(std::string_view key, std::string_view value) {
  return Hash(value, Hash(key));
}

uint64_t HashOfAnchor(const Anchor& anchor) {
  return HashOfAnchorRecord(AnchorKey(anchor.account, anchor.trail, anchor.seq), Encode(anchor));
}

bool SameTurnover(std::vector<Turnover> stored, const std::vector<Turnover>& all) {
  stored.resize(std::max(stored.size(), all.size()));
  return stored == all;
}

}  // namespace

void Audit::Fingerprint::Add(uint64_t first, Seq second) {
  sum += Hash(BytesOf(std::array{first, static_cast<uint64_t>(second)}));
}

absl::StatusOr<AuditReport> Audit::Run(Store& store, const Tuning& tuning, bool settle,
                                       const Progress& progress) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Engine> engine, Engine::Open(store, tuning));
  while (settle) {
    ASSIGN_OR_RETURN(settle, engine->Maintain());
  }
  Audit audit(*engine);
  RETURN_IF_ERROR(audit.Start());
  const JournalHead& head = engine->journal_.head();
  RETURN_IF_ERROR(store.ScanRecords(RecordKey(RecordKind::kTotals, audit.base_seq_ + 1),
                                    RecordKey(RecordKind::kTotals, head.seq), SIZE_MAX,
                                    [&](std::string_view key, std::string_view /*value*/) {
                                      audit.totals_seqs_.push_back(LastNumberOf(key));
                                      return absl::OkStatus();
                                    }));
  std::reverse(audit.totals_seqs_.begin(), audit.totals_seqs_.end());

  RETURN_IF_ERROR(engine->journal_.Scan(audit.base_seq_ + 1, head.seq, [&](const Entry& entry) {
    if (progress && entry.seq % 65'536 == 0)
      progress(entry.seq - audit.base_seq_, head.seq - audit.base_seq_);
    return audit.Replay(entry);
  }));
  RETURN_IF_ERROR(audit.CheckBooks());
  RETURN_IF_ERROR(audit.CheckAnchors());
  RETURN_IF_ERROR(audit.CheckKeys());
  RETURN_IF_ERROR(MissingAsDamage(audit.CheckKept()));
  return AuditReport{head.seq, audit.books_.accounts().size(), audit.books_.holds().size(),
                     static_cast<uint64_t>(head.checksum), audit.base_seq_};
}

Audit::Audit(Engine& stored)
    : stored_(stored),
      index_(stored.keys_),
      base_seq_(index_.sealed().base_seq()),
      cursor_(stored.journal_),
      books_(stored.store_.identity().hash_seed, stored.tuning_) {}

absl::Status Audit::Start() {
  ASSIGN_OR_RETURN(snapshots_,
                   ListTables(stored_.store_.history().local(), kSnapshotFolder, base_seq_ + 1));
  std::reverse(snapshots_.begin(), snapshots_.end());
  if (const Snapshot* const base = index_.sealed().base.get()) {
    BooksLoader loader = base->LoaderFor(books_);
    RETURN_IF_ERROR(base->Load(loader));
    time_ = base->time();
  }
  retentions_ = {books_.retention()};
  return absl::OkStatus();
}

absl::Status Audit::Replay(const Entry& entry) {
  const Time before = std::exchange(time_, entry.time);
  const std::optional<Rewind>& rewind = entry.rewind;
  if (rewind ? rewind->seq != entry.seq || rewind->to != entry.time || rewind->from < before ||
                   rewind->floor > rewind->to
             : entry.time < before) {
    return JournalDamage(entry.seq, "time runs backwards");
  }
  // Entries of format 1 are checked by older rules, so none may follow an entry of a later format.
  if (IsOfFormat1(entry) && past_format_1_)
    return JournalDamage(entry.seq, "the entry has no author");
  past_format_1_ = !IsOfFormat1(entry);
  RETURN_IF_ERROR(CheckDecision(entry));
  books_.Post(entry);
  if (entry.effect() == Effect::kSetsRetention) retentions_.push_back(books_.retention());
  if (entry.seq % 4096 == 0) CountAnchors();
  // Only the latest closed grants are remembered, so that memory doesn't grow with history.
  constexpr size_t kRememberedGrants = 1 << 18;
  if (ClosedGrants& closed = books_.grants().closed();
      !entry.grants.empty() && closed.count() > kRememberedGrants) {
    closed.NoteStoredBefore(closed.count() - kRememberedGrants);
    closed.ForgetStored();
  }
  for (; !snapshots_.empty() && SeqsOf(snapshots_.back()).last_seq == entry.seq;
       snapshots_.pop_back()) {
    ASSIGN_OR_RETURN(const auto snapshot,
                     Snapshot::Open(stored_.store_.history().local(), snapshots_.back()));
    RETURN_IF_ERROR(snapshot->CheckMatches(books_));
  }

  if (totals_seqs_.empty() || totals_seqs_.back() != entry.seq) return absl::OkStatus();
  totals_seqs_.pop_back();
  RETURN_IF_ERROR(AdvanceTurnover(stored_.store_, entry.seq, totals_));
  if (SameTurnover(totals_.turnovers, books_.Turnovers())) return absl::OkStatus();
  return DerivedDamage(fmt::format("the totals at seq {} differ from the journal's", entry.seq));
}

absl::Status Audit::CheckDecision(const Entry& entry) {
  const auto wrong = [&] {
    return JournalDamage(entry.seq, "the entry is not what the rules decide");
  };
  if (!FollowsGroup(entry))
    return JournalDamage(entry.seq, "an atomic group lacks a step, or has one too many");
  Context context{.books = books_,
                  .group = entry.in_group ? &group_ : nullptr,
                  .rewind = entry.rewind ? &*entry.rewind : nullptr};
  const auto check = [&]<class T>(T&& command) {
    if constexpr (!Read<T>) {
      if (!DecodeCommand(entry.command, command)) return wrong();
      IndexEntry(entry, stored_.hasher_, keys_);
      // A refusal of these kinds doesn't say which entries it was about. So check only that it
      // moved nothing.
      if (std::is_same_v<T, Atomic> || (RefersBack<T> && !entry.ok()) ||
          (IsOfFormat1(entry) && entry.status == Status::kLimitExceeded)) {
        return OnlyLinksRefusals(entry, books_.accounts()) ? absl::OkStatus() : wrong();
      }
      if constexpr (RefersBack<T>) {
        ASSIGN_OR_RETURN(context.original, OriginalOf(entry, OriginalKeyOf(command)));
        if (LacksPrecedents(entry, context.original))
          return AddsUp(entry, books_) ? absl::OkStatus() : wrong();
      } else if constexpr (std::is_same_v<T, ExpireGrant>) {
        if (!FindOverdueGrant(entry)) return wrong();
        context.original.entry = &original_;
      } else if constexpr (std::is_same_v<T, Open>) {
        if (books_.accounts().Find(command.account) != kNoAccount) return wrong();
      } else if constexpr (std::is_same_v<T, DefineAsset>) {
        if (books_.FindScale(command.asset) != nullptr || !command.scale) return wrong();
      }
      if constexpr (!std::is_same_v<T, Atomic>) Decide(command, context, decided_);
      if (IsOfFormat1(entry)) AdoptFormat1Details(entry, decided_);
      if (SameOutcome(decided_, entry)) return absl::OkStatus();
    }
    return wrong();
  };
  Stamp{entry.seq, entry.time, entry.author}.PutOn(decided_, entry.command);
  decided_.in_group = entry.in_group;
  return WithCommandType(entry.op(), check);
}

// Whether `entry` is the next step of the last atomic group, or comes after all of them.
bool Audit::FollowsGroup(const Entry& entry) {
  if (!awaited_steps_.empty()) {
    const bool follows = entry.ok() && entry.in_group &&
                         entry.in_group->back == entry.seq - group_seq_ &&
                         entry.command == awaited_steps_.back();
    awaited_steps_.pop_back();
    return follows;
  }
  if (entry.op() != kOp<Atomic>) return !entry.in_group && !entry.group;
  group_seq_ = entry.seq;
  group_bytes_ = entry.command;
  if (!entry.group || !DecodeCommand(group_bytes_, group_)) return false;
  const std::vector<GroupOutcome::Replay>& replays = entry.group->replays;
  auto replay = replays.begin();
  int64_t step = 0;
  for (Reader steps(group_.commands); entry.ok() && !steps.empty(); ++step) {
    const std::string_view command = steps.Record();
    replay != replays.end() && replay->step == step ? void(++replay)
                                                    : awaited_steps_.push_back(command);
  }
  std::reverse(awaited_steps_.begin(), awaited_steps_.end());
  return std::ssize(awaited_steps_) == entry.group->entries;
}

bool Audit::LacksPrecedents(const Entry& entry, const Original& original) const {
  if (entry.effect() != Effect::kRefunds && !IsLateCapture(entry)) return false;
  bool lacks = entry.original <= base_seq_;
  if (original.entry != nullptr) {
    ForEachClosedGrant(*original.entry, books_.accounts(), [&](AccountId /*account*/, Seq seq) {
      lacks = lacks || !books_.grants().closed().Find(seq);
    });
  }
  return lacks;
}

// Makes `original_` stand for the grant that `entry` expires, if it is open and overdue.
bool Audit::FindOverdueGrant(const Entry& entry) {
  if (entry.postings.size() != 1 || entry.grants.size() != 1) return false;
  const AccountId account = entry.postings.front().account;
  const GrantRank& rank = entry.grants.front().rank;
  return account >= 0 && account < books_.accounts().size() && rank.HasExpiredBy(entry.time) &&
         MakeStandInForGrant(books_.accounts(), account, rank, original_) != nullptr;
}

absl::StatusOr<Original> Audit::OriginalOf(const Entry& entry, std::string_view key) {
  Original original;
  if (entry.original < 1 || entry.original >= entry.seq) return original;
  if (entry.sequel > 1 && entry.original > base_seq_) {
    // CheckKeys shows later that the index is right, and that no two refunds have one number.
    ASSIGN_OR_RETURN(
        const bool found,
        index_.Find(stored_.hasher_.OfSequel(entry.original, entry.sequel - 1),
                    KeyDepth::kAllOnNode, search_, [&](Seq seq) -> absl::StatusOr<bool> {
                      RETURN_IF_ERROR(index_.Read(cursor_, seq, sequel_));
                      return sequel_.KeepIf([&](const Entry& one) {
                        return one.original == entry.original && one.sequel == entry.sequel - 1 &&
                               one.seq < entry.seq;
                      });
                    }));
    if (found) original.last_sequel = sequel_.get();
  }
  const std::optional<Time> deadline = books_.holds().Get(entry.original, original_);
  if (!deadline && entry.original <= base_seq_) return original;
  if (!deadline) RETURN_IF_ERROR(cursor_.Read(entry.original, original_));
  if (LabelsOf(original_.command).key != key) return original;
  original.entry = &original_;
  // Only an expiry may close a hold that is due, and it may close no other.
  original.open = deadline && (*deadline <= entry.time) == (entry.op() == kOp<Expire>);
  return original;
}

absl::Status Audit::CheckBooks() const {
  const Books& stored = stored_.shared_.for_applier();
  const AccountTable& accounts = books_.accounts();
  if (stored.accounts().size() != accounts.size())
    return DerivedDamage("it has other accounts than the journal");
  const auto state = [](const Books& books, AccountId id) {
    const Account& account = books.accounts()[id];
    return std::tuple(account.name(), std::string_view(books.assets()[account.asset].name),
                      account.opened_seq(), account.balance, account.held, account.version,
                      account.last_seq, account.last_refusal(), account.inflow(),
                      account.controls != nullptr ? Encode(*account.controls) : "");
  };
  for (AccountId id = 0; id < accounts.size(); ++id) {
    if (state(stored, id) == state(books_, id)) continue;
    return DerivedDamage(
        fmt::format("account \"{}\" differs from the journal's", accounts[id].name()));
  }
  for (int64_t page = 0;
       books_.grants().size() + stored.grants().size() > 0 && page < PagesFor(accounts.size());
       ++page) {
    if (EncodePage(stored, page) != EncodePage(books_, page))
      return DerivedDamage("the grants differ from the journal's");
  }
  if (stored.CopyAddenda() != books_.CopyAddenda())
    return DerivedDamage("a changed hold or an asset's scale differs from the journal's");
  if (stored.holds().All() != books_.holds().All())
    return DerivedDamage("the open holds differ from the journal's");
  if (*stored.rewinds() != *books_.rewinds())
    return DerivedDamage("the corrections of time differ from the journal's");
  if (stored.retention() != books_.retention())
    return DerivedDamage("the retention differs from the journal's");
  if (stored.Turnovers() != books_.Turnovers())
    return DerivedDamage("the totals differ from the journal's");
  return absl::OkStatus();
}

// Moves the anchors into a fingerprint, so that memory doesn't grow with history.
void Audit::CountAnchors() {
  for (const Anchor& anchor : books_.RecentAnchors())
    anchors_.Add(HashOfAnchor(anchor), anchor.seq);
  books_.ForgetAnchors(kMaxAmount);
}

absl::Status Audit::CheckAnchors() {
  CountAnchors();
  Fingerprint stored;
  // A replay makes again those that a checkpoint stored ahead of their accounts' pages.
  absl::flat_hash_set<uint64_t> recent;
  for (const Anchor& anchor : stored_.shared_.for_applier().RecentAnchors(base_seq_))
    stored.Add(*recent.insert(HashOfAnchor(anchor)).first, anchor.seq);
  RETURN_IF_ERROR(stored_.store_.ScanRecords(
      RecordKey(RecordKind::kAnchor),
      RecordKey(RecordKind::kAnchor, std::numeric_limits<AccountId>::max()), SIZE_MAX,
      [&](std::string_view key, std::string_view value) {
        const uint64_t hash = HashOfAnchorRecord(key, value);
        if (LastNumberOf(key) > base_seq_ && !value.empty() && !recent.contains(hash))
          stored.Add(hash, LastNumberOf(key));
        return absl::OkStatus();
      }));
  return stored == anchors_ ? absl::OkStatus()
                            : DerivedDamage("the index of statements differs from the journal's");
}

// Checks one slice of the hash range at a time, so that memory doesn't grow with history.
absl::Status Audit::CheckKeys() {
  std::vector<KeyRecord> recent = index_.RecentKeys();
  SortByHash(recent);

  Fingerprint stored;
  std::vector<KeyRecord> records;
  auto next_recent = recent.begin();
  HashSlice slice{
      .bits = BitsToSplit(stored_.journal_.head().seq - base_seq_, stored_.tuning_.key_step_size)};
  for (; slice.index < slice.count(); ++slice.index) {
    records.clear();
    for (const KeyRun& run : index_.sealed().runs)
      RETURN_IF_ERROR(run.Read(stored_.store_, slice, records));
    for (const KeyRecord& record : records) {
      if (record.seq > index_.sealed().cold_seq && !index_.MayBeSealed(record.hash))
        return DerivedDamage("the key filter lacks a key");
    }
    for (; next_recent != recent.end() && slice.Has(next_recent->hash); ++next_recent)
      records.push_back(*next_recent);
    std::erase_if(records, [&](const KeyRecord& record) { return record.seq <= base_seq_; });
    for (const KeyRecord& record : records) stored.Add(record.hash, record.seq);
    RETURN_IF_ERROR(CheckKeysDiffer(records));
  }
  return stored == keys_ ? absl::OkStatus()
                         : DerivedDamage("the key index differs from the journal's");
}

absl::Status Audit::CheckKeysDiffer(std::vector<KeyRecord>& records) {
  SortByHash(records);
  for (auto first = records.begin(), end = first; first != records.end(); first = end) {
    end = std::find_if(first, records.end(),
                       [&](const KeyRecord& one) { return one.hash != first->hash; });
    if (end - first == 1) continue;
    std::vector<Seq> seqs;
    std::transform(first, end, std::back_inserter(seqs),
                   [](const KeyRecord& one) { return one.seq; });
    std::sort(seqs.begin(), seqs.end());
    seqs.erase(std::unique(seqs.begin(), seqs.end()), seqs.end());
    RETURN_IF_ERROR(CheckNoRepeat(seqs));
  }
  return absl::OkStatus();
}

// `seqs` are those of one hash, in order.
absl::Status Audit::CheckNoRepeat(const std::vector<Seq>& seqs) {
  struct Use {
    Seq seq;
    Time time;
    bool kept;
  };
  absl::flat_hash_map<std::string, Use> keys;
  absl::flat_hash_set<std::pair<Seq, int64_t>> sequels;
  for (const Seq seq : seqs) {
    RETURN_IF_ERROR(cursor_.Read(seq, original_));
    const Entry& entry = original_;
    if (entry.sequel != 0 && !sequels.emplace(entry.original, entry.sequel).second) {
      return JournalDamage(seq,
                           fmt::format("it overlooks an earlier refund of seq {}", entry.original));
    }
    if (KeyOf(entry).empty()) continue;
    const Use use{seq, entry.time, IsKept(entry)};
    const auto [known, added] = keys.emplace(std::string(LabelsOf(entry.command).key), use);
    const Use first = std::exchange(known->second, use);
    if (added) continue;
    const Retention& retention = *std::find_if(retentions_.rbegin(), retentions_.rend(),
                                               [&](const Retention& one) { return one.seq < seq; });
    // A rewind changes how old a key is, in ways that are not worth working out again.
    const bool forgotten = books_.rewinds()->empty()
                               ? retention.HasForgotten(first.time, entry.time)
                               : retention.seq != 0;
    if (first.kept || !forgotten)
      return JournalDamage(seq, fmt::format("its key is also that of seq {}", first.seq));
  }
  return absl::OkStatus();
}

// Every entry that the base has kept must be found by its seq and by its key.
absl::Status Audit::CheckKept() {
  if (base_seq_ == 0) return absl::OkStatus();
  OwnedEntry kept;
  for (const ObjectInfo& object : index_.sealed().base->header().kept) {
    ASSIGN_OR_RETURN(const auto table, Table::Open(stored_.store_.history().local(), object));
    RETURN_IF_ERROR(table->Scan(1, kMaxAmount, [&](Seq seq, std::string_view bytes) {
      RETURN_IF_ERROR(kept.Decode(seq, bytes));
      const Entry& entry = *kept.get();
      RETURN_IF_ERROR(index_.Read(cursor_, seq, sequel_));
      bool found = sequel_.get() != nullptr && sequel_.get()->command == entry.command &&
                   SameOutcome(*sequel_.get(), entry);
      if (found && !KeyOf(entry).empty()) {
        ASSIGN_OR_RETURN(found, index_.Find(stored_.hasher_.OfKey(LabelsOf(entry.command).key),
                                            KeyDepth::kRemembered, search_, [&](Seq one) {
                                              return absl::StatusOr<bool>(one == seq);
                                            }));
      }
      return found ? absl::OkStatus()
                   : DerivedDamage(fmt::format("the kept entry {} is missing", seq));
    }));
  }
  return absl::OkStatus();
}

}  // namespace hotledger
