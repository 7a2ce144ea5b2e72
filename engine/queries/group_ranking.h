// Finds the largest groups of a `sums` exactly, in bounded memory, however many groups there are.

#ifndef ENGINE_QUERIES_GROUP_RANKING_H_
#define ENGINE_QUERIES_GROUP_RANKING_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "engine/keys/key_run.h"
#include "hotledger/reply.h"

namespace hotledger {

// The groups are counted in passes over the same entries. Whenever a pass has met too many groups,
// it leaves half of them, by their hash, to a later pass. Most reads need only one.
class GroupRanking {
 public:
  struct Options {
    size_t groups_at_once = 0;
    uint64_t hash_seed = 0;
    // With more groups than about this, it gives up, because the passes would take too long.
    size_t most_groups = 14'000'000;
  };
  using NameOfKey = absl::FunctionRef<std::string_view(std::string_view key)>;

  // It keeps the `count` first groups.
  GroupRanking(size_t count, const Options& options) : count_(count), options_(options) {}

  void Add(std::string_view key, absl::int128 in, absl::int128 out);
  bool gave_up() const { return gave_up_; }

  // Returns true if all must be added again, for another pass.
  bool EndPass(NameOfKey name_of);

  // Largest `in + out` first, and then by name. Groups whose sums are both 0 are left out.
  std::vector<SumGroup> Finish() &&;

 private:
  struct Flow {
    absl::int128 in = 0;
    absl::int128 out = 0;
  };

  bool InSlice(std::string_view key) const;
  void Split();

  const size_t count_;
  const Options options_;
  HashSlice slice_;               // The groups of this pass,
  std::vector<HashSlice> later_;  // and of those to come.
  absl::flat_hash_map<std::string, Flow> flows_;
  std::vector<SumGroup> best_;  // A heap, with the last in order on top.
  bool gave_up_ = false;
};

}  // namespace hotledger

#endif  // ENGINE_QUERIES_GROUP_RANKING_H_
