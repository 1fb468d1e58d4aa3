// Non-maximum suppression: picks boxes by falling score, and drops those that overlap a pick.

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "kernels/media/families.h"
#include "kernels/media/pixels.h"
#include "kernels/tensor_factories.h"
#include "kernels/unsupported.h"

namespace graphopt::media {
namespace {

struct Box {
  Box() = default;
  // From any two opposite corners.
  explicit Box(const float* corners)
      : top(std::min(corners[0], corners[2])),
        left(std::min(corners[1], corners[3])),
        bottom(std::max(corners[0], corners[2])),
        right(std::max(corners[1], corners[3])),
        area((bottom - top) * (right - left)) {}

  float top, left, bottom, right, area;
};

float IntersectionOverUnion(const Box& a, const Box& b) {
  if (a.area <= 0 || b.area <= 0) return 0;
  const float height = std::min(a.bottom, b.bottom) - std::max(a.top, b.top);
  const float width = std::min(a.right, b.right) - std::max(a.left, b.left);
  const float common = std::max(height, 0.0F) * std::max(width, 0.0F);
  return common / (a.area + b.area - common);
}

std::vector<Box> ReadBoxes(const float* corners, int64_t count) {
  std::vector<Box> boxes(count);
  for (int64_t i = 0; i < count; ++i) boxes[i] = Box(corners + (4 * i));
  return boxes;
}

struct Candidate {
  int64_t box;
  float score;
  size_t picks_met = 0;  // Each pick lowers a score only once.
};

struct Policy {
  // With f16, scores and overlaps are rounded after each step, which decides comparisons.
  float Round(float value) const { return is_half ? static_cast<float>(Half(value)) : value; }

  size_t limit;
  float overlap_threshold;
  float score_threshold;
  float sigma = 0;  // If positive, an overlap lowers a score instead of dropping the box.
  bool is_half = false;
};

// The score that `candidate` keeps beside the picks that it has not met yet.
template <typename Overlap>
float RemainingScore(const Candidate& candidate, std::span<const Candidate> picks,
                     const Policy& policy, const Overlap& overlap_of) {
  float score = candidate.score;
  // Boxes that overlap tend to have like scores, so the last pick is the likeliest to decide.
  for (size_t i = picks.size(); i > candidate.picks_met && score > policy.score_threshold; --i) {
    const float overlap = policy.Round(overlap_of(candidate.box, picks[i - 1].box));
    if (policy.sigma > 0) {
      const float slope = policy.Round(policy.Round(-0.5F / policy.sigma) * overlap);
      score = policy.Round(score * policy.Round(std::exp(policy.Round(slope * overlap))));
    } else if (overlap > policy.overlap_threshold) {
      return -std::numeric_limits<float>::infinity();
    } else if (std::isnan(overlap)) {
      score *= 0;  // As in TensorFlow.
    }
  }
  return score;
}

// Box i has the score `scores[i * stride]`. Of equal scores, the first box is picked first.
template <typename Overlap>
std::vector<Candidate> Pick(const float* scores, int64_t count, int64_t stride,
                            const Policy& policy, const Overlap& overlap_of) {
  auto is_worse = [](const Candidate& a, const Candidate& b) {
    return a.score < b.score || (a.score == b.score && a.box > b.box);
  };
  std::vector<Candidate> heap;
  for (int64_t i = 0; i < count; ++i) {
    if (scores[i * stride] > policy.score_threshold) heap.push_back({i, scores[i * stride]});
  }
  std::ranges::make_heap(heap, is_worse);
  std::vector<Candidate> picks;
  while (picks.size() < policy.limit && !heap.empty()) {
    std::ranges::pop_heap(heap, is_worse);
    const Candidate best = heap.back();
    heap.pop_back();
    const float score = RemainingScore(best, picks, policy, overlap_of);
    if (score == best.score) {
      picks.push_back(best);
    } else if (score > policy.score_threshold) {
      heap.push_back({best.box, score, picks.size()});
      std::ranges::push_heap(heap, is_worse);
    }
  }
  return picks;
}

absl::Status CheckIouThreshold(float threshold) {
  if (threshold >= 0 && threshold <= 1) return absl::OkStatus();
  return Invalid("iou_threshold must be from 0 to 1, but is ", threshold);
}

// The versions of the op differ in how many of the settings they take as inputs.
absl::StatusOr<Policy> ReadPolicy(const AttrMap& attrs, const TensorCall& call) {
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const DType dtype = call.input(i).dtype();
    if (i != 2 && dtype != DType::kFloat && dtype != DType::kHalf) return NoKernelFor(dtype);
  }
  constexpr float kLowestHalf = -65504;
  Policy policy{.limit = static_cast<size_t>(*call.input(2).data<int32_t>()),
                .is_half = call.input(1).dtype() == DType::kHalf};
  auto setting = [&](size_t input, float otherwise) {
    return input < call.inputs.size() ? policy.Round(call.input(input).DoubleAt(0)) : otherwise;
  };
  policy.overlap_threshold = setting(3, attrs.Float("iou_threshold"));
  policy.score_threshold =
      setting(4, policy.is_half ? kLowestHalf : std::numeric_limits<float>::lowest());
  policy.sigma = setting(5, 0);
  if (!(policy.sigma >= 0)) return Invalid("soft_nms_sigma must not be ", policy.sigma);
  return policy;
}

// The results are the picks' indices, then in later versions their scores and their number.
absl::Status SetPicks(const AttrMap& attrs, const TensorCall& call, const Policy& policy,
                      std::span<const Candidate> picks) {
  const int64_t size = attrs.Bool("pad_to_max_output_size") ? policy.limit : picks.size();
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(DType::kInt32, {size}));
  for (int64_t i = 0; i < size; ++i) {
    call.outputs[0].data<int32_t>()[i] = i < std::ssize(picks) ? picks[i].box : 0;
  }
  if (call.outputs.size() > 1) call.outputs.back() = Tensor::Scalar<int32_t>(picks.size());
  if (call.outputs.size() < 3) return absl::OkStatus();
  const DType dtype = call.input(1).dtype();
  ASSIGN_OR_RETURN(call.outputs[1], Tensor::Allocate(dtype, {size}));
  for (int64_t i = 0; i < size; ++i) {
    const float score = i < std::ssize(picks) ? picks[i].score : 0;
    WriteFloats(&score, 1, dtype, call.outputs[1].raw(), i);
  }
  return absl::OkStatus();
}

