#include "tests/support/fake_objects.h"

#include <algorithm>
#include <utility>

#include "engine/base/check.h"

namespace hotledger {

void FakeObjects::SetFaults(const Faults& faults) {
  const MutexLock lock(mutex_);
  faults_ = faults;
}

bool FakeObjects::ApplyLate() {
  MutexLock lock(mutex_);
  if (delayed_.empty()) return false;
  std::swap(delayed_[dice_.Below(delayed_.size())], delayed_.back());
  const std::function<void()> change = std::move(delayed_.back());
  delayed_.pop_back();
  lock.Unlock();
  change();
  return true;
}

absl::Status FakeObjects::Begin() {
  if (before_call) before_call();
  const MutexLock lock(mutex_);
  return dice_.Percent(faults_.fail_before) ? absl::UnavailableError(location_ + " is away")
                                            : absl::OkStatus();
}

absl::Status FakeObjects::Change(const std::function<void()>& change) {
  MutexLock lock(mutex_);
  const bool late = dice_.Percent(faults_.late);
  const bool fails = late || dice_.Percent(faults_.fail_after);
  if (late || dice_.Percent(faults_.twice)) delayed_.push_back(change);
  lock.Unlock();
  if (!late) change();
  return fails ? absl::UnavailableError(location_ + " did not answer") : absl::OkStatus();
}

absl::Status FakeObjects::Put(std::string_view name, std::string_view bytes) {
  RETURN_IF_ERROR(Begin());
  if (const MutexLock lock(mutex_); faults_.full) {
    return absl::ResourceExhaustedError(location_ + " is full");
  }
  return Change([this, key = std::string(name), value = std::string(bytes)] {
    const MutexLock lock(mutex_);
    objects[key] = value;
  });
}

absl::Status FakeObjects::Delete(std::string_view name) {
  RETURN_IF_ERROR(Begin());
  return Change([this, key = std::string(name)] {
    const MutexLock lock(mutex_);
    objects.erase(key);
  });
}

absl::StatusOr<std::string> FakeObjects::Get(std::string_view name, int64_t offset,
                                             int64_t length) {
  RETURN_IF_ERROR(Begin());
  const MutexLock lock(mutex_);
  const auto found = objects.find(name);
  if (found == objects.end()) {
    return absl::NotFoundError(location_ + '/' + std::string(name) + " is missing");
  }
  const std::string& bytes = found->second;
  return bytes.substr(std::min(static_cast<size_t>(offset), bytes.size()),
                      static_cast<size_t>(length));
}

absl::StatusOr<std::vector<ObjectInfo>> FakeObjects::List(std::string_view folder,
                                                          std::string_view after, size_t limit) {
  RETURN_IF_ERROR(Begin());
  const MutexLock lock(mutex_);
  std::vector<ObjectInfo> listed;
  for (auto at = objects.upper_bound(std::max(folder, after));
       at != objects.end() && at->first.starts_with(folder) && listed.size() < limit; ++at) {
    if (at->first.find('/', folder.size()) == std::string::npos) {
      listed.push_back({at->first, std::ssize(at->second)});
    }
  }
  return listed;
}

}  // namespace hotledger
