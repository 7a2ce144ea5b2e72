// Commands from JSON, and from anything else that can be put as JSON's tokens.

#ifndef ENGINE_JSON_JSON_READER_H_
#define ENGINE_JSON_JSON_READER_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "engine/format/validate.h"
#include "hotledger/commands.h"

namespace hotledger {

inline constexpr size_t kMaxJsonBytes = size_t{1} << 20;

// Unlike a parsed document, tokens keep repeated fields, and numbers as they were written.
struct JsonToken {
  enum class Type : uint8_t { kObject, kArray, kEnd, kKey, kString, kNumber, kTrue, kFalse, kNull };

  Type type;
  std::string_view text{};
};

// Reads the valid command in `tokens`, which are one whole value. It views their text.
Problem ReadCommand(std::span<const JsonToken> tokens, Command& command);

// For one thread.
class JsonReader {
 public:
  JsonReader();
  ~JsonReader();

  // The command views this reader, until its next call.
  Problem Read(std::string_view json, Command& command);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace hotledger

#endif  // ENGINE_JSON_JSON_READER_H_
