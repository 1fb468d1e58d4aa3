#ifndef TESTS_FUZZ_TARGETS_H_
#define TESTS_FUZZ_TARGETS_H_

// Each of these takes any bytes. It may refuse them, but a crash or a failed CHECK is a finding.

#include <string>
#include <string_view>

namespace graphopt {

// A binary or text GraphDef, which is optimized and written.
void FuzzGraphImport(std::string_view input);
// A TensorProto, or a tensor in the notation.
void FuzzTensor(std::string_view input);
void FuzzNpy(std::string_view input);
// An index; or else one block of an index, "<shard>" and the shard.
void FuzzCheckpoint(std::string_view input);
void FuzzGoldenFile(std::string_view input);
// A byte that chooses the dtype, then a request's body.
void FuzzRestBody(std::string_view input);
// A GraphDef, which is run. Its constants whose names start with "Placeholder" are fed too.
void FuzzKernels(std::string_view input);

// Changes the shapes, values, attrs or edges of such a graph, and keeps it well formed.
std::string MutateGraph(std::string_view input, unsigned seed);

}  // namespace graphopt

#endif  // TESTS_FUZZ_TARGETS_H_
