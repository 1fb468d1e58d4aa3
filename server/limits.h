#ifndef SERVER_LIMITS_H_
#define SERVER_LIMITS_H_

#include <climits>

#include "graph/limits.h"

namespace graphopt::limits {

inline constinit Limit request_bytes = {"max-request-bytes", "bytes a request", INT_MAX};
inline constinit Limit concurrent_calls = {"max-concurrent-calls", "calls at once", 1024};
inline constinit Limit connections = {"max-http-connections", "HTTP connections", 1024};
inline constinit Limit sessions = {"max-sessions", "sessions", 10'000};
inline constinit Limit idle_seconds = {"max-idle-seconds", "seconds without a call", 86'400};

}  // namespace graphopt::limits

#endif  // SERVER_LIMITS_H_
