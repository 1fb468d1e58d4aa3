#ifndef SERVER_CALL_LOOP_H_
#define SERVER_CALL_LOOP_H_

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "grpcpp/completion_queue.h"

namespace graphopt {

// The threads that read the server's sockets and answer its steps. One of them polls, and answers
// what it finds itself, as waking another would take longer than a small step. Another takes over
// the polling at once if steps have been long, and else when one proves to be.
class CallLoop {
 public:
  // A tag of the queue.
  struct Event {
    std::function<void(bool ok)> happen;
    bool is_step = false;
  };

  // Makes gRPC read sockets on the thread that polls a queue. It works only before gRPC's first use
  // in the process; without it, each call comes through a thread of gRPC's.
  static void AskForDirectPolling();

  explicit CallLoop(std::unique_ptr<grpc::ServerCompletionQueue> queue)
      : queue_(std::move(queue)) {}
  CallLoop(const CallLoop&) = delete;
  CallLoop& operator=(const CallLoop&) = delete;
  // The server must be shut down. This waits for the calls that are left.
  ~CallLoop();

  grpc::ServerCompletionQueue& queue() { return *queue_; }
  void Start();

  // A call counts for as long as it may use the queue.
  void CountCalls(int change);

 private:
  void Work();
  bool AwaitTurn(std::unique_lock<std::mutex>& lock);
  bool Poll(bool spins, void*& tag, bool& ok);
  void RouseAnother();

  const std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::mutex mutex_;
  std::condition_variable roused_;
  std::condition_variable ended_;
  int calls_ = 0;
  int threads_ = 0;
  int waiting_ = 0;
  int running_ = 0;
  bool is_polled_ = false;
  bool is_watched_ = false;  // A waiting thread looks now and then whether anyone polls.
  bool is_busy_ = false;
  bool last_step_was_long_ = true;
  bool is_drained_ = false;
};

}  // namespace graphopt

#endif  // SERVER_CALL_LOOP_H_
