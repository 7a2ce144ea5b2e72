#include "net/server/feed/feed_hub.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "engine/base/mutex.h"
#include "engine/runtime/pipeline.h"

namespace hotledger {
namespace {

// On a busy ledger, the entries of this long share one read, and each stream's share one write.
constexpr std::chrono::milliseconds kLiveReadInterval{3};
constexpr std::chrono::seconds kPositionsInterval{5};
// After this many pages, a sweep gives the streams that are further on a turn.
constexpr int kSweepPages = 16;
constexpr size_t kMostRecentPages = 16;

}  // namespace

// Work for the hub's thread. A read that is in flight keeps it alive, and may outlast the hub.
class HubInbox {
 public:
  void Post(std::function<void()> work) {
    const MutexLock lock(mutex_);
    if (closed_) return;
    work_.push_back(std::move(work));
    wake_.notify_one();
  }

  void Close() {
    const MutexLock lock(mutex_);
    closed_ = true;
    work_.clear();
    wake_.notify_one();
  }

  // Runs all the work that has come by `deadline`, as soon as there is any. False once it is
  // closed.
  bool Run(Instant deadline) {
    MutexLock lock(mutex_);
    if (work_.empty() && !closed_) wake_.wait_until(lock, deadline);
    if (closed_) return false;
    const std::vector<std::function<void()>> taken = std::exchange(work_, {});
    lock.Unlock();
    for (const std::function<void()>& work : taken) work();
    return true;
  }

 private:
  Mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::function<void()>> work_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
};

// The streams of one audience, and their reads. Only the hub's thread uses it.
class FeedChannel : public std::enable_shared_from_this<FeedChannel> {
 public:
  FeedChannel(Pipeline& pipeline, std::shared_ptr<HubInbox> inbox, FeedHub::Audience audience,
              Seq end)
      : pipeline_(pipeline), inbox_(std::move(inbox)), audience_(std::move(audience)), end_(end) {}

  // Whoever asks for the streams may change them.
  StreamSet& streams() {
    may_be_behind_ = true;
    return streams_;
  }
  bool empty() const { return streams_.empty(); }

  // Starts the reads that are due, and returns when to call it again if nothing else happens.
  Instant Tend(Instant now) {
    if (!sweeping_ && std::exchange(may_be_behind_, false)) Sweep();
    if (following_) return Instant::max();
    if (now < follow_at_) return follow_at_;
    following_ = true;
    follow_at_ = now + kLiveReadInterval;
    Read({.from_seq = end_ + 1, .wait_ms = SchemaOf("wait_ms").max}, &FeedChannel::OnLivePage);
    return Instant::max();
  }

 private:
  using OnPage = void (FeedChannel::*)(Seq start, const Reply& reply);

  // The read takes its turn in the pipeline, so only a node that may answer reads gives it entries.
  void Read(const Entries& query, OnPage then) {
    Batch batch;
    batch.Add(query);
    auto job = std::make_shared<Job>(std::move(batch).bytes(), pipeline_.hasher(), audience_.scope);
    job->allows_standby = audience_.allows_standby;
    job->caller = std::make_shared<Caller>();
    job->deliver = [inbox = inbox_, weak = weak_from_this(), start = query.from_seq - 1,
                    then](Answer& answer) {
      inbox->Post([weak, start, then, replies = Replies(std::move(answer.replies), 1)] {
        if (const auto self = weak.lock()) ((*self).*then)(start, *replies.begin());
      });
    };
    pipeline_.Enqueue(std::move(job));
    pipeline_.Wake();
  }

  void OnLivePage(Seq start, const Reply& reply) {
    following_ = false;
    if (reply.page == nullptr) return streams().End(std::nullopt, reply);
    end_ = start + reply.page->count;
    if (end_ < reply.page->last_seq) follow_at_ = Instant::min();
    streams().Serve(start, *reply.page);
    if (!sweeping_ || end_ == start) return;
    recent_.emplace_back(start, reply.page);
    if (recent_.size() > kMostRecentPages) recent_.pop_front();
  }

