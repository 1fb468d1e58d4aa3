// grpc.health.v1.Health. The one that comes with gRPC starts threads that would take the polling of
// the sockets from the CallLoop.

#include <chrono>
#include <memory>
#include <string_view>
#include <thread>
#include <utility>

#include "server/health.grpc.pb.h"
#include "server/services.h"

namespace graphopt {
namespace {

namespace health = grpc::health::v1;

class HealthService final : public health::Health::Service {
 public:
  HealthService(std::set<std::string> services, std::function<bool()> is_ready,
                std::stop_token stopping)
      : services_(std::move(services)),
        is_ready_(std::move(is_ready)),
        stopping_(std::move(stopping)) {}

  grpc::Status Check(grpc::ServerContext* /*context*/, const health::HealthCheckRequest* request,
                     health::HealthCheckResponse* response) override {
    *response = StatusOf(request->service());
    const bool is_known = response->status() != health::HealthCheckResponse::SERVICE_UNKNOWN;
    return is_known ? grpc::Status::OK
                    : grpc::Status(grpc::StatusCode::NOT_FOUND, "service name unknown");
  }

  grpc::Status Watch(grpc::ServerContext* context, const health::HealthCheckRequest* request,
                     grpc::ServerWriter<health::HealthCheckResponse>* writer) override {
    constexpr std::chrono::milliseconds kPollPeriod(250);
    std::optional<int> last_sent;
    for (bool is_last = false; !is_last; std::this_thread::sleep_for(kPollPeriod)) {
      is_last = stopping_.stop_requested() || context->IsCancelled();
      const health::HealthCheckResponse response = StatusOf(request->service());
      if (std::exchange(last_sent, response.status()) != response.status()) writer->Write(response);
    }
    return grpc::Status::OK;
  }

 private:
  health::HealthCheckResponse StatusOf(const std::string& service) const {
    health::HealthCheckResponse response;
    response.set_status(is_ready_() ? health::HealthCheckResponse::SERVING
                                    : health::HealthCheckResponse::NOT_SERVING);
    if (!service.empty() && !services_.contains(service)) {
      response.set_status(health::HealthCheckResponse::SERVICE_UNKNOWN);
    }
    return response;
  }

  const std::set<std::string> services_;
  const std::function<bool()> is_ready_;
  const std::stop_token stopping_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeHealthService(std::set<std::string> services,
                                                 std::function<bool()> is_ready,
                                                 std::stop_token stopping) {
  return std::make_unique<HealthService>(std::move(services), std::move(is_ready),
                                         std::move(stopping));
}

}  // namespace graphopt
