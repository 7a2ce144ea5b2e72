#include "storage/rocksdb/io_pacer.h"

#include <filesystem>

#include "bench/child_process.h"
#include "tests/support/testing.h"

namespace hotledger {
namespace {

class IoPacerTest : public testing::Test {
 protected:
  IoPacerTest() {
    for (int i = 0; text.size() < 3 << 20; ++i) text += std::to_string(i);
    way.NoteJournalSync(1);
  }

  const ScratchFolder scratch;
  const std::string path = scratch / "bulk";
  std::string text;
  IoPacer way;
  std::jthread journal{[this](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::microseconds(200))) {
      way.NoteJournalSync(20'000);
    }
  }};
};

TEST_F(IoPacerTest, AFileWrittenInStepsIsWhole) {
  std::unique_ptr<rocksdb::FSWritableFile> file;
  ASSERT_TRUE(rocksdb::FileSystem::Default()->NewWritableFile(path, {}, &file, nullptr).ok());
  way.Pace(file);
  for (size_t at = 0, size = 1; at < text.size(); at += size, size *= 3) {
    ASSERT_TRUE(file->Append(std::string_view(text).substr(at, size), {}, nullptr).ok());
  }
  ASSERT_TRUE(file->Close({}, nullptr).ok());
  EXPECT_TRUE(ReadFile(path) == text);
}

TEST_F(IoPacerTest, AFileThatStillHasANameIsNotCutDown) {
  WriteFile(path, text);
  EXPECT_FALSE(way.Delete(path, [] { return rocksdb::IOStatus::IOError("refused"); }).ok());
  std::filesystem::create_hard_link(path, scratch / "link");
  EXPECT_TRUE(
      way.Delete(path,
                 [&] { return rocksdb::FileSystem::Default()->DeleteFile(path, {}, nullptr); })
          .ok());
  EXPECT_FALSE(std::filesystem::exists(path));
  EXPECT_TRUE(ReadFile(scratch / "link") == text);
}

}  // namespace
}  // namespace hotledger
