#include "server/session_table.h"

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "glog/logging.h"
#include "server/metrics.h"

namespace graphopt {

absl::StatusOr<std::string> SessionTable::Add(std::shared_ptr<ClientSession> session) {
  // Declared first: ending a session can take a while, and must not hold up the others.
  std::vector<Entries::node_type> expired;
  const std::scoped_lock lock(mutex_);
  const absl::Time now = absl::Now();
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    if (now - entry->second.last_use < idle_limit_) continue;
    LOG(INFO) << "session " << entry->first << " expired";
    expired.push_back(entries_.extract(entry));
  }
  if (std::ssize(entries_) >= limits::sessions.value)
    return limits::sessions.Refuse("one more session");
  std::string handle = absl::StrCat(absl::Hex(random_(), absl::kZeroPad16));
  entries_[handle] = {std::move(session), now};
  gauges.sessions = std::ssize(entries_);
  LOG(INFO) << "session " << handle << " created; " << entries_.size() << " open";
  return handle;
}

absl::Status SessionTable::UnknownHandle(std::string_view handle) const {
  return absl::AbortedError(absl::StrCat(
      "there is no session \"", handle, "\": it was closed or reset, was unused for ", idle_limit_,
      " (--", limits::idle_seconds.flag, "), or the server has restarted"));
}

absl::StatusOr<std::shared_ptr<ClientSession>> SessionTable::Find(std::string_view handle) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(handle);
  if (found == entries_.end()) return UnknownHandle(handle);
  found->second.last_use = absl::Now();
  return found->second.session;
}

absl::Status SessionTable::Close(std::string_view handle) {
  std::unique_lock lock(mutex_);
  const Entries::node_type entry = entries_.extract(handle);
  gauges.sessions = std::ssize(entries_);
  lock.unlock();
  if (entry.empty()) return UnknownHandle(handle);
  entry.mapped().session->Close();
  LOG(INFO) << "session " << handle << " closed";
  return absl::OkStatus();
}

void SessionTable::CloseAll() {
  std::unique_lock lock(mutex_);
  const Entries all = std::exchange(entries_, {});
  gauges.sessions = 0;
  lock.unlock();
  for (const auto& [handle, entry] : all) entry.session->Close();
  LOG(INFO) << "reset closed " << all.size() << " sessions";
}

}  // namespace graphopt
