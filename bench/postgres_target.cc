// The three usual ways to deduct in SQL. Each is a stored function, which spares it round trips,
// and a burst of commands is one transaction, so that they share a sync.

#include <fmt/ranges.h>

#include <map>
#include <thread>
#include <utility>

#include "bench/child_process.h"
#include "bench/drivers.h"
#include "bench/target.h"
#include "engine/base/check.h"
#include "engine/base/random_word.h"
#include "tools/mirror/modules.h"

namespace hotledger {
namespace {

// Each sets `rest` to the balance left, or to NULL for too little.
const std::map<std::string, std::string_view> kSqlDesigns = {{"postgres-update", R"sql(
  UPDATE accounts SET balance = balance - 1 WHERE name = who AND balance >= 1
    RETURNING balance INTO rest;)sql"},
                                                             {"postgres-lock", R"sql(
  SELECT balance - 1 INTO rest FROM accounts WHERE name = who AND balance >= 1 FOR UPDATE;
  UPDATE accounts SET balance = rest WHERE name = who AND rest IS NOT NULL;)sql"},
                                                             {"postgres-version", R"sql(
  LOOP
    SELECT balance - 1, version INTO rest, seen FROM accounts WHERE name = who AND balance >= 1;
    EXIT WHEN NOT FOUND;
    UPDATE accounts SET balance = rest, version = seen + 1 WHERE name = who AND version = seen;
    EXIT WHEN FOUND;
  END LOOP;)sql"}};

constexpr std::string_view kSqlSchema = R"sql(
CREATE FUNCTION deduct(who text, attempt text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE rest bigint; seen bigint;
BEGIN
  SELECT balance INTO rest FROM log WHERE key = attempt;
  IF FOUND THEN RETURN rest; END IF;{}
  INSERT INTO log VALUES (attempt, who, rest);
  RETURN rest;
END $$)sql";

// The most commands in one transaction. More would be slower, because each update of a row steps
// over the row versions that its own transaction has left.
constexpr int64_t kSqlBurst = 64;

class Postgres final : public Target {
 public:
  Postgres(const std::string& scratch, std::string name)
      : folder_(scratch), name_(std::move(name)) {}
  ~Postgres() override {
    if (server_ != nullptr) server_->Stop(SIGQUIT);
  }

  absl::Status Start() {
    const std::string password = fmt::format("{:x}", RandomWord());
    const int port = FreePort();
    server_ = std::make_unique<ChildProcess>(
        SqlServerCommand(
            folder_,
            fmt::format("initdb -D data -U bench -A scram-sha-256 --pwfile <(echo $SECRET) "
                        "--locale C --no-sync >&2 && exec postgres "
                        "-D data -h 127.0.0.1 -p {} -k '' -N 300 -B 512MB -c max_wal_size=8GB",
                        port)),
        std::vector{"SECRET=" + password}, folder_ / "log");
    url_ = fmt::format("postgresql://bench:{}@127.0.0.1:{}/postgres", password, port);
    absl::StatusOr<std::unique_ptr<Database>> control;
    for (int attempt = 0; attempt < 300 && !control.ok(); ++attempt) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      control = ConnectDatabase(url_);
    }
    if (!control.ok()) return absl::UnavailableError("PostgreSQL did not start; is it installed?");
    control_ = *std::move(control);
    for (const std::string& sql :
         {std::string("CREATE TABLE accounts (number int, name text PRIMARY KEY, balance bigint, "
                      "version bigint DEFAULT 0) WITH (fillfactor = 10)"),
          std::string("CREATE TABLE log (key text PRIMARY KEY, account text, balance bigint)"),
          fmt::format(kSqlSchema, kSqlDesigns.at(name_))}) {
      RETURN_IF_ERROR(control_->Run(sql).status());
    }
    return absl::OkStatus();
  }

  std::string name() const override { return name_; }

  // Bursts over many accounts would deadlock.
  bool Runs(Mix mix) const override { return mix == Mix::kHot || mix == Mix::kSoldOut; }

  absl::Status Fund(int32_t count) override {
    for (int32_t account = 0; account < count; ++account) {
      RETURN_IF_ERROR(control_
                          ->Run(fmt::format("INSERT INTO accounts VALUES ({}, '{}', {})", account,
                                            AccountName().Of(account),
                                            account == kEmptyAccount ? 0 : kOpeningBalance))
                          .status());
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Standing>> Standings(int32_t /*count*/) override {
    std::vector<Standing> standings;
    RETURN_IF_ERROR(control_->Query(
        "SELECT balance FROM accounts ORDER BY number",
        [&](auto cells) { standings.push_back({std::stoll(std::string(cells[0]))}); }));
    return standings;
  }

  void Drive(Trial& trial) override {
    DriveThreads(trial, [&]() -> absl::StatusOr<Burst> {
      ASSIGN_OR_RETURN(const std::shared_ptr<Database> database, ConnectDatabase(url_));
      return [database](Lane& lane) {
        std::vector<std::string> rows;
        lane.Fill(
            [&](const Command& command) {
              rows.push_back(fmt::format("('{}', '{}')", std::get<Deduct>(command).account,
                                         std::get<Deduct>(command).key));
            },
            kSqlBurst);
        if (rows.empty()) return absl::OkStatus();
        std::vector<Reply> replies;
        RETURN_IF_ERROR(database->Query(
            fmt::format("SELECT deduct(column1, column2) IS NULL FROM (VALUES {}) AS burst",
                        fmt::join(rows, ",")),
            [&](auto cells) {
              replies.push_back(
                  {.status = cells[0] == "t" ? Status::kInsufficientFunds : Status::kOk,
                   .amounts = {1}});
            }));
        for (const Reply& reply : replies) lane.Take(reply);
        return absl::OkStatus();
      };
    });
  }

  absl::Status CheckRecords(const Trial& trial) override {
    for (const Receipt& receipt : trial.receipts()) {
      bool found = false;
      RETURN_IF_ERROR(
          control_->Query(fmt::format("SELECT 1 FROM log WHERE key = '{}'", receipt.key),
                          [&](auto /*cells*/) { found = true; }));
      if (!found) return absl::DataLossError("PostgreSQL lacks a key that it answered");
    }
    return absl::OkStatus();
  }

 private:
  ScratchFolder folder_;
  std::string name_;
  std::string url_;
  std::unique_ptr<ChildProcess> server_;
  std::unique_ptr<Database> control_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Target>> PostgresTarget(const std::string& scratch,
                                                       const std::string& design) {
  auto postgres = std::make_unique<Postgres>(scratch, design);
  RETURN_IF_ERROR(postgres->Start());
  return postgres;
}

}  // namespace hotledger
