#include "kernels/tables/kernels.h"

#include <mutex>

#include "kernels/containers/items.h"
#include "kernels/file_access.h"
#include "kernels/tables/table.h"
#include "kernels/tables/text_file.h"
#include "kernels/tensor_factories.h"
#include "kernels/unsupported.h"

namespace graphopt {
namespace {

enum class Kind { kStatic, kOfScalars, kOfVectors, kDense };

absl::StatusOr<TableSpec> SpecOf(const TensorKernelSetup& setup, Kind kind) {
  const AttrMap& attrs = setup.attrs;
  TableSpec spec{.container = attrs.String("container"),
                 .name = attrs.String("shared_name"),
                 .key_dtype = attrs.Type("key_dtype"),
                 .value_dtype = attrs.Type("value_dtype")};
  if (spec.name.starts_with('_')) return Invalid("shared_name must not start with an underscore");
  if (spec.container.empty()) spec.container = kDefaultContainer;
  if (spec.name.empty()) spec.name = setup.node_name;
  if (!IsIndex(spec.key_dtype) && spec.key_dtype != DType::kString) {
    return NoKernelFor(spec.key_dtype);
  }
  if (!IsReal(spec.value_dtype) && spec.value_dtype != DType::kString) {
    return NoKernelFor(spec.value_dtype);
  }
  if (kind == Kind::kStatic || kind == Kind::kOfScalars) return spec;
  const auto& shape = attrs.Get<Shape>("value_shape");
  if (!shape.fully_known() || shape.rank() > 1 || (kind == Kind::kOfVectors && shape.rank() == 0)) {
    return Invalid("value_shape must be that of a ", kind == Kind::kDense ? "scalar or a " : "",
                   "vector, but is ", shape);
  }
  spec.value_dims = shape.Sizes();
  RETURN_IF_ERROR(CheckedByteSize(spec.value_dtype, spec.value_dims).status());
  return spec;
}

absl::StatusOr<std::shared_ptr<Table>> NewTable(Kind kind, const TableSpec& spec,
                                                const AttrMap& attrs, const TensorCall& call) {
  if (kind == Kind::kStatic) return NewStaticTable(spec);
  if (kind != Kind::kDense) return NewMutableTable(spec);
  return NewDenseTable(spec, {.empty_key = call.input(0),
                              .deleted_key = call.input(1),
                              .initial_buckets = attrs.Int("initial_num_buckets"),
                              .max_load_factor = attrs.Float("max_load_factor")});
}

// What a store holds under a table's name. Making a table can fail or take long, so it is not done
// under the store's lock.
struct TableSlot : Object {
  std::mutex mutex;
  std::shared_ptr<Table> table;
};

// Gives the handle of a node's table. It looks in each run, as a Reset may have cleared the store.
class TableMaker {
 public:
  TableMaker(const TensorKernelSetup& setup, Kind kind, TableSpec spec)
      : attrs_(setup.attrs),
        kind_(kind),
        spec_(std::move(spec)),
        key_("table " + spec_.name),
        store_(StoreOf(setup)) {}

  absl::Status operator()(const TensorCall& call) {
    if (kind_ == Kind::kDense) spec_.key_dims = call.input(0).dims();
    auto new_slot = [] { return std::make_shared<TableSlot>(); };
    const auto slot = store_ == nullptr ? new_slot()
                                        : std::static_pointer_cast<TableSlot>(store_->FindOrCreate(
                                              spec_.container, key_, new_slot));
    const std::scoped_lock lock(slot->mutex);
    if (slot->table == nullptr) {
      ASSIGN_OR_RETURN(slot->table, NewTable(kind_, spec_, attrs_, call));
    }
    // Shapes were inferred from this node's attrs.
    const TableSpec& found = slot->table->spec();
    if (found.key_dtype != spec_.key_dtype || found.value_dtype != spec_.value_dtype ||
        found.key_dims != spec_.key_dims || found.value_dims != spec_.value_dims) {
      return Invalid("table \"", spec_.name, "\" exists already, and maps ", found.Types(),
                     " instead of ", spec_.Types());
    }
    call.outputs[0] = HandleOf(DType::kResource, slot->table);
    return absl::OkStatus();
  }

 private:
  // A table without a name is its node's own, and an anonymous one is new in each run.
  static ResourceStore* StoreOf(const TensorKernelSetup& setup) {
    if (setup.op.name.starts_with("Anonymous")) return nullptr;
    const bool has_name =
        !setup.attrs.String("shared_name").empty() || setup.attrs.Bool("use_node_name_sharing");
    return has_name ? &setup.shared : &setup.session;
  }

