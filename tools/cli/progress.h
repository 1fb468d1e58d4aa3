#ifndef TOOLS_CLI_PROGRESS_H_
#define TOOLS_CLI_PROGRESS_H_

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace graphopt {

// A status line on standard error, such as "planning... 3 s". It appears only on a terminal, and
// only a second after construction. End it before printing anything.
class Progress {
 public:
  explicit Progress(std::string activity);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { End(); }

  // A few words, which fit any line.
  void Show(std::string activity);
  // Clears the line for good.
  void End();

 private:
  void Draw();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string activity_;
  bool ended_ = false;
  std::thread drawer_;
};

}  // namespace graphopt

#endif  // TOOLS_CLI_PROGRESS_H_
