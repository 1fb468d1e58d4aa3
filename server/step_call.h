#ifndef SERVER_STEP_CALL_H_
#define SERVER_STEP_CALL_H_

#include <atomic>
#include <functional>

#include "grpcpp/server_context.h"
#include "grpcpp/support/async_unary_call.h"
#include "server/call_loop.h"

namespace graphopt {

// A call of a method that the CallLoop answers. It owns itself.
template <typename Request, typename Response>
class StepCall {
 public:
  using Writer = grpc::ServerAsyncResponseWriter<Response>;

  struct Method {
    std::function<void(grpc::ServerContext*, Request*, Writer*, grpc::CompletionQueue*,
                       grpc::ServerCompletionQueue*, void*)>
        request;
    std::function<grpc::Status(const grpc::ServerContext&, Request&, Response&)> answer;
  };

  // Each call that arrives awaits the next. `method` must outlive them all.
  static void Await(const Method& method, CallLoop& loop) {
    auto* const call = new StepCall(method, loop);
    // Only with this does the context know of a cancellation.
    call->context_.AsyncNotifyWhenDone(&call->released_);
    method.request(&call->context_, &call->request_, &call->writer_, &loop.queue(), &loop.queue(),
                   &call->arrived_);
  }

 private:
  StepCall(const Method& method, CallLoop& loop) : method_(method), loop_(loop) {
    loop_.CountCalls(1);
  }
  ~StepCall() { loop_.CountCalls(-1); }

  void Arrive(bool ok) {
    if (!ok) {  // The server shuts down.
      delete this;
      return;
    }
    Await(method_, loop_);
    Response response;
    const grpc::Status status = method_.answer(context_, request_, response);
    writer_.Finish(response, status, &released_);
    Release();
  }

  void Release() {
    if (--holders_ == 0) delete this;
  }

  const Method& method_;
  CallLoop& loop_;
  grpc::ServerContext context_;
  Request request_;
  Writer writer_{&context_};
  std::atomic<int> holders_ = 3;  // Arrive, the sending of the answer, and the end of the call.
  CallLoop::Event arrived_ = {[this](bool ok) { Arrive(ok); }, true};
  CallLoop::Event released_ = {[this](bool /*ok*/) { Release(); }};
};

}  // namespace graphopt

#endif  // SERVER_STEP_CALL_H_
