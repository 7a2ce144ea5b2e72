// Tells the Pruner how far it may drop history without taking it from under a read that has had its
// turn, but has yet to be answered.

#ifndef ENGINE_BOOKS_READ_LEASES_H_
#define ENGINE_BOOKS_READ_LEASES_H_

#include <memory>
#include <utility>

#include "hotledger/commands.h"

namespace hotledger {

using ReadLease = std::shared_ptr<const void>;

// All reads between two calls of Floor share one lease. A lease may be dropped on any thread.
class ReadLeases {
 public:
  ReadLease Take() const { return current_; }

  // No read that holds a lease had its turn before this seq. `last_seq` is the ledger's.
  Seq Floor(Seq last_seq) {
    if (const auto oldest = previous_.lock()) return *oldest;
    previous_ = std::exchange(current_, std::make_shared<Seq>(last_seq));
    const auto oldest = previous_.lock();
    return oldest != nullptr ? *oldest : last_seq;
  }

 private:
  // Each has the ledger's last seq from when it was made.
  std::shared_ptr<const Seq> current_ = std::make_shared<Seq>(0);
  std::weak_ptr<const Seq> previous_;
};

}  // namespace hotledger

#endif  // ENGINE_BOOKS_READ_LEASES_H_
