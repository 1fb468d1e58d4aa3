#include "api/random.h"

#include <cstdint>

#include "api/internal/context.h"

namespace graphopt::api {

Generator::Generator(int64_t seed) : state_(Tensor::Of<int64_t>({2}, {seed, 0}), "random_state") {}

Arrays Generator::NextDraw(const Dims& dims, const Name& name) const {
  const Name unnamed("", name.location);
  Arrays inputs = {Literal(Tensor::OfIndices(DType::kInt64, {std::ssize(dims)}, dims), unnamed),
                   state_.Read(unnamed)};
  state_.AssignAdd(Constant({2}, {0, 1}, DType::kInt64), unnamed);
  return inputs;
}

Array Generator::Normal(const Dims& dims, DType dtype, const Name& name) const {
  return RawOp("StatelessRandomNormal", NextDraw(dims, name), {{"dtype", dtype}}, name)[0];
}

Array Generator::Uniform(const Dims& dims, DType dtype, const Name& name) const {
  return RawOp("StatelessRandomUniform", NextDraw(dims, name), {{"dtype", dtype}}, name)[0];
}

Array Generator::Integers(const Dims& dims, int least, int limit, const Name& name) const {
  Arrays inputs = NextDraw(dims, name);
  inputs.insert(inputs.end(), {Scalar(least, DType::kInt32), Scalar(limit, DType::kInt32)});
  return RawOp("StatelessRandomUniformInt", inputs, {}, name)[0];
}

}  // namespace graphopt::api
