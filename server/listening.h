#ifndef SERVER_LISTENING_H_
#define SERVER_LISTENING_H_

namespace graphopt {

// Makes this process refuse new connections to `port`, and leaves open ones alone. gRPC can do that
// only by shutting down, which also fails the calls that are on their way.
void StopListeningOn(int port);

// Ends the connections that this process has accepted on `port`.
void CutConnectionsOn(int port);

}  // namespace graphopt

#endif  // SERVER_LISTENING_H_
