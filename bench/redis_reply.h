#ifndef BENCH_REDIS_REPLY_H_
#define BENCH_REDIS_REPLY_H_

#include <hiredis/hiredis.h>

#include <memory>

namespace hotledger {

template <auto Free>
struct Freed {
  template <class T>
  void operator()(T* object) const {
    Free(object);
  }
};
using RedisReply = std::unique_ptr<redisReply, Freed<freeReplyObject>>;

}  // namespace hotledger

#endif  // BENCH_REDIS_REPLY_H_
