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
  explicit HealthService(std::stop_token stopping) : stopping_(std::move(stopping)) {}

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
    writer->Write(StatusOf(request->service()));
    while (!stopping_.stop_requested() && !context->IsCancelled())
      std::this_thread::sleep_for(kPollPeriod);
    writer->Write(StatusOf(request->service()));
    return grpc::Status::OK;
  }

 private:
  health::HealthCheckResponse StatusOf(std::string_view service) const {
    health::HealthCheckResponse response;
    response.set_status(stopping_.stop_requested() ? health::HealthCheckResponse::NOT_SERVING
                                                   : health::HealthCheckResponse::SERVING);
    if (!service.empty() && service != "tensorflow.MasterService" &&
        service != "graphopt.v1.Graphopt") {
      response.set_status(health::HealthCheckResponse::SERVICE_UNKNOWN);
    }
    return response;
  }

  std::stop_token stopping_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeHealthService(std::stop_token stopping) {
  return std::make_unique<HealthService>(std::move(stopping));
}

}  // namespace graphopt