  const AttrMap& attrs_;
  Kind kind_;
  TableSpec spec_;
  std::string key_;
  ResourceStore* store_;
};

template <Kind kind>
absl::StatusOr<TensorKernel> TableKernel(const TensorKernelSetup& setup) {
  ASSIGN_OR_RETURN(TableSpec spec, SpecOf(setup, kind));
  return TensorKernel(TableMaker(setup, kind, std::move(spec)));
}

absl::StatusOr<Table*> TableOf(const TensorCall& call) {
  return ObjectOf<Table>(call.input(0), "a table");
}

absl::StatusOr<Table*> StaticTableOf(const TensorCall& call) {
  ASSIGN_OR_RETURN(Table* const table, TableOf(call));
  if (table->IsStatic()) return table;
  return Invalid("table \"", table->spec().name, "\" is mutable, and so takes no initializer");
}

absl::Status Find(const TensorCall& call) {
  ASSIGN_OR_RETURN(const Table* table, TableOf(call));
  ASSIGN_OR_RETURN(call.outputs[0], table->Find(call.input(1), call.input(2)));
  return absl::OkStatus();
}

absl::Status Insert(const TensorCall& call) {
  ASSIGN_OR_RETURN(Table* const table, TableOf(call));
  return table->Insert({call.input(1), call.input(2)});
}

absl::Status Remove(const TensorCall& call) {
  ASSIGN_OR_RETURN(Table* const table, TableOf(call));
  return table->Remove(call.input(1));
}

absl::Status Import(const TensorCall& call) {
  ASSIGN_OR_RETURN(Table* const table, TableOf(call));
  return table->Import({call.input(1), call.input(2)});
}

absl::Status Export(const TensorCall& call) {
  ASSIGN_OR_RETURN(const Table* table, TableOf(call));
  ASSIGN_OR_RETURN(TableEntries entries, table->Export());
  call.outputs[0] = std::move(entries.keys);
  call.outputs[1] = std::move(entries.values);
  return absl::OkStatus();
}

absl::Status Size(const TensorCall& call) {
  ASSIGN_OR_RETURN(const Table* table, TableOf(call));
  call.outputs[0] = Tensor::Scalar(table->Size());
  return absl::OkStatus();
}

absl::Status Initialize(const TensorCall& call) {
  ASSIGN_OR_RETURN(Table* const table, StaticTableOf(call));
  RETURN_IF_ERROR(CheckRank(call.input(1), 1, "keys"));
  return table->Import({call.input(1), call.input(2)});
}

absl::StatusOr<TensorKernel> InitializeFromFileKernel(const TensorKernelSetup& setup) {
  return [&attrs = setup.attrs, &files = setup.files](const TensorCall& call) -> absl::Status {
    ASSIGN_OR_RETURN(Table* const table, StaticTableOf(call));
    RETURN_IF_ERROR(CheckRank(call.input(1), 0, "filename"));
    const std::string& filename = *call.input(1).data<std::string>();
    if (filename.empty()) return Invalid("filename is empty");
    ASSIGN_OR_RETURN(const std::string path, files.Resolve(filename));
    const absl::StatusOr<TableEntries> entries = ReadTableFile(path, attrs, table->spec());
    absl::Status status = entries.ok() ? table->Import(*entries) : entries.status();
    // As in TensorFlow, a file leaves a table that has entries as it is.
    if (absl::IsFailedPrecondition(status) && entries.ok() && table->Size() > 0) {
      return absl::OkStatus();
    }
    return WithContext(status, absl::StrCat("file \"", filename, "\""));
  };
}

}  // namespace

void AddTableKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"HashTable", TableKernel<Kind::kStatic>},
      {"HashTableV2", TableKernel<Kind::kStatic>},
      {"AnonymousHashTable", TableKernel<Kind::kStatic>},
      {"MutableHashTable", TableKernel<Kind::kOfScalars>},
      {"MutableHashTableV2", TableKernel<Kind::kOfScalars>},
      {"AnonymousMutableHashTable", TableKernel<Kind::kOfScalars>},
      {"MutableHashTableOfTensors", TableKernel<Kind::kOfVectors>},
      {"MutableHashTableOfTensorsV2", TableKernel<Kind::kOfVectors>},
      {"AnonymousMutableHashTableOfTensors", TableKernel<Kind::kOfVectors>},
      {"MutableDenseHashTableV2", TableKernel<Kind::kDense>},
      {"AnonymousMutableDenseHashTable", TableKernel<Kind::kDense>},
      {"LookupTableFind", Plain<Find>},
      {"LookupTableFindV2", Plain<Find>},
      {"LookupTableInsert", Plain<Insert>},
      {"LookupTableInsertV2", Plain<Insert>},
      {"LookupTableRemoveV2", Plain<Remove>},
      {"LookupTableImport", Plain<Import>},
      {"LookupTableImportV2", Plain<Import>},
      {"LookupTableExport", Plain<Export>},
      {"LookupTableExportV2", Plain<Export>},
      {"LookupTableSize", Plain<Size>},
      {"LookupTableSizeV2", Plain<Size>},
      {"InitializeTable", Plain<Initialize>},
      {"InitializeTableV2", Plain<Initialize>},
      {"InitializeTableFromTextFile", InitializeFromFileKernel},
      {"InitializeTableFromTextFileV2", InitializeFromFileKernel},
  });
}

}  // namespace graphopt
