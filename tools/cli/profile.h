#ifndef TOOLS_CLI_PROFILE_H_
#define TOOLS_CLI_PROFILE_H_

#include <map>
#include <string>
#include <vector>

#include "executor/trace.h"
#include "tools/json/json.h"

namespace graphopt {

// Where the time of a run goes, by op, on average over some traced runs. Compiled code has one time
// for all its ops, so each make-up of a cluster is a row of its own.
class Profile {
 public:
  void Add(const Trace& trace);

  // Both have the costliest op first.
  void Print() const;
  Json ToJson() const;

 private:
  struct Kind {
    std::string op;
    std::map<std::string, int> members;  // The number of each op.
    auto operator<=>(const Kind&) const = default;
  };

  struct Totals {
    double steps = 0;
    double nanos = 0;
  };

  struct Row {
    const Kind* kind;
    double steps;
    double micros;
    double share;
  };

  std::vector<Row> Rows() const;

  std::map<Kind, Totals> totals_;
  double nanos_ = 0;
  double runs_ = 0;
};

}  // namespace graphopt

#endif  // TOOLS_CLI_PROFILE_H_
