#ifndef SERVER_TRANSLATE_H_
#define SERVER_TRANSLATE_H_

// Between the messages of a session and the executor's types.

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "executor/session.h"
#include "graph/io/tensor_proto.h"
#include "proto/config.pb.h"
#include "proto/graphopt.pb.h"
#include "server/client_session.h"

namespace graphopt {

// `options` with whatever the client switches off, and the opt-in passes that it asks for.
absl::StatusOr<SessionOptions> ApplyConfig(const tensorflow::ConfigProto& config,
                                           SessionOptions options);
// How devices are checked when nodes arrive, as opposed to when a run needs them.
Placement PlacementOnArrival(const tensorflow::ConfigProto& config);
// A callable's feed_devices and fetch_devices can only name the CPU.
absl::Status CheckCallableDevices(const tensorflow::CallableOptions& options);
absl::StatusOr<RunWishes> WishesFromProto(const tensorflow::RunOptions& options);

// TakeTensor, with the feed named in an error.
absl::StatusOr<Tensor> TakeFeed(std::string_view name, tensorflow::TensorProto& proto,
                                RepeatBudget& budget);
// Refuses results that no message can hold, before they are copied.
absl::Status CheckResultSize(std::span<const Tensor> results);

v1::ClusterMembers MembersToProto(const StepRecord& step);
void TraceToProto(const Trace& trace, tensorflow::StepStats& proto);

}  // namespace graphopt

#endif  // SERVER_TRANSLATE_H_
