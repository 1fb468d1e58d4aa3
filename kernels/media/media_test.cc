// What the differential test cannot show: messages, and inputs that TensorFlow does not survive.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "kernels/cpu/test_tensors.h"

namespace graphopt {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

Tensor Box(float top, float left, float bottom, float right) {
  return Tensor::Of<float>({1, 4}, {top, left, bottom, right});
}

TEST(Resizing, RefusesSizesBeyondItsLimits) {
  const Tensor image = Count({1, 2, 2, 1});
  EXPECT_THAT(Results("ResizeBilinear", {image, Ints({1, (1 << 24) + 1})}),
              HasSubstr("the height and width of size must be from 1 to 2^24"));
  EXPECT_THAT(Results("ResizeArea", {image, Ints({1 << 24, 1 << 24})}),
              StartsWith("RESOURCE_EXHAUSTED"));
}

TEST(Resizing, GradientMustMatchTheImage) {
  EXPECT_THAT(Results("ResizeBilinearGrad", {Count({1, 2, 2, 1}), Count({2, 2, 2, 1})}),
              HasSubstr("disagree on the number of images: 2 and 1"));
  EXPECT_THAT(Results("ResizeBicubicGrad", {Count({1, 2, 2, 1}), Count({1, 2, 2, 3})}),
              HasSubstr("disagree on the number of channels: 3 and 1"));
}

TEST(ScaleAndTranslate, LeavesPixelsWithoutASourceAtZero) {
  const Tensor image = Count({1, 2, 2, 1});
  for (const float shift : {NAN, INFINITY, -1e30F}) {
    EXPECT_EQ(
        Results("ScaleAndTranslate", {image, Ints({1, 2}), Floats({1, 1}), Floats({shift, 0})}),
        "f32[1,1,2,1] 0 0");
  }
  EXPECT_THAT(Results("ScaleAndTranslate", {image, Ints({1, 2}), Floats({1}), Floats({0, 0})}),
              HasSubstr("scale must have shape [2], but has shape [1]"));
}

TEST(Crops, NameABadImageIndex) {
  EXPECT_THAT(
      Results("CropAndResize", {Count({1, 2, 2, 1}), Box(0, 0, 1, 1), Ints({1}), Ints({2, 2})}),
      HasSubstr("box_ind[0] is 1, but there are 1 images"));
}

TEST(Crops, PassNoGradientThroughABoxOfNan) {
  const Tensor grads = Count({1, 2, 2, 1});
  const Tensor box = Box(NAN, 0, 1, 1);
  EXPECT_EQ(Results("CropAndResizeGradImage", {grads, box, Ints({0}), Ints({1, 1, 2, 1})},
                    {{"T", DType::kFloat}}),
            "f32[1,1,2,1] 0 0");
  EXPECT_EQ(Results("CropAndResizeGradBoxes", {grads, grads, box, Ints({0})}), "f32[1,4] 0 0 0 0");
}

TEST(Crops, WithoutChannelsTakeNoTime) {
  const Tensor empty = Count({1, 1 << 24, 1 << 24, 0});
  EXPECT_EQ(Results("CropAndResizeGradBoxes", {empty, empty, Box(0, 0, 1, 1), Ints({0})}),
            "f32[1,4] 0 0 0 0");
}

TEST(Audio, BoundsItsTables) {
  EXPECT_THAT(Results("AudioSpectrogram", {Count({4, 1})}, {{"window_size", 1}, {"stride", 1}}),
              HasSubstr("window_size must be from 2 to 2^24, but is 1"));
  EXPECT_THAT(Results("AudioSpectrogram", {Count({4, 1})}, {{"window_size", 2}, {"stride", 0}}),
              HasSubstr("stride must be positive, but is 0"));
  EXPECT_THAT(
      Results("Mfcc", {Count({1, 1, 9}), Int(16000)}, {{"filterbank_channel_count", 1 << 30}}),
      HasSubstr("filterbank_channel_count must be from 1 to 4096"));
}

TEST(Quantization, LimitsMustCoverTheChannels) {
  const Tensor limit = Floats({1, 2});
  EXPECT_THAT(
      Results("QuantizeAndDequantizeV4Grad", {Count({3}), Count({3}), limit, limit}, {{"axis", 0}}),
      HasSubstr("input_min must have shape [3], but has shape [2]"));
}

}  // namespace
}  // namespace graphopt
