// Plays tests/cases through `hotledger apply`. A step sends a command, or a raw line, and lists the
// fields that it expects of the reply; or it sleeps, kills and restarts the daemon, or is a note.

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <filesystem>

#include "tests/support/program.h"

namespace hotledger {
namespace {

namespace json = boost::json;

bool Matches(const json::value& expected, const json::value& actual) {
  if (const json::object* fields = expected.if_object()) {
    return actual.is_object() &&
           std::all_of(fields->begin(), fields->end(), [&](const auto& field) {
             const json::value* found = actual.get_object().if_contains(field.key());
             return found != nullptr
                        ? Matches(field.value(), *found)
                        : field.value().is_null() || field.value() == json::value(false);
           });
  }
  if (const json::array* items = expected.if_array()) {
    return actual.is_array() && std::equal(items->begin(), items->end(), actual.get_array().begin(),
                                           actual.get_array().end(), Matches);
  }
  return expected == actual;
}

std::string LineOf(const json::object& step) {
  return (step.contains("raw") ? std::string(step.at("raw").as_string())
                               : json::serialize(step.at("send"))) +
         '\n';
}

void Play(const std::vector<json::object>& steps, const Words& location, bool pipelined) {
  if (steps.empty()) return;
  ChildProcess apply(Words{kProgram, "apply"} + location,
                     {std::string("HOTLEDGER_TOKEN=") + kToken}, "/dev/null");
  if (pipelined) {
    for (const json::object& step : steps) apply.Write(LineOf(step));
  }
  bool any_invalid = false;
  for (const json::object& step : steps) {
    if (!pipelined) apply.Write(LineOf(step));
    const json::object reply = json::parse(apply.ReadLine().value_or("{}")).as_object();
    ASSERT_TRUE(Matches(step.at("expect"), reply))
        << json::serialize(step) << "\ngot " << json::serialize(reply);
    EXPECT_EQ(reply.contains("seq"), reply.contains("time"));
    EXPECT_EQ(reply.contains("message"), reply.at("status") != "ok");
    any_invalid = any_invalid || reply.at("status") == "invalid";
  }
  apply.CloseInput();
  EXPECT_EQ(apply.ReadAll(), "");
  EXPECT_EQ(apply.Wait(), any_invalid ? 2 : 0);
}

void PlayCase(const std::string& path, bool served, const std::string& shards, bool pipelined) {
  SCOPED_TRACE(path + (served ? " served on " : " embedded on ") + shards);
  const ScratchFolder scratch;
  const std::string text = ReadFile(path);
  Words flags = {"--shards", shards};
  const json::object first = json::parse(text.substr(0, text.find('\n'))).as_object();
  if (first.contains("test_clock"))
    flags = flags + Words{"--test-clock", first.at("test_clock").as_string().c_str()};
  std::optional<TestDaemon> daemon;
  if (served) daemon.emplace(flags);
  const Words location = served ? daemon->location() : Words{"--data", scratch / "ledger"} + flags;
  std::vector<json::object> steps;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const json::object step = json::parse(line).as_object();
    if (step.contains("expect")) {
      steps.push_back(step);
      continue;
    }
    Play(std::exchange(steps, {}), location, pipelined);
    if (step.contains("sleep_ms"))
      std::this_thread::sleep_for(std::chrono::milliseconds(step.at("sleep_ms").as_int64()));
    if (step.contains("restart") && served) {
      daemon->Stop(SIGKILL);
      daemon->Start();
    }
  }
  Play(steps, location, pipelined);
}

TEST(Cases, PassEmbeddedAndServedOnOneShardAndSeveral) {
  int played = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(HOTLEDGER_SOURCE_DIR "/tests/cases")) {
    PlayCase(file.path(), /*served=*/false, "1", /*pipelined=*/true);
    PlayCase(file.path(), /*served=*/false, "4", /*pipelined=*/false);
    PlayCase(file.path(), /*served=*/true, "4", /*pipelined=*/true);
    PlayCase(file.path(), /*served=*/true, "1", /*pipelined=*/false);
    ++played;
  }
  EXPECT_GE(played, 6);
}

}  // namespace
}  // namespace hotledger
