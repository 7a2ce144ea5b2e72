#include "engine/keys/key_index.h"

namespace hotledger {

KeyIndex::KeyIndex(Store& store, const Tuning& tuning)
    : store_(store),
      table_size_(tuning.key_table_size),
      table_capacity_(static_cast<size_t>(tuning.key_table_size) + 2 * tuning.group_commands),
      active_(std::make_unique<KeyTable>(table_capacity_)),
      filter_(std::make_unique<KeyFilter>(1)) {}

void KeyIndex::Freeze(Seq last_seq) {
  if (last_seq == active_after_seq_) return;
  frozen_.push_back({std::move(active_), last_seq});
  backlog_ = frozen_.size();
  active_ = spare_ != nullptr ? std::move(spare_) : std::make_unique<KeyTable>(table_capacity_);
  active_after_seq_ = last_seq;
}

}  // namespace hotledger
