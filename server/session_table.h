#ifndef SERVER_SESSION_TABLE_H_
#define SERVER_SESSION_TABLE_H_

#include <memory>
#include <mutex>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/random/random.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/client_session.h"
#include "server/limits.h"

namespace graphopt {

// MasterService's open sessions, by their handles. Thread-safe.
class SessionTable {
 public:
  // A client that is killed never closes its session, so Add drops those that are long unused.
  explicit SessionTable(absl::Duration idle_limit = absl::Seconds(limits::idle_seconds.value))
      : idle_limit_(idle_limit) {}

  // Returns a random handle, so that one from before a restart finds no other client's session.
  absl::StatusOr<std::string> Add(std::shared_ptr<ClientSession> session);
  absl::StatusOr<std::shared_ptr<ClientSession>> Find(std::string_view handle);
  // Its running steps end with CANCELLED.
  absl::Status Close(std::string_view handle);
  void CloseAll();

 private:
  struct Entry {
    std::shared_ptr<ClientSession> session;
    absl::Time last_use;
  };
  using Entries = absl::flat_hash_map<std::string, Entry>;

  absl::Status UnknownHandle(std::string_view handle) const;

  const absl::Duration idle_limit_;
  std::mutex mutex_;
  absl::BitGen random_;
  Entries entries_;
};

}  // namespace graphopt

#endif  // SERVER_SESSION_TABLE_H_
