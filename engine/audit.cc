#include "engine/audit.h"

#include <algorithm>
#include <boost/sort/spreadsort/integer_sort.hpp>
#include <limits>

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

bool MovesNothing(const Entry& entry) { return entry.moves.empty() && entry.postings.empty(); }

bool IsOfFormat1(const Entry& entry) { return entry.author.kind == Author::Kind::kUnrecorded; }

// Format 1 gave no cause for a refusal, and its windows counted legs rather than commands.
void AdoptFormat1Details(const Entry& recorded, Entry& decided) {
  decided.cause.reset();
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
  const JournalHead& head = engine->journal_.head();
  RETURN_IF_ERROR(store.ScanRecords(RecordKey(RecordKind::kTotals),
                                    RecordKey(RecordKind::kTotals, head.seq), SIZE_MAX,
                                    [&](std::string_view key, std::string_view /*value*/) {
                                      audit.totals_seqs_.push_back(LastNumberOf(key));
                                      return absl::OkStatus();
                                    }));
  std::reverse(audit.totals_seqs_.begin(), audit.totals_seqs_.end());

  RETURN_IF_ERROR(engine->journal_.Scan(1, head.seq, [&](const Entry& entry) {
    if (progress && entry.seq % 65'536 == 0) progress(entry.seq, head.seq);
    return audit.Replay(entry);
  }));
  RETURN_IF_ERROR(audit.CheckBooks());
  RETURN_IF_ERROR(audit.CheckAnchors());
  RETURN_IF_ERROR(audit.CheckKeys());
  return AuditReport{head.seq, audit.books_.accounts().size(), audit.books_.holds().size(),
                     static_cast<uint64_t>(head.checksum)};
}

Audit::Audit(Engine& stored)
    : stored_(stored),
      cursor_(stored.journal_),
      books_(stored.store_.identity().hash_seed, stored.tuning_) {}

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
  if (entry.effect() == Effect::kRefunds && entry.ok()) last_refunds_[entry.original] = entry.seq;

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
  const auto check = [&]<class T>(T&& command) {
    if constexpr (!Read<T>) {
      if (!DecodeCommand(entry.command, command)) return wrong();
      KeyHash key_hash = 0;
      if constexpr (KeyedWrite<T>) key_hash = stored_.hasher_.OfKey(command.key);
      IndexEntry(entry, key_hash, stored_.hasher_, keys_);
      if (IsOfFormat1(entry) && entry.status == Status::kLimitExceeded) {
        return MovesNothing(entry) ? absl::OkStatus() : wrong();
      }
      if constexpr (RefersBack<T>) {
        // A refusal doesn't say which entry it was about. So check only that it moved nothing.
        if (!entry.ok()) return MovesNothing(entry) ? absl::OkStatus() : wrong();
        ASSIGN_OR_RETURN(const Original original, OriginalOf(entry, OriginalKeyOf(command)));
        Decide(command, original, books_.accounts(), decided_);
      } else if constexpr (std::is_same_v<T, SetClock>) {
        Decide(command, entry.rewind, books_.accounts(), decided_);
      } else {
        Decide(command, books_.accounts(), decided_);
      }
      if constexpr (std::is_same_v<T, Open>) {
        if (books_.accounts().Find(command.account) != kNoAccount) return wrong();
      }
      if (IsOfFormat1(entry)) AdoptFormat1Details(entry, decided_);
      if (SameOutcome(decided_, entry)) return absl::OkStatus();
    }
    return wrong();
  };
  decided_.seq = entry.seq;
  decided_.time = entry.time;
  decided_.author = entry.author;
  decided_.command = entry.command;
  return WithCommandType(entry.op(), check);
}