const float* AsFloats(const Tensor& tensor, std::vector<float>& buffer) {
  if (tensor.dtype() != DType::kFloat) buffer.resize(tensor.size());
  return FloatReader(tensor.dtype()).Read(tensor.raw(), 0, tensor.size(), buffer.data());
}

absl::Status SuppressBoxes(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const Policy policy, ReadPolicy(attrs, call));
  RETURN_IF_ERROR(CheckIouThreshold(policy.overlap_threshold));
  const int64_t count = call.input(1).size();
  std::vector<float> buffer;
  const std::vector<Box> boxes = ReadBoxes(AsFloats(call.input(0), buffer), count);
  auto overlap = [&](int64_t a, int64_t b) { return IntersectionOverUnion(boxes[a], boxes[b]); };
  return SetPicks(attrs, call, policy,
                  Pick(AsFloats(call.input(1), buffer), count, 1, policy, overlap));
}

absl::Status SuppressByOverlaps(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const Policy policy, ReadPolicy(attrs, call));
  const int64_t count = call.input(1).size();
  const float* overlaps = call.input(0).data<float>();
  auto overlap = [&](int64_t a, int64_t b) { return overlaps[(a * count) + b]; };
  return SetPicks(attrs, call, policy,
                  Pick(call.input(1).data<float>(), count, 1, policy, overlap));
}

// Suppresses within each class of each image, and keeps each image's best picks.
class CombinedSuppression {
 public:
  explicit CombinedSuppression(const KernelSetup& setup)
      : batch_(setup.dims(0)[0]),
        boxes_(setup.dims(0)[1]),
        variants_(setup.dims(0)[2]),
        classes_(boxes_ > 0 ? setup.dims(1)[2] : 0),
        slots_(setup.output_dims()[1]),
        clips_(setup.attrs().Bool("clip_boxes")) {}

