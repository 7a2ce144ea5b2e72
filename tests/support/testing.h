// What nearly every test needs.

#ifndef TESTS_SUPPORT_TESTING_H_
#define TESTS_SUPPORT_TESTING_H_

#include <gtest/gtest.h>

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "engine/runtime/embedded_ledger.h"
#include "tests/support/json_text.h"

#define ASSERT_OK(status) ASSERT_EQ(status, absl::OkStatus())
#define EXPECT_HAS(text, part) \
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, std::string(part), std::string(text))

namespace hotledger {

inline void PrintTo(Status status, std::ostream* out) { *out << StatusName(status); }

// The number in an environment variable, by which a test is made to run for longer.
inline int64_t Setting(const char* name, int64_t usual) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any.
  return text != nullptr ? std::stoll(text) : usual;
}

inline std::string ReadFile(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

inline void WriteFile(const std::string& path, std::string_view text) {
  std::ofstream(path, std::ios::binary) << text;
}

// Whether `condition` comes true, given far longer than it should need.
template <class Condition>
bool Eventually(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

inline Batch BatchOf(const std::vector<Command>& commands) {
  Batch batch;
  for (const Command& command : commands) batch.Add(command);
  return batch;
}

inline std::vector<Reply> RunAll(Ledger& ledger, const std::vector<Command>& commands) {
  std::vector<Reply> replies;
  for (const Reply& reply : ledger.Run(BatchOf(commands))) replies.push_back(reply);
  return replies;
}

inline void Fund(Ledger& ledger, std::string_view account, Amount amount) {
  EXPECT_EQ(ledger.Run(Open{account}).status, Status::kOk);
  EXPECT_EQ(
      ledger.Run(Credit{"fund-" + std::string(account.substr(0, 100)), account, amount}).status,
      Status::kOk);
}

inline Amount BalanceOf(Ledger& ledger, std::string_view account) {
  return ledger.Run(Balance{account}).accounts.at(0).balance;
}

inline std::unique_ptr<Ledger> LedgerOn(absl::StatusOr<std::unique_ptr<Store>> store,
                                        const Tuning& tuning = {}) {
  return Embed(Pipeline::Open(std::move(store).value(), tuning).value());
}

}  // namespace hotledger

#endif  // TESTS_SUPPORT_TESTING_H_
