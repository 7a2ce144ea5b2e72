#include "tools/cli/scales.h"

#include <algorithm>
#include <variant>

#include "engine/access/scope.h"
#include "engine/format/schema.h"
#include "tools/common/scaled_text.h"

namespace hotledger {

int Scales::OfStated(std::optional<int64_t> scale) const {
  if (minor_units_) return 0;
  return static_cast<int>(std::clamp<int64_t>(scale.value_or(0), 0, kMaxScale));
}

Reply Scales::Ask(const Command& read) {
  if (!failure_.ok()) return failure_;
  Reply reply = ledger_->Run(read);
  if (IsFinal(reply.status)) {
    has_read_ = true;
  } else if (reply.message != DenialMessage(Denial::kOp)) {
    failure_ = reply;
  } else {
    const Reply ledger = Ask(Position{});
    if (ledger.ok() && !ledger.has_scales) return {};
    withheld_ = true;
  }
  return reply;
}

Decimals Scales::OfAccount(std::string_view account) {
  if (minor_units_) return {};
  if (const auto known = accounts_.find(account); known != accounts_.end()) return known->second;
  const Reply reply = Ask(Balance{account});
  const Decimals decimals = {reply.accounts.empty() ? 0 : OfStated(reply.accounts.front().scale),
                             reply.status};
  accounts_.emplace(account, decimals);
  return decimals;
}

std::vector<Decimals> Scales::OfLegs(const Command& command) {
  std::vector<Decimals> legs;
  std::visit(
      [&]<class T>(const T& fields) {
        if constexpr (RefersBack<T>) {
          legs = OfKey(OriginalKeyOf(fields));
        } else if constexpr (requires { fields.account; }) {
          legs = {OfAccount(fields.account)};
        } else if constexpr (requires { fields.legs; }) {
          for (const Leg& leg : fields.legs) {
            legs.push_back(OfAccount(leg.from != kOutside ? leg.from : leg.to));
          }
        }
      },
      command);
  if (legs.empty()) legs.emplace_back();
  return legs;
}

std::optional<Command> Scales::Recorded(std::string_view key) {
  return ledger_ != nullptr ? Ask(Lookup{key}).command.Decode() : std::nullopt;
}

std::vector<Decimals> Scales::OfKey(std::string_view key) {
  if (minor_units_) return {Decimals{}};
  const Reply found = Ask(Lookup{key});
  const std::optional<Command> command = found.command.Decode();
  if (!command || !found.reply) return {{.status = found.status}};
  if (!found.reply->ok()) return {{.status = found.reply->status}};

  // Most entries are of one asset. That spares the search for the legs of a capture, whose hold may
  // have left the node.
  std::vector<Decimals> named;
  for (const AccountState& one : found.reply->accounts) named.push_back(OfAccount(one.account));
  const bool alike = std::all_of(named.begin(), named.end(), [&](const Decimals& one) {
    return one.count == named.front().count && one.status == Status::kOk;
  });
  if (alike && !named.empty()) return {named.front()};
  // Under a retention a key can be used again, so entries can refer to each other.
  if (std::find(followed_.begin(), followed_.end(), key) != followed_.end()) {
    return {{.status = Status::kNotFound}};
  }
  followed_.emplace_back(key);
  std::vector<Decimals> legs = OfLegs(*command);
  followed_.pop_back();
  return legs;
}

}  // namespace hotledger
