#include "server/listening.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <chrono>
#include <filesystem>
#include <thread>
#include <vector>

#include "absl/log/globals.h"
#include "absl/strings/numbers.h"

namespace graphopt {
namespace {

std::vector<int> SocketsOn(int port) {
  std::vector<int> sockets;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", error)) {
    int descriptor = 0;
    sockaddr_in6 address{};  // That of IPv4 has its port in the same place.
    socklen_t size = sizeof(address);
    if (absl::SimpleAtoi(entry.path().filename().string(), &descriptor) &&
        getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &size) == 0 &&
        address.sin6_family != AF_UNIX && ntohs(address.sin6_port) == port) {
      sockets.push_back(descriptor);
    }
  }
  return sockets;
}

bool Listens(int descriptor) {
  int listens = 0;
  socklen_t size = sizeof(listens);
  return getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size) == 0 && listens != 0;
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
  for (const int descriptor : SocketsOn(port)) {
    if (!Listens(descriptor)) continue;
    AwaitEmptyBacklog(descriptor);
    shutdown(descriptor, SHUT_RD);  // Its owner still closes it.
  }
}

void CutConnectionsOn(int port) {
  for (const int descriptor : SocketsOn(port)) shutdown(descriptor, SHUT_RDWR);
}

}  // namespace graphopt
