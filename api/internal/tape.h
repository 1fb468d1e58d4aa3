#ifndef API_INTERNAL_TAPE_H_
#define API_INTERNAL_TAPE_H_

#include <memory>
#include <source_location>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "api/internal/operation.h"

namespace graphopt::api {

// The operations of one context that depend on watched arrays. It records from its birth.
class Tape {
 public:
  Tape();
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape() { Stop(); }

  // The context's tapes that would record an operation on `inputs`. Trainable variables among those
  // are watched from now on.
  static std::vector<Tape*> Following(const Arrays& inputs);
  static void RecordOnAll(const Operation& operation, const Arrays& inputs, const Arrays& outputs,
                          const std::source_location& location);

  void Watch(const Array& array);
  bool Follows(const Array& array) const { return followed_.contains(array.state()); }
  // Whether the array is of a trace within the tape's context.
  bool CannotSee(const Array& array) const;
  void Stop();

  // For each source, its gradient or no array. Other tapes record this, and this one does not.
  Arrays Gradient(const Arrays& targets, const Arrays& output_gradients, const Arrays& sources,
                  const std::source_location& location);

 private:
  std::shared_ptr<std::vector<Tape*>> active_;  // Of its context.
  const Tracer* tracer_ = Context::Current().tracer;
  bool is_paused_ = false;
  Arrays watched_;
  std::vector<std::shared_ptr<const Record>> records_;
  absl::flat_hash_set<const ArrayState*> followed_;  // The two above keep them alive.
};

}  // namespace graphopt::api

#endif  // API_INTERNAL_TAPE_H_