  void Sweep() {
    const EventStream* first = streams_.FurthestBehind(sweep_from_, end_);
    if (first == nullptr) first = streams_.FurthestBehind(sweep_from_ = 0, end_);
    sweeping_ = first != nullptr;
    if (sweeping_) Read({first->after + 1, first->stride}, &FeedChannel::OnPastPage);
  }

  void OnPastPage(Seq start, const Reply& reply) {
    sweeping_ = false;
    const auto recent = std::exchange(recent_, {});
    if (reply.page == nullptr) return streams().End(start, reply);
    streams().Serve(start, *reply.page);
    // Without the pages that came meanwhile, a stream might chase a busy ledger's end for ever.
    for (const auto& [after, page] : recent) streams_.Serve(after, *page);
    sweep_from_ = start + reply.page->count + (++swept_pages_ % kSweepPages == 0 ? 1 : 0);
  }

  Pipeline& pipeline_;
  const std::shared_ptr<HubInbox> inbox_;
  const FeedHub::Audience audience_;
  StreamSet streams_;

  Seq end_;  // How far the read that follows the ledger has got.
  bool following_ = false;
  Instant follow_at_ = Instant::min();

  bool may_be_behind_ = false;
  bool sweeping_ = false;
  Seq sweep_from_ = 0;
  int64_t swept_pages_ = 0;
  std::deque<std::pair<Seq, std::shared_ptr<const EntryPage>>> recent_;
};

class FeedHub::State {
 public:
  explicit State(Pipeline& pipeline) : pipeline_(pipeline) {}
  ~State() { inbox_->Close(); }

  void Add(const Audience& audience, const std::shared_ptr<EventStream>& stream, Seq ledger_seq) {
    std::call_once(started_, [this] { thread_ = std::jthread([this] { Run(); }); });
    inbox_->Post([=, this] {
      std::shared_ptr<FeedChannel>& channel = channels_[audience];
      if (channel == nullptr)
        channel = std::make_shared<FeedChannel>(pipeline_, inbox_, audience, ledger_seq);
      channel->streams().Add(stream);
    });
  }

  // Does nothing if all the audience's streams have ended.
  void Change(const Audience& audience, std::function<void(StreamSet&)> change) {
    inbox_->Post([this, audience, change = std::move(change)] {
      if (const auto found = channels_.find(audience); found != channels_.end())
        change(found->second->streams());
    });
  }

 private:
  void Run() {
    Instant positions_at = Pipeline::Clock::now() + kPositionsInterval;
    for (Instant next = positions_at; inbox_->Run(next);) {
      const Instant now = Pipeline::Clock::now();
      std::erase_if(channels_, [](const auto& one) { return one.second->empty(); });
      if (now >= positions_at) {
        positions_at = now + kPositionsInterval;
        for (const auto& [audience, channel] : channels_) channel->streams().SendPositions();
      }
      next = positions_at;
      for (const auto& [audience, channel] : channels_) next = std::min(next, channel->Tend(now));
    }
  }

  Pipeline& pipeline_;
  const std::shared_ptr<HubInbox> inbox_ = std::make_shared<HubInbox>();
  std::map<Audience, std::shared_ptr<FeedChannel>> channels_;  // Only the hub's thread uses it.
  std::once_flag started_;
  std::jthread thread_;
};

FeedHub::FeedHub(Pipeline& pipeline) : state_(std::make_unique<State>(pipeline)) {}

FeedHub::~FeedHub() = default;

FeedHub::Subscription::Subscription(FeedHub& hub, Audience audience, StreamRequest request,
                                    std::function<void(StreamOutput)> send)
    : hub_(hub),
      audience_(std::move(audience)),
      stream_(new EventStream{
          .filter = std::move(request.filter), .send = std::move(send), .after = request.after}) {
  hub_.state_->Add(audience_, stream_, request.ledger_seq);
}

FeedHub::Subscription::~Subscription() {
  hub_.state_->Change(audience_, [stream = stream_](StreamSet& set) { set.Remove(*stream); });
}

void FeedHub::Subscription::Sent(size_t bytes) {
  const int64_t before = stream_->unsent.fetch_sub(static_cast<int64_t>(bytes));
  // The hub looks for streams that are behind after any change.
  if (before >= kStreamBufferBytes) hub_.state_->Change(audience_, [](StreamSet& /*set*/) {});
}

}  // namespace hotledger
