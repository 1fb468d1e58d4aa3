#include <algorithm>
#include <iostream>

#include "absl/strings/str_format.h"
#include "graph/status_macros.h"
#include "tools/cli/model_flags.h"
#include "tools/cli/progress.h"
#include "tools/cli/session_flags.h"
#include "tools/cli/shape_flag.h"
#include "tools/cli/subcommands.h"
#include "tools/cli/table.h"
#include "tools/cost/summary.h"
#include "tools/json/json.h"

namespace graphopt {
namespace {

constexpr Flag kFetchFlag = {"fetch", "TENSOR", "Look only at what this tensor needs."};
constexpr Flag kTargetFlag = {"target", "NODE", "Look only at what this node needs."};
constexpr Flag kJsonFlag = {"json", "", "Print everything as one JSON object."};

using Signatures = std::map<std::string, Signature>;

absl::StatusOr<ModelSummary> SummaryFrom(const Arguments& arguments, Signatures& signatures) {
  ASSIGN_OR_RETURN(const auto shapes, ShapesFrom(arguments));
  Progress progress("loading");
  ASSIGN_OR_RETURN(LoadedModel model, LoadModel(arguments, arguments.operands[0],
                                                {.fetches = arguments.All(kFetchFlag),
                                                 .targets = arguments.All(kTargetFlag)}));
  signatures = model.frozen.file.signatures;
  progress.Show("counting");
  RETURN_IF_ERROR(SetInputShapes(model.graph, model.ByInput(shapes)));
  return Summarize(std::move(model.graph),
                   {.fetches = model.endpoints.fetches, .targets = model.endpoints.targets});
}

void PrintSignatures(const Signatures& signatures) {
  std::vector<TableRow> rows = {{"signature", "", "key", "tensor"}};
  for (const auto& [name, signature] : signatures) {
    for (const auto& [key, tensor] : signature.inputs) rows.push_back({name, "input", key, tensor});
    for (const auto& [key, tensor] : signature.outputs)
      rows.push_back({name, "output", key, tensor});
  }
  PrintTable(rows, "llll");
  std::cout << "\n";
}

Json SignaturesToJson(const Signatures& signatures) {
  auto tensors = [](const std::map<std::string, std::string>& by_key) {
    Json::Members members;
    for (const auto& [key, tensor] : by_key) members.emplace_back(key, Json::String(tensor));
    return Json::Object(members);
  };
  Json::Members members;
  for (const auto& [name, signature] : signatures) {
    members.emplace_back(name, Json::Object({{"inputs", tensors(signature.inputs)},
                                             {"outputs", tensors(signature.outputs)}}));
  }
  return Json::Object(members);
}

// Such as "1,234", or "1,234+" if that is not all.
std::string Readable(const Tally& tally) {
  if (tally.partial && tally.known == 0) return "?";
  std::string digits = absl::StrFormat("%.0f", tally.known);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return tally.partial ? digits + "+" : digits;
}

std::string Readable(int64_t count) { return Readable(Tally{static_cast<double>(count)}); }

void PrintPorts(const ModelSummary& summary) {
  std::vector<TableRow> rows;
  auto add = [&](const char* role, const std::vector<ModelSummary::Port>& ports) {
    for (const auto& [name, dtype, shape] : ports) {
      rows.push_back({role, name, absl::StrCat(dtype, shape)});
    }
  };
  add("input", summary.inputs);
  add("output", summary.outputs);
  PrintTable(rows, "lll");
}

void PrintOps(const ModelSummary& summary) {
  std::vector<std::pair<std::string, ModelSummary::Op>> ops(summary.ops.begin(), summary.ops.end());
  std::ranges::stable_sort(ops, std::greater(), [](const auto& entry) {
    return std::pair(entry.second.flops.known, entry.second.nodes);
  });
  std::vector<TableRow> rows = {{"op", "nodes", "FLOPs"}};
  for (const auto& [name, op] : ops) rows.push_back({name, Readable(op.nodes), Readable(op.flops)});
  PrintTable(rows, "lrr");
}

void PrintSummary(const ModelSummary& summary) {
  PrintPorts(summary);
  std::cout << "\n";
  PrintOps(summary);
  std::cout << "\n";
  PrintTable({{"nodes", Readable(summary.nodes)},
              {"functions", Readable(summary.functions)},
              {"parameters", Readable(summary.parameters)},
              {"parameter bytes", Readable(summary.parameter_bytes)},
              {"FLOPs", Readable(summary.flops)},
              {"bytes moved", Readable(summary.bytes_moved)}},
             "lr");
  if (summary.flops.partial || summary.bytes_moved.partial || summary.parameters.partial) {
    std::cout << "\nFigures with + or ? are partial, as some sizes are unknown.";
    auto is_open = [](const ModelSummary::Port& input) { return !input.shape.fully_known(); };
    if (std::ranges::any_of(summary.inputs, is_open)) std::cout << " --shape gives an input's.";
    std::cout << "\n";
  }
  if (summary.has_control_flow) std::cout << "\nEach branch and each loop's body counts once.\n";
}

Json ShapeToJson(const Shape& shape) {
  if (!shape.has_rank()) return Json::Null();
  return Json::ArrayOf(shape.dims(), [](Dim dim) {
    return dim.known() ? Json::Integer(dim.value()) : Json::Null();
  });
}

Json PortsToJson(const std::vector<ModelSummary::Port>& ports) {
  return Json::ArrayOf(ports, [](const ModelSummary::Port& port) {
    return Json::Object({{"name", Json::String(port.name)},
                         {"dtype", Json::String(NameOf(port.dtype))},
                         {"shape", ShapeToJson(port.shape)}});
  });
}

Json SummaryToJson(const ModelSummary& summary, const Signatures& signatures) {
  Json::Members ops;
  for (const auto& [name, op] : summary.ops) {
    ops.emplace_back(name, Json::Object({{"nodes", Json::Integer(op.nodes)},
                                         {"flops", Json::Number(op.flops.known)},
                                         {"partial", Json::Bool(op.flops.partial)}}));
  }
  Json::Members members = {{"inputs", PortsToJson(summary.inputs)},
                           {"outputs", PortsToJson(summary.outputs)},
                           {"ops", Json::Object(ops)},
                           {"nodes", Json::Integer(summary.nodes)},
                           {"functions", Json::Integer(summary.functions)}};
  std::vector<Json> partial;
  auto add = [&](const char* key, const Tally& tally) {
    members.emplace_back(key, Json::Number(tally.known));
    if (tally.partial) partial.push_back(Json::String(key));
  };
  add("parameters", summary.parameters);
  add("parameter_bytes", summary.parameter_bytes);
  add("flops", summary.flops);
  add("bytes_moved", summary.bytes_moved);
  members.emplace_back("partial", Json::Array(partial));
  members.emplace_back("has_control_flow", Json::Bool(summary.has_control_flow));
  if (!signatures.empty()) members.emplace_back("signatures", SignaturesToJson(signatures));
  return Json::Object(members);
}

absl::Status Inspect(const Arguments& arguments) {
  Signatures signatures;
  ASSIGN_OR_RETURN(const ModelSummary summary, SummaryFrom(arguments, signatures));
  if (arguments.Has(kJsonFlag)) {
    std::cout << SummaryToJson(summary, signatures).text() << "\n";
  } else {
    if (!signatures.empty()) PrintSignatures(signatures);
    PrintSummary(summary);
  }
  return absl::OkStatus();
}

}  // namespace

Command InspectCommand() {
  return {
      .name = "inspect",
      .operand = "MODEL",
      .summary = "Show a model's inputs, outputs, ops, parameters and FLOPs.",
      .details =
          "Functions count too. Without --fetch and --target, the outputs are the signature's, or "
          "else the graph's sinks. "
          "A figure that needs unknown sizes is marked as partial.",
      .flags = WithModelFlags({kShapeFlag, kFetchFlag, kTargetFlag, kJsonFlag}),
      .examples = R"(
  # What does this model take and give?
  graphopt inspect model.pb

  # Its FLOPs on one image, for a script.
  graphopt inspect model.pb --shape=image=1,224,224,3 --json
)",
      .run = Inspect,
  };
}

}  // namespace graphopt
