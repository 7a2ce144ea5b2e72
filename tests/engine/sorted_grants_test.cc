#include "engine/books/sorted_grants.h"

#include <map>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/testing.h"

namespace hotledger {
namespace {

// The list grows to many runs and empties again, twice. Half of the labels are too long to be
// inline.
TEST(SortedGrants, AgreesWithAMapWhereverGrantsJoinAndLeave) {
  std::mt19937 random(1);  // NOLINT(cert-msc*): the test must be repeatable.
  const auto below = [&](int64_t bound) { return static_cast<int64_t>(random()) % bound; };
  SortedGrants grants;
  std::map<GrantRank, GrantFunds> model;
  for (Seq seq = 1; seq <= 8000; ++seq) {
    const bool growing = seq % 4000 < 1500;
    const GrantRank rank{seq, below(3),
                         Time(std::chrono::seconds(below(2) == 0 ? seq : below(99)))};
    if (below(4) < (growing ? 3 : 1)) {
      const GrantFunds funds{
          .remaining = seq,
          .label = InlineString(std::string(static_cast<size_t>(below(96)), 'k'))};
      grants.Add({rank, funds});
      model.emplace(rank, funds);
    } else if (!model.empty()) {
      const auto at = std::next(model.begin(), below(2) * below(std::ssize(model)));
      ASSERT_EQ((at == model.begin() ? grants.TakeFirst() : grants.Take(at->first)).funds,
                at->second);
      model.erase(at);
    }
    ASSERT_EQ(grants.size(), model.size());
    using Listed = std::vector<std::pair<GrantRank, GrantFunds>>;
    Listed listed;
    grants.ForEachFrom(rank, [&](const GrantRank& one, const GrantFunds& funds) {
      listed.emplace_back(one, funds);
      return true;
    });
    ASSERT_TRUE(listed == Listed(model.lower_bound(rank), model.end())) << "at step " << seq;
  }
}

}  // namespace
}  // namespace hotledger
