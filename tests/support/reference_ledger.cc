// How ReferenceLedger treats keys, permissions and atomic groups, and how it records an entry.

#include "tests/support/reference_ledger.h"

#include <algorithm>

#include "engine/format/command_codec.h"

namespace hotledger {

Seq ReferenceLedger::EndOfGroup(Seq seq) const {
  if (seq == 0) return 0;
  return std::max(seq, At(At(seq).group != 0 ? At(seq).group : seq).end);
}

void ReferenceLedger::ForgetAfter(Seq seq) {
  if (seq == last_seq()) return;
  history_.resize(static_cast<size_t>(seq));
  present_ = {};
  for (const auto& record : history_) Note(*record);
}

void ReferenceLedger::Note(const Record& record) {
  for (const auto& [name, wallet] : record.after) present_.wallets[name] = &wallet;
  if (record.hold && record.hold->state == "open") {
    present_.open_holds[record.op == "hold" ? record.seq() : record.original] = &*record.hold;
  } else if (record.hold) {
    present_.open_holds.erase(record.original);
  }
  if (record.scale) present_.scales[record.scale->first] = &record;
  if (record.correction) present_.rewinds.push_back(&record);
  if (record.retention) present_.retention = *record.retention;
}

// The latest use of `key`, if the node still has it.
const reference::Record* ReferenceLedger::Find(std::string_view key) const {
  for (Seq seq = key.empty() ? 0 : last_seq(); seq > 0; --seq) {
    if (At(seq).key != key) continue;
    return seq > base_seq || At(seq).kept || present_.open_holds.contains(seq) ? &At(seq) : nullptr;
  }
  return nullptr;
}

// The same, if it still stops a repeat.
const reference::Record* ReferenceLedger::FindRepeated(std::string_view key) const {
  const Record* const first = Find(key);
  return first != nullptr && (first->kept || present_.open_holds.contains(first->seq()) ||
                              TrueTime(first->seq()) + std::chrono::minutes(1) >= TooLateBefore())
             ? first
             : nullptr;
}

// What the command's `hold` or `of` refers to.
const reference::Record* ReferenceLedger::FindOriginal(const Command& command) const {
  const Record* const record = std::visit(
      [&](const auto& fields) -> const Record* {
        if constexpr (requires { fields.hold; }) return Find(fields.hold);
        if constexpr (requires { fields.of; }) return Find(fields.of);
        return nullptr;
      },
      command);
  return record != nullptr &&
                 (record->seq() > base_seq || present_.open_holds.contains(record->seq()))
             ? record
             : nullptr;
}

// The last entry that changed a hold or refunded a payment, or else `original` itself.
const reference::Record& ReferenceLedger::Latest(const Record& original) const {
  for (Seq seq = last_seq(); seq > original.seq(); --seq) {
    if (At(seq).original == original.seq() && (At(seq).hold || At(seq).op == "refund"))
      return At(seq);
  }
  return original;
}

std::optional<Time> ReferenceLedger::TooLateBefore() const {
  const reference::KeyRetention& retention = present_.retention;
  if (retention.keys_ms == kNoLimit) return retention.too_late_before;
  return std::max(retention.too_late_before.value_or(Time::min()),
                  now_ - std::chrono::milliseconds(retention.keys_ms));
}

bool ReferenceLedger::IsTooLate(const Record& record) const {
  return record.happened_at && record.happened_at < TooLateBefore();
}

bool ReferenceLedger::OnlyAdminMay(const Command& command) const {
  const Record* const original = FindOriginal(command);
  if (original == nullptr) return false;
  if (original->sender.admin) return true;
  const auto* refund = std::get_if<Refund>(&command);
  if (refund == nullptr || !original->IsRefundable()) return false;
  for (size_t leg = 0; leg < original->legs.size(); ++leg) {
    const std::string& payer = original->legs[leg].to;
    const Amount back =
        leg < refund->amounts.size() ? refund->amounts[leg] : RefundableOf(*original, leg);
    if (back > 0 && payer != kOutside &&
        present_.wallets.at(payer)->settings.frozen != Frozen::kNone)
      return true;
  }
  return false;
}

Reply ReferenceLedger::Run(const Command& command, const Sender& sender) {
  return std::visit(
      [&](const auto& fields) {
        if constexpr (requires { Answer(fields); }) return Answer(fields);
        return std::holds_alternative<Entries>(command) ? Reply{} : Write(command, sender, nullptr);
      },
      command);
}

// The parts of a record that don't depend on what comes of its command.
reference::Record ReferenceLedger::Describe(const Command& command, const Sender& sender,
                                            const Record* group) const {
  Record record{.op = std::string(kOps.at(command.index()).name), .sender = sender};
  std::visit(
      [&](const auto& fields) {
        record.command = EncodeCommand(fields);
        if constexpr (requires { fields.key; }) record.key = fields.key;
        if constexpr (requires { fields.memo; }) record.memo = fields.memo;
        if constexpr (requires { fields.keep_key; }) {
          record.happened_at = fields.happened_at;
          record.kept = fields.keep_key || fields.happened_at > now_ + std::chrono::minutes(1);
          for (const Tag& tag : fields.tags.Unpack()) record.tags.emplace(tag.name, tag.value);
        }
      },
      command);
  record.kept = record.kept || record.op == "adopt" || record.op == "retain";
  if (group != nullptr) {
    record.group = group->seq();
    record.kept = record.kept || group->kept;
    record.tags.insert(group->tags.begin(), group->tags.end());
  }
  return record;
}

// A step is recorded like any other write. If it is refused, its group takes that back.
Reply ReferenceLedger::Write(const Command& command, const Sender& sender, const Record* group) {
  const Record described = Describe(command, sender, group);
  if (const Record* const first = FindRepeated(described.key)) {
    if (group != nullptr) return {.status = Status::kKeyUsed};
    if (first->op != "cancel" && first->op != "adopt" && first->command != described.command)
      return {.status = Status::kKeyConflict, .first = std::make_shared<Reply>(first->reply)};
    Reply again = first->reply;
    again.replayed = true;
    return again;
  }
  if (IsTooLate(described)) return {.status = Status::kTooLate};
  if (!sender.admin && OnlyAdminMay(command)) return {.status = Status::kUnauthorized};
  if (const auto* atomic = std::get_if<Atomic>(&command)) return WriteGroup(*atomic, described);

  Work work{described};
  Reply reply = std::visit(
      [&]<class T>(const T& fields) -> Reply {
        if constexpr (requires { fields.force; }) work.force = fields.force;
        if constexpr (requires { Do(fields, work); }) return Do(fields, work);
        return {.status = std::is_same_v<T, Adopt> ? Status::kAdopted : Status::kCancelled};
      },
      command);
  if (reply.replayed || reply.status == Status::kInvalid ||
      reply.status == Status::kAccountExists || reply.status == Status::kAssetDefined)
    return reply;
  if (!reply.ok()) return Refuse(command, described, std::move(reply));
  work.record.reply = std::move(reply);
  return Append(std::move(work));
}

Reply ReferenceLedger::WriteGroup(const Atomic& atomic, const Record& described) {
  const Seq before = last_seq();
  Append({described});
  Record& group = *history_.back();
  group.key.clear();  // No step can refer to its own group.
  for (const Command& step : reference::StepsOf(atomic)) {
    Reply reply = Write(step, described.sender, &group);
    if (reply.ok()) {
      group.reply.replies.push_back(std::move(reply));
      continue;
    }
    reply.step = std::ssize(group.reply.replies);
    // Only a step that the rules refused has an entry.
    const std::set<std::string> names =
        reply.seq != 0 ? At(reply.seq).refused_for : std::set<std::string>();
    ForgetAfter(before);
    if (reply.status == Status::kTooLate || reply.status == Status::kUnauthorized) return reply;
    return Refuse(atomic, described, std::move(reply), names);
  }
  group.key = described.key;
  group.end = last_seq();
  return group.reply;
}

// Records a refusal, for `names` and for all the accounts that the command names.
Reply ReferenceLedger::Refuse(const Command& command, Record described, Reply reply,
                              std::set<std::string> names) {
  const auto* const atomic = std::get_if<Atomic>(&command);
  for (const Command& each :
       atomic != nullptr ? reference::StepsOf(*atomic) : std::vector{command}) {
    Legs legs;
    std::visit(
        [&]<class T>(const T& fields) {
          if constexpr (requires { fields.account; }) names.emplace(fields.account);
          if constexpr (OneOf<T, Credit, Deduct>)
            legs.push_back({std::string(fields.account), std::string(kOutside)});
          if constexpr (requires { fields.legs; }) {
            for (const Leg& leg : fields.legs)
              legs.push_back({std::string(leg.from), std::string(leg.to)});
          }
        },
        each);
    for (const HeldLeg& leg : legs) names.insert({leg.from, leg.to});
    if (atomic == nullptr) described.wanted = legs;
  }
  if (const Record* const original = FindOriginal(command)) {
    for (const auto& [name, wallet] : original->after) names.insert(name);
  }
  std::erase_if(names, [&](const std::string& name) { return !present_.wallets.contains(name); });
  described.refused_for = std::move(names);
  described.reply = std::move(reply);
  return Append({std::move(described)});
}

Reply ReferenceLedger::Append(Work work) {
  Record& record = work.record;
  record.reply.seq = last_seq() + 1;
  record.reply.time = now_;
  for (const HeldLeg& leg : record.legs) record.reply.amounts.push_back(leg.amount);
  for (const std::string& name : work.names) {
    Wallet& wallet = record.after.at(name);
    wallet.PayDebt(now_);
    wallet.previous = std::exchange(wallet.seq, record.seq());
    const std::optional<Amount> alert = wallet.settings.alert_below;
    record.reply.accounts.push_back(
        {.account = name,
         .balance = wallet.Balance(),
         .available = wallet.Available(),
         .version = ++wallet.version,
         .lapsed = wallet.lapsed > 0 ? std::optional(wallet.lapsed) : std::nullopt,
         .low = alert && present_.wallets.at(name)->Available() >= *alert &&
                wallet.Available() < *alert});
  }
  Note(*history_.emplace_back(std::make_shared<Record>(std::move(record))));
  return history_.back()->reply;
}

}  // namespace hotledger
