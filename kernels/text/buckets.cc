// Ops that hash strings into buckets.

#include "kernels/containers/items.h"
#include "kernels/tensor_factories.h"
#include "kernels/text/hashes.h"
#include "kernels/text/kernels.h"
#include "kernels/text/strings.h"

namespace graphopt {
namespace {

absl::Status ToBuckets(const AttrMap& attrs, const TensorCall& call,
                       absl::FunctionRef<uint64_t(std::string_view)> hash) {
  constexpr int64_t kCyclesPerString = 40;
  const int64_t count = attrs.Int("num_buckets");
  if (count < 1) return Invalid("num_buckets must be positive, but is ", count);
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(DType::kInt64, call.input(0).dims()));
  const std::span<const std::string> strings = StringsOf(call.input(0));
  auto* const buckets = call.outputs[0].data<int64_t>();
  call.pool.ParallelFor(std::ssize(strings), kCyclesPerString, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) buckets[i] = hash(strings[i]) % count;
  });
  return absl::OkStatus();
}

absl::Status ToMurmurBuckets(const AttrMap& attrs, const TensorCall& call) {
  return ToBuckets(attrs, call, MurmurHash64);
}

absl::Status ToFastBuckets(const AttrMap& attrs, const TensorCall& call) {
  return ToBuckets(attrs, call, Fingerprint64);
}

absl::Status ToStrongBuckets(const AttrMap& attrs, const TensorCall& call) {
  const std::span<const int64_t> key = attrs.Ints("key");
  if (key.size() != 2) return Invalid("key must have 2 elements, but has ", key.size());
  return ToBuckets(attrs, call,
                   [&](std::string_view text) { return SipHash64(text, key[0], key[1]); });
}

}  // namespace

void AddHashBucketKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"StringToHashBucket", WithAttrs<ToMurmurBuckets>},
      {"StringToHashBucketFast", WithAttrs<ToFastBuckets>},
      {"StringToHashBucketStrong", WithAttrs<ToStrongBuckets>},
  });
}

}  // namespace graphopt
