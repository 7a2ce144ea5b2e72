#ifndef TESTS_SUPPORT_JSON_TEXT_H_
#define TESTS_SUPPORT_JSON_TEXT_H_

#include <memory>
#include <string>

#include "engine/json/json_writer.h"

namespace hotledger {

template <class T>
std::string JsonOf(const T& value) {
  std::string json;
  AppendJson(json, value);
  return json;
}

// All of a reply but the wording of its messages.
inline std::string Comparable(Reply reply) {
  reply.message.clear();
  for (std::shared_ptr<const Reply>* inner : {&reply.first, &reply.reply}) {
    if (*inner == nullptr) continue;
    const auto copy = std::make_shared<Reply>(**inner);
    copy->message.clear();
    *inner = copy;
  }
  return JsonOf(reply);
}

}  // namespace hotledger

#endif  // TESTS_SUPPORT_JSON_TEXT_H_
