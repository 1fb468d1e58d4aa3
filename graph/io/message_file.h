// What the readers and writers of graphs and of models share.

#ifndef GRAPH_IO_MESSAGE_FILE_H_
#define GRAPH_IO_MESSAGE_FILE_H_

#include <google/protobuf/message.h>

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "graph/graph_spec.h"

namespace graphopt {

// Reads a binary or text message, told apart by content. Unknown fields of text are skipped. Errors
// name the file.
absl::Status ReadMessageFile(const std::string& path, google::protobuf::Message& message);
// Reads a text message that a person wrote. An unknown field is an error, and the file may be
// empty.
absl::Status ReadSettingsFile(const std::string& path, google::protobuf::Message& message);

// A length-delimited field whose body is `head` and then `tail_size` bytes that are written apart.
std::string FieldStart(int number, std::string_view head, size_t tail_size);

// Writes a message that ends with a GraphDef. `start` gives what comes before one of that size.
absl::Status WriteMessageWithGraph(const GraphSpec& graph,
                                   absl::FunctionRef<std::string(size_t)> start,
                                   const std::string& path);

}  // namespace graphopt

#endif  // GRAPH_IO_MESSAGE_FILE_H_
