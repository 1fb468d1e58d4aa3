#include "server/listening.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <chrono>
#include <filesystem>
#include <thread>

#include "absl/log/globals.h"
#include "absl/strings/numbers.h"

namespace graphopt {
namespace {

bool ListensOn(int descriptor, int port) {
  int listens = 0;
  socklen_t size = sizeof(listens);
  if (getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size) != 0 || listens == 0)
    return false;
  sockaddr_in6 address{};  // That of IPv4 has its port in the same place.
  size = sizeof(address);
  return getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &size) == 0 &&
         address.sin6_family != AF_UNIX && ntohs(address.sin6_port) == port;
}

// A connection that waits to be accepted would be reset, with a request in it.
void AwaitEmptyBacklog(int descriptor) {
  constexpr int kMostMilliseconds = 200;
  pollfd watched = {.fd = descriptor, .events = POLLIN};
  for (int waited = 0; waited < kMostMilliseconds && poll(&watched, 1, 0) > 0; ++waited) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

void StopListeningOn(int port) {
  absl::SetMinLogLevel(
      absl::LogSeverityAtLeast::kFatal);  // gRPC would log its next accept as an error.
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", error)) {
    int descriptor = 0;
    if (!absl::SimpleAtoi(entry.path().filename().string(), &descriptor) ||
        !ListensOn(descriptor, port))
      continue;
    AwaitEmptyBacklog(descriptor);
    shutdown(descriptor, SHUT_RD);  // Its owner still closes it.
  }
}

}  // namespace graphopt
