// What the rest of the program needs to know about a kind of command. schema.h gives each its
// traits.

#ifndef ENGINE_FORMAT_OP_TRAITS_H_
#define ENGINE_FORMAT_OP_TRAITS_H_

#include <array>
#include <cstdint>
#include <string_view>

namespace hotledger {

// What a token may do. Each role may do all that those before it may.
enum class Role : uint8_t { kRead, kSpend, kAdmin };
inline constexpr std::array<std::string_view, 3> kRoleNames = {"read", "spend", "admin"};
inline std::string_view RoleName(Role role) { return kRoleNames.at(static_cast<size_t>(role)); }

// What a command does when it succeeds. Code that depends on this switches over every value, so a
// new effect doesn't compile until each of those places has handled it.
enum class Effect : uint8_t {
  kReads,
  kOpensAccount,
  kMovesMoney,
  kPlacesHold,
  kCapturesHold,
  kFreesHold,
  kRefunds,
  kChangesSettings,
  kOnlyUsesKey,
  kMovesClock,
  kSetsRetention,
  kChangesHold,
  kExpiresGrant,
  kDefinesAsset,
  kStartsGroup,
};

// Where a command can be sent from.
enum class Source : uint8_t {
  kAnyProtocol,  // JSON, the command line and the binary protocol.
  kBinaryOnly,
  kLedgerOnly,  // The ledger writes it by itself.
};

// What a command touches, which decides whether a token that is narrowed by a prefix may send it.
enum class Reach : uint8_t {
  // Only the accounts and keys in its fields, and the entries that those lead to. A read whose
  // reply
  // may show others has to cut it down: see engine/access/visibility.h.
  kWithinScope,
  kWholeLedger,
};

struct OpTraits {
  // There are no defaults, so that no command is left with a trait that nobody chose.
  constexpr OpTraits(std::string_view op_name, Effect op_effect, Role least_role, Source op_source,
                     Reach op_reach, std::string_view op_summary)
      : name(op_name),
        effect(op_effect),
        role(least_role),
        source(op_source),
        reach(op_reach),
        summary(op_summary) {}

  std::string_view name;
  Effect effect;
  Role role;  // The lowest role that may send the command.
  Source source;
  Reach reach;
  std::string_view summary;
};

// What the legs of an entry stand for.
enum class LegEffect : uint8_t { kNoLegs, kMoved, kReserved, kFreed };

constexpr std::string_view LegEffectName(LegEffect effect) {
  switch (effect) {
    case LegEffect::kMoved:
      return "moved";
    case LegEffect::kReserved:
      return "reserved";
    case LegEffect::kFreed:
      return "freed";
    case LegEffect::kNoLegs:
      break;
  }
  return "";
}

constexpr LegEffect LegEffectOf(Effect effect) {
  switch (effect) {
    case Effect::kMovesMoney:
    case Effect::kCapturesHold:
    case Effect::kRefunds:
    case Effect::kExpiresGrant:
      return LegEffect::kMoved;
    case Effect::kPlacesHold:
    case Effect::kChangesHold:
      return LegEffect::kReserved;
    case Effect::kFreesHold:
      return LegEffect::kFreed;
    case Effect::kReads:
    case Effect::kOpensAccount:
    case Effect::kChangesSettings:
    case Effect::kOnlyUsesKey:
    case Effect::kMovesClock:
    case Effect::kSetsRetention:
    case Effect::kDefinesAsset:
    case Effect::kStartsGroup:
      break;
  }
  return LegEffect::kNoLegs;
}

}  // namespace hotledger

#endif  // ENGINE_FORMAT_OP_TRAITS_H_
