#ifndef EXECUTOR_MODEL_H_
#define EXECUTOR_MODEL_H_

#include <memory>

#include "executor/jit/compile_queue.h"
#include "executor/session.h"
#include "kernels/constant_pool.h"
#include "kernels/kernel.h"

namespace graphopt {

// What all plans of a session share.
struct Model {
  Runtime runtime() const { return {ThreadPool::Shared(), constants.get()}; }

  SessionOptions options;
  std::shared_ptr<ConstantPool> constants = std::make_shared<ConstantPool>();
  CompileQueue compile_queue;
};

}  // namespace graphopt

#endif  // EXECUTOR_MODEL_H_
