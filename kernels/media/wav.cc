// DecodeWav and EncodeWav, for 16-bit PCM. WAV files are little-endian, like the host.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>

#include "absl/strings/escaping.h"
#include "kernels/media/families.h"
#include "kernels/tensor_factories.h"

namespace graphopt::media {
namespace {

constexpr float kFullScale = 32768;
constexpr uint16_t kPcm = 1;
constexpr uint16_t kBits = 16;

// The body of the chunk "fmt ".
struct Format {
  uint16_t encoding;
  uint16_t channels;
  uint32_t sample_rate;
  uint32_t bytes_per_second;
  uint16_t bytes_per_frame;
  uint16_t bits;
};

struct ChunkHeader {
  std::string_view id() const { return {tag, sizeof(tag)}; }

  char tag[4];
  uint32_t size;
};

static_assert(sizeof(Format) == 16 && sizeof(ChunkHeader) == 8);

// Both remove what they return from the front of `rest`.
absl::StatusOr<std::string_view> TakeBytes(std::string_view& rest, size_t size,
                                           std::string_view what) {
  if (size > rest.size()) {
    return Invalid("the WAV file ends within ", what, ", which has ", rest.size(), " of ", size,
                   " bytes");
  }
  return std::exchange(rest, rest.substr(size)).substr(0, size);
}

template <typename T>
absl::StatusOr<T> Take(std::string_view& rest, std::string_view what) {
  ASSIGN_OR_RETURN(const std::string_view bytes, TakeBytes(rest, sizeof(T), what));
  T value;
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

absl::Status CheckFormat(const Format& format) {
  if (format.encoding != kPcm || format.bits != kBits) {
    return Invalid("the WAV file must be 16-bit PCM, but has encoding ", format.encoding, " with ",
                   format.bits, " bits");
  }
  if (format.channels == 0) return Invalid("the WAV file has no channels");
  if (format.bytes_per_frame != format.channels * sizeof(int16_t) ||
      format.bytes_per_second != uint64_t{format.bytes_per_frame} * format.sample_rate) {
    return Invalid("the WAV file claims ", format.bytes_per_frame, " bytes a frame and ",
                   format.bytes_per_second, " a second for ", format.channels, " channels at ",
                   format.sample_rate, " Hz");
  }
  return absl::OkStatus();
}

absl::StatusOr<Format> TakeFormat(std::string_view& rest) {
  // The chunks that TensorFlow allows before the format.
  constexpr std::string_view kPreambles[] = {"JUNK", "axml", "bext", "iXML",
                                             "levl", "link", "mext", "qlty"};
  while (true) {
    ASSIGN_OR_RETURN(const auto chunk, Take<ChunkHeader>(rest, "a chunk's header"));
    if (chunk.id() != "fmt " && std::ranges::count(kPreambles, chunk.id()) == 0) {
      return Invalid("the WAV file has the chunk \"", absl::CEscape(chunk.id()),
                     "\" before its format");
    }
    ASSIGN_OR_RETURN(std::string_view body, TakeBytes(rest, chunk.size, "a chunk"));
    if (chunk.id() != "fmt ") continue;
    if (chunk.size != 16 && chunk.size != 18) {
      return Invalid("the WAV file's format must have 16 or 18 bytes, but has ", chunk.size);
    }
    return Take<Format>(body, "its format");
  }
}

// As in TensorFlow, chunks are not padded to even sizes, and a last one may be cut short unless it
// holds the samples.
absl::StatusOr<std::string_view> FindSamples(std::string_view rest, const Format& format) {
  std::optional<std::string_view> samples;
  while (!rest.empty()) {
    ASSIGN_OR_RETURN(const auto chunk, Take<ChunkHeader>(rest, "a chunk's header"));
    if (chunk.size > std::numeric_limits<int32_t>::max()) {
      return Invalid("the WAV file claims a chunk of ", chunk.size, " bytes");
    }
    if (chunk.id() != "data") {
      rest.remove_prefix(std::min<size_t>(chunk.size, rest.size()));
      continue;
    }
    if (samples) return Invalid("the WAV file has more than one data chunk");
    const size_t whole_frames = chunk.size - (chunk.size % format.bytes_per_frame);
    ASSIGN_OR_RETURN(samples, TakeBytes(rest, whole_frames, "its data"));
  }
  if (!samples) return Invalid("the WAV file has no data chunk");
  return *samples;
}

// Frames that the file lacks are silent, and its last channel stands in for further ones.
void ConvertSamples(std::string_view samples, const Format& format, const Tensor& audio) {
  const int64_t channels = audio.dims()[1];
  const int64_t frames =
      std::min<int64_t>(audio.dims()[0], samples.size() / format.bytes_per_frame);
  float* to = audio.data<float>();
  for (int64_t c = 0; c < channels && frames > 0; ++c) {
    const char* from =
        samples.data() + (std::min<int64_t>(c, format.channels - 1) * sizeof(int16_t));
    for (int64_t frame = 0; frame < frames; ++frame) {
      int16_t sample = 0;
      std::memcpy(&sample, from + (frame * format.bytes_per_frame), sizeof(sample));
      to[(frame * channels) + c] = sample / kFullScale;
    }
  }
  std::fill(to + (frames * channels), to + audio.size(), 0.0F);
}

absl::Status DecodeWav(const AttrMap& attrs, const TensorCall& call) {
  std::string_view rest = *call.input(0).data<std::string>();
  ASSIGN_OR_RETURN(const std::string_view header, TakeBytes(rest, 12, "its header"));
  if (!header.starts_with("RIFF") || !header.ends_with("WAVE")) {
    return Invalid("contents is no WAV file: it starts with \"", absl::CEscape(header), "\"");
  }
  ASSIGN_OR_RETURN(const Format format, TakeFormat(rest));
  RETURN_IF_ERROR(CheckFormat(format));
  ASSIGN_OR_RETURN(const std::string_view samples, FindSamples(rest, format));
  auto desired = [&](std::string_view name, int64_t stored) {
    return attrs.Int(name) == -1 ? stored : attrs.Int(name);
  };
  const Dims dims{desired("desired_samples", samples.size() / format.bytes_per_frame),
                  desired("desired_channels", format.channels)};
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(DType::kFloat, dims));
  ConvertSamples(samples, format, call.outputs[0]);
  call.outputs[1] = Tensor::Scalar<int32_t>(format.sample_rate);
  return absl::OkStatus();
}

template <typename T>
void Append(std::string& file, const T& value) {
  file.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

int16_t ToSample(float value) {
  if (std::isnan(value)) return 0;
  return static_cast<int16_t>(
      std::clamp(std::round(value * kFullScale), -kFullScale, kFullScale - 1));
}

absl::StatusOr<Kernel> EncodeWavKernel(KernelSetup& setup) {
  constexpr int64_t kHeaderBytes = 44;
  const int64_t channels = setup.dims(0)[1];
  if (channels < 1 || channels > std::numeric_limits<uint16_t>::max()) {
    return Invalid("audio must have from 1 to 65535 channels, but has ", channels);
  }
  const int64_t count = ElementCount(setup.dims(0));
  const int64_t bytes = kHeaderBytes + (count * sizeof(int16_t));
  if (bytes > std::numeric_limits<uint32_t>::max()) {
    return Invalid("audio has ", count, " samples, which is too many for a WAV file");
  }
  return Kernel{[=](const KernelCall& call) {
    const int32_t rate = *call.Input<int32_t>(1);
    if (rate < 1) return Invalid("sample_rate must be positive, but is ", rate);
    const int64_t frame_bytes = channels * sizeof(int16_t);
    std::string& file = *call.Output<std::string>();
    file.reserve(bytes);
    file = "RIFF";
    Append<uint32_t>(file, bytes - sizeof(ChunkHeader));
    file += "WAVEfmt ";
    Append<uint32_t>(file, sizeof(Format));
    Append(file, Format{kPcm, static_cast<uint16_t>(channels), static_cast<uint32_t>(rate),
                        static_cast<uint32_t>(rate * frame_bytes),
                        static_cast<uint16_t>(frame_bytes), kBits});
    file += "data";
    Append<uint32_t>(file, bytes - kHeaderBytes);
    for (const float value : std::span(call.Input<float>(0), count)) Append(file, ToSample(value));
    return absl::OkStatus();
  }};
}

}  // namespace

void AddWavKernels(KernelRegistry& registry) { registry.emplace("EncodeWav", EncodeWavKernel); }

void AddWavKernels(TensorKernelRegistry& registry) {
  registry.emplace("DecodeWav", Guarded<DecodeWav>);
}

}  // namespace graphopt::media
