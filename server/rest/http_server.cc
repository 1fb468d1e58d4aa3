#include "server/rest/http_server.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "glog/logging.h"
#include "graph/status_macros.h"
#include "httplib.h"
#include "server/limits.h"

namespace graphopt {
namespace {

// The library's own pool can leave a connection waiting behind idle ones.
class ConnectionThreads final : public httplib::TaskQueue {
 public:
  bool enqueue(std::function<void()> serve) override {
    const std::scoped_lock lock(mutex_);
    if (count_ >= limits::connections.value) {
      LOG_EVERY_T(WARNING, 1) << limits::connections.Refuse("a new connection").message();
      return false;
    }
    try {
      std::thread(&ConnectionThreads::Work, this, std::move(serve)).detach();
    } catch (const std::system_error&) {
      return false;
    }
    ++count_;
    return true;
  }

  void shutdown() override {
    std::unique_lock lock(mutex_);
    none_left_.wait(lock, [&] { return count_ == 0; });
  }

 private:
  void Work(const std::function<void()>& serve) {
    serve();
    const std::scoped_lock lock(mutex_);
    if (--count_ == 0) none_left_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable none_left_;
  int64_t count_ = 0;
};

std::unique_ptr<httplib::Server> MakeServer(const std::optional<TlsOptions>& tls) {
  if (!tls) return std::make_unique<httplib::Server>();
  const std::string& authority = tls->client_authority;
  return std::make_unique<httplib::SSLServer>(httplib::SSLServer::PemMemory{
      tls->certificate.data(), tls->certificate.size(), tls->key.data(), tls->key.size(),
      authority.empty() ? nullptr : authority.data(), authority.size(), nullptr});
}

void Send(HttpResponse answer, httplib::Response& response) {
  response.status = answer.code;
  response.set_content(std::move(answer.body), std::string(answer.content_type));
}

// What is left of its body must not be taken for the next request.
void Refuse(int code, const absl::Status& status, httplib::Response& response) {
  Send({code, ErrorResponse(status).body}, response);
  response.set_header("Connection", "close");
}

bool IsTooLong(size_t bytes) { return std::cmp_greater(bytes, limits::request_bytes.value); }

void RefuseAsTooLong(httplib::Response& response) {
  Refuse(httplib::PayloadTooLarge_413, limits::request_bytes.Refuse("the body"), response);
}

}  // namespace

struct HttpServer::State {
  void Answer(const httplib::Request& request, std::string_view body, httplib::Response& response) {
    // Compressing an answer takes longer than sending it. The request is not const in the library.
    const_cast<httplib::Request&>(request).headers.erase("Accept-Encoding");
    auto is_abandoned = [&] {
      return absl::GetCurrentTimeNanos() > deadline_nanos || request.is_connection_closed();
    };
    Send(handler({request.method, request.path, body, is_abandoned}), response);
  }

  // The library's own reader would take a body from `curl -d` for a form.
  void ReadAndAnswer(const httplib::Request& request, httplib::Response& response,
                     const httplib::ContentReader& read) {
    std::string body;
    bool is_too_long = IsTooLong(request.get_header_value_u64("Content-Length"));
    auto append = [&](const char* data, size_t size) {
      is_too_long = IsTooLong(body.append(data, size).size());
      return !is_too_long;
    };
    if (!is_too_long && !request.is_multipart_form_data() && read(append)) {
      Answer(request, body, response);
    } else if (is_too_long) {
      RefuseAsTooLong(response);
    } else {
      Refuse(httplib::BadRequest_400, Invalid("the body is cut short, damaged or a form"),
             response);
    }
  }

  void Configure() {
    constexpr std::chrono::seconds kPatience(75);  // Over a balancer's usual 60.
    server->new_task_queue = [] { return new ConnectionThreads; };
    // The default lets a second server share the port.
    server->set_socket_options([](int socket) {
      const int on = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
    });
    server->set_tcp_nodelay(true);
    server->set_keep_alive_max_count(SIZE_MAX);
    server->set_keep_alive_timeout(kPatience);
    server->set_payload_max_length(limits::request_bytes.value + kSlack);
    server->Get(".*",
                [this](const auto& request, auto& response) { Answer(request, "", response); });
    server->Post(".*", httplib::Server::HandlerWithContentReader(
                           std::bind_front(&State::ReadAndAnswer, this)));
    server->set_error_handler([](const httplib::Request& request, httplib::Response& response) {
      if (!response.body.empty()) return httplib::Server::HandlerResponse::Unhandled;
      Send({response.status,
            ErrorResponse(Invalid("Malformed request: ", absl::CHexEscape(request.method))).body},
           response);
      return httplib::Server::HandlerResponse::Handled;
    });
    // The default puts the exception's text into a header.
    server->set_exception_handler([](const auto& /*request*/, auto& response,
                                     const auto& /*error*/) {
      Refuse(httplib::InternalServerError_500, absl::InternalError("the request failed"), response);
    });
  }

  // So that our own check, which names the limit, comes before the library's.
  static constexpr size_t kSlack = 1 << 20;

  std::unique_ptr<httplib::Server> server;
  Handler handler;
  int port = 0;
  std::atomic<int64_t> deadline_nanos = INT64_MAX;
  std::once_flag stopped;
  std::jthread listener;
};

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(std::string_view host, int port,
                                                              const std::optional<TlsOptions>& tls,
                                                              Handler handler) {
  auto state = std::make_unique<State>(MakeServer(tls), std::move(handler));
  httplib::Server& server = *state->server;
  if (!server.is_valid()) return Invalid("the TLS certificate and key are no pair in PEM form");
  state->Configure();
  const std::string bare_host(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
  state->port = port == 0 ? server.bind_to_any_port(bare_host) : port;
  if (state->port < 0 || (port != 0 && !server.bind_to_port(bare_host, port))) {
    return absl::UnavailableError(absl::StrCat(
        "cannot listen for HTTP on ", host, ":", port,
        ": the port is in use or not permitted, or the host is no address of this machine"));
  }
  state->listener = std::jthread([&server] { server.listen_after_bind(); });
  server.wait_until_ready();
  return std::unique_ptr<HttpServer>(new HttpServer(std::move(state)));
}

HttpServer::HttpServer(std::unique_ptr<State> state) : state_(std::move(state)) {}

HttpServer::~HttpServer() { Stop(absl::Now()); }

int HttpServer::port() const { return state_->port; }

void HttpServer::Stop(absl::Time deadline) {
  std::call_once(state_->stopped, [&] {
    state_->deadline_nanos = absl::ToUnixNanos(deadline);
    state_->server->stop();
  });
}

}  // namespace graphopt
