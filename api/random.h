#ifndef API_RANDOM_H_
#define API_RANDOM_H_

#include <cstdint>

#include "api/variable.h"

namespace graphopt::api {

// Random numbers that depend only on the seed and on how many draws came before, whether those ran
// at once or in functions. Copies share their stream.
class Generator {
 public:
  explicit Generator(int64_t seed);

  Array Normal(const Dims& dims, DType dtype = DType::kFloat, const Name& name = {}) const;
  // From 0 up to 1.
  Array Uniform(const Dims& dims, DType dtype = DType::kFloat, const Name& name = {}) const;
  // Of int32, from `least` up to `limit`.
  Array Integers(const Dims& dims, int least, int limit, const Name& name = {}) const;

 private:
  // The first inputs of a stateless random op.
  Arrays NextDraw(const Dims& dims, const Name& name) const;

  Variable state_;  // The seed and the number of draws.
};

}  // namespace graphopt::api

#endif  // API_RANDOM_H_
