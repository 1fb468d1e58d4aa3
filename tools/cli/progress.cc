#include "tools/cli/progress.h"

#include <unistd.h>

#include <chrono>
#include <iostream>

#include "absl/strings/str_format.h"

namespace graphopt {

Progress::Progress(std::string activity) : activity_(std::move(activity)) {
  if (isatty(STDERR_FILENO) != 0) drawer_ = std::thread(&Progress::Draw, this);
}

void Progress::Show(std::string activity) {
  const std::scoped_lock lock(mutex_);
  activity_ = std::move(activity);
  changed_.notify_one();
}

void Progress::End() {
  if (!drawer_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    ended_ = true;
  }
  changed_.notify_one();
  drawer_.join();
}

// Spaces and carriage returns do the erasing, as every terminal knows those.
void Progress::Draw() {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  int width = 0;
  std::unique_lock lock(mutex_);
  while (!ended_) {
    const auto elapsed = std::chrono::floor<std::chrono::seconds>(Clock::now() - start);
    if (elapsed.count() > 0) {
      const std::string line = absl::StrFormat("%s... %d s", activity_, elapsed.count());
      width = std::max(width, static_cast<int>(line.size()));
      std::clog << absl::StrFormat("\r%-*s", width, line) << std::flush;
    }
    changed_.wait_until(lock, start + elapsed + std::chrono::seconds(1));
  }
  if (width > 0) std::clog << absl::StrFormat("\r%*s\r", width, "") << std::flush;
}

}  // namespace graphopt
