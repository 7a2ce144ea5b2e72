// What an entry records of grants, and of the money that a hold has reserved.

#ifndef ENGINE_JOURNAL_GRANT_PARTS_H_
#define ENGINE_JOURNAL_GRANT_PARTS_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include "engine/format/fields.h"

namespace hotledger {

// Identifies a grant, and gives its place in the order of spending. It never changes.
struct GrantRank {
  bool operator==(const GrantRank&) const = default;
  bool operator<(const GrantRank& other) const {
    return std::tuple(priority, deadline.value_or(Time::max()), seq) <
           std::tuple(other.priority, other.deadline.value_or(Time::max()), other.seq);
  }
  bool HasExpiredBy(Time time) const { return deadline && *deadline <= time; }

  Seq seq = 0;  // That of its credit. 0 stands for plain money.
  int64_t priority = 0;
  std::optional<Time> deadline{};
};
BOOST_DESCRIBE_STRUCT(GrantRank, (), (seq, priority, deadline))

// A grant is open while something remains of it. A refund can open it again.
struct GrantFunds {
  bool operator==(const GrantFunds&) const = default;
  Amount free() const { return remaining - held; }
  std::string_view key() const {
    const std::string_view text = label;
    return text.substr(0, text.find('\0'));
  }
  std::string_view tags() const { return std::string_view(label).substr(key().size() + 1); }

  Amount remaining = 0;  // Includes `held`.
  Amount held = 0;
  Amount lapsed = 0;     // All of it that has gone to @outside because it was too late.
  InlineString label{};  // Its key, a zero byte, and its packed tags.
};
BOOST_DESCRIBE_STRUCT(GrantFunds, (), (remaining, held, lapsed, label))

struct RankedGrant {
  GrantRank rank{};
  GrantFunds funds{};
};
BOOST_DESCRIBE_STRUCT(RankedGrant, (), (rank, funds))

// A grant as an entry left it. It has its label only if it was not open before.
struct GrantChange {
  bool operator==(const GrantChange&) const = default;

  int64_t party = 0;
  GrantRank rank{};
  GrantFunds funds{};
};
BOOST_DESCRIBE_STRUCT(GrantChange, (), (party, rank, funds))

// Part of what a leg spent or reserved. A leg's draws are in the order in which they were taken,
// and whatever they leave of its amount came last, from plain money.
struct Draw {
  bool operator==(const Draw&) const = default;

  int64_t leg = 0;
  int64_t change = 0;  // The grant's place among the entry's changes, from 1, or 0 for plain money.
  Amount amount = 0;
};
BOOST_DESCRIBE_STRUCT(Draw, (), (leg, change, amount))

// A Draw that can be read without its entry.
struct Piece {
  bool operator==(const Piece&) const = default;

  int64_t leg = 0;
  GrantRank grant{};
  Amount amount = 0;
};
BOOST_DESCRIBE_STRUCT(Piece, (), (leg, grant, amount))

// What an open hold reserves.
struct Reservation {
  bool operator==(const Reservation&) const = default;

  List<Amount> amounts{};
  std::vector<Piece> pins{};  // In order of leg.
};
BOOST_DESCRIBE_STRUCT(Reservation, (), (amounts, pins))

}  // namespace hotledger

#endif  // ENGINE_JOURNAL_GRANT_PARTS_H_