  absl::Status operator()(const KernelCall& call) const {
    const Policy policy{static_cast<size_t>(*call.Input<int32_t>(2)), *call.Input<float>(4),
                        *call.Input<float>(5)};
    RETURN_IF_ERROR(CheckIouThreshold(policy.overlap_threshold));
    std::vector<std::vector<Candidate>> picks(classes_);
    for (int64_t image = 0; image < batch_; ++image) {
      const float* scores = call.Input<float>(1) + (image * boxes_ * classes_);
      call.pool.ParallelFor(classes_, 20 * boxes_, [&](int64_t begin, int64_t end) {
        for (int64_t label = begin; label < end; ++label) {
          picks[label] = Pick(scores + label, boxes_, classes_, policy, [&](int64_t a, int64_t b) {
            const float overlap = IntersectionOverUnion(Box(Corners(call, image, a, label)),
                                                        Box(Corners(call, image, b, label)));
            return std::isnan(overlap) ? 0 : overlap;  // Unlike in the other ops.
          });
        }
      });
      WriteBest(call, image, picks);
    }
    return absl::OkStatus();
  }

 private:
  struct Detection {
    Candidate pick;
    int64_t label;
  };

  const float* Corners(const KernelCall& call, int64_t image, int64_t box, int64_t label) const {
    const int64_t variant = variants_ > 1 ? label : 0;
    return call.Input<float>(0) + (4 * ((((image * boxes_) + box) * variants_) + variant));
  }

  void WriteBest(const KernelCall& call, int64_t image,
                 std::span<const std::vector<Candidate>> picks) const {
    std::vector<Detection> found;
    for (int64_t label = 0; label < classes_; ++label) {
      for (const Candidate& pick : picks[label]) found.push_back({pick, label});
    }
    std::ranges::stable_sort(found, std::greater(),
                             [](const Detection& d) { return d.pick.score; });
    const int64_t count = std::min(slots_, std::ssize(found));
    float* boxes = call.Output<float>(0) + (4 * image * slots_);
    float* scores = call.Output<float>(1) + (image * slots_);
    float* labels = call.Output<float>(2) + (image * slots_);
    for (int64_t i = 0; i < count; ++i) {
      const float* corners = Corners(call, image, found[i].pick.box, found[i].label);
      std::transform(corners, corners + 4, boxes + (4 * i), [&](float corner) {
        return clips_ ? std::clamp(corner, 0.0F, 1.0F) : corner;
      });
      scores[i] = found[i].pick.score;
      labels[i] = static_cast<float>(found[i].label);
    }
    std::fill(boxes + (4 * count), boxes + (4 * slots_), 0.0F);
    std::fill(scores + count, scores + slots_, 0.0F);
    std::fill(labels + count, labels + slots_, 0.0F);
    call.Output<int32_t>(3)[image] = static_cast<int32_t>(count);
  }

  int64_t batch_;
  int64_t boxes_;
  int64_t variants_;  // Of each box: one, or one for each class.
  int64_t classes_;   // Without boxes, any number of them would fit an empty input.
  int64_t slots_;
  bool clips_;
};

absl::StatusOr<Kernel> CombinedKernel(KernelSetup& setup) {
  return Kernel{CombinedSuppression(setup)};
}

}  // namespace

void AddSuppressionKernels(KernelRegistry& registry) {
  registry.emplace("CombinedNonMaxSuppression", CombinedKernel);
}

void AddSuppressionKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"NonMaxSuppression", Guarded<SuppressBoxes>},
      {"NonMaxSuppressionV2", Guarded<SuppressBoxes>},
      {"NonMaxSuppressionV3", Guarded<SuppressBoxes>},
      {"NonMaxSuppressionV4", Guarded<SuppressBoxes>},
      {"NonMaxSuppressionV5", Guarded<SuppressBoxes>},
      {"NonMaxSuppressionWithOverlaps", Guarded<SuppressByOverlaps>},
  });
}

}  // namespace graphopt::media