absl::StatusOr<Original> Audit::OriginalOf(const Entry& entry, std::string_view key) {
  Original original;
  if (entry.original < 1 || entry.original >= entry.seq) return original;
  if (const auto last = last_refunds_.find(entry.original); last != last_refunds_.end()) {
    RETURN_IF_ERROR(cursor_.Read(last->second, sequel_));
    original.last_sequel = &sequel_;
  }
  const std::optional<Time> deadline = books_.holds().Get(entry.original, original_);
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
                      account.last_seq,
                      account.controls != nullptr ? Encode(*account.controls) : "");
  };
  for (AccountId id = 0; id < accounts.size(); ++id) {
    if (state(stored, id) == state(books_, id)) continue;
    return DerivedDamage(
        fmt::format("account \"{}\" differs from the journal's", accounts[id].name()));
  }
  if (stored.holds().All() != books_.holds().All())
    return DerivedDamage("the open holds differ from the journal's");
  if (*stored.rewinds() != *books_.rewinds())
    return DerivedDamage("the corrections of time differ from the journal's");
  if (stored.Turnovers() != books_.Turnovers())
    return DerivedDamage("the totals differ from the journal's");
  return absl::OkStatus();
}

absl::Status Audit::CheckAnchors() {
  Fingerprint stored;
  Fingerprint wanted;
  for (const Anchor& anchor : books_.RecentAnchors())
    wanted.Add(static_cast<uint64_t>(anchor.account), anchor.seq);
  for (const Anchor& anchor : stored_.shared_.for_applier().RecentAnchors()) {
    stored.Add(static_cast<uint64_t>(anchor.account), anchor.seq);
  }
  RETURN_IF_ERROR(stored_.store_.ScanRecords(
      RecordKey(RecordKind::kAnchor),
      RecordKey(RecordKind::kAnchor, std::numeric_limits<AccountId>::max()), SIZE_MAX,
      [&](std::string_view key, std::string_view /*value*/) {
        const AccountId account = LastNumberOf(key.substr(0, key.size() - sizeof(Seq)));
        stored.Add(static_cast<uint64_t>(account), LastNumberOf(key));
        return absl::OkStatus();
      }));
  return stored == wanted ? absl::OkStatus()
                          : DerivedDamage("the index of statements differs from the journal's");
}

// Checks one slice of the hash range at a time, so that memory doesn't grow with history.
absl::Status Audit::CheckKeys() {
  const KeyIndex::View index(stored_.keys_);
  std::vector<KeyRecord> recent = index.RecentKeys();
  SortByHash(recent);

  Fingerprint stored;
  std::vector<KeyRecord> records;
  auto next_recent = recent.begin();
  HashSlice slice{.bits = BitsToSplit(stored_.journal_.head().seq, stored_.tuning_.key_step_size)};
  for (; slice.index < slice.count(); ++slice.index) {
    records.clear();
    for (const KeyRun& run : index.runs())
      RETURN_IF_ERROR(run.Read(stored_.store_, slice, records));
    for (const KeyRecord& record : records) {
      if (!index.MayBeSealed(record.hash)) return DerivedDamage("the key filter lacks a key");
    }
    for (; next_recent != recent.end() && slice.Has(next_recent->hash); ++next_recent)
      records.push_back(*next_recent);
    for (const KeyRecord& record : records) stored.Add(record.hash, record.seq);
    RETURN_IF_ERROR(CheckKeysDiffer(records));
  }
  return stored == keys_ ? absl::OkStatus()
                         : DerivedDamage("the key index differs from the journal's");
}

absl::Status Audit::CheckKeysDiffer(std::vector<KeyRecord>& records) {
  SortByHash(records);
  absl::flat_hash_map<std::string, Seq> seen;  // Among the records of one hash.
  for (size_t i = 0; i < records.size(); ++i) {
    const bool follows = i > 0 && records[i - 1].hash == records[i].hash;
    if (!follows && (i + 1 == records.size() || records[i + 1].hash != records[i].hash)) continue;
    if (!follows) seen.clear();
    RETURN_IF_ERROR(cursor_.Read(records[i].seq, original_));
    if (!IsKeyedWrite(original_.op())) continue;
    const auto [first, added] =
        seen.emplace(std::string(LabelsOf(original_.command).key), records[i].seq);
    if (first->second != records[i].seq) {
      return JournalDamage(records[i].seq,
                           fmt::format("its key is also that of seq {}", first->second));
    }
  }
  return absl::OkStatus();
}

}  // namespace hotledger
