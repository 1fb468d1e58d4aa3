// Lookup tables. Their kernels check what they are given. A handle's `held_shape` is that of one
// value, if the table's keys are scalars.

#include "graph/ops/families.h"
#include "graph/shape_context.h"

namespace graphopt {
namespace {

absl::Status TableShape(ShapeContext& ctx) {
  // A TF1 handle reads as a container and a name.
  if (ctx.op().outputs[0].is_ref) return ctx.SetShape({2});
  if (ctx.num_inputs() == 0 || ctx.shape(0).rank() == 0) {
    const auto* value = ctx.attrs().Find<Shape>("value_shape");
    ctx.output(0).held_shape = value != nullptr ? *value : Shape::Scalar();
  }
  return ctx.SetShape(Shape::Scalar());
}

absl::Status FindShape(ShapeContext& ctx) {
  const Shape& value = ctx.held_shape(0);
  if (!value.has_rank() || !ctx.shape(1).has_rank()) return absl::OkStatus();
  DimVector dims = ctx.shape(1).dims();
  dims.insert(dims.end(), value.dims().begin(), value.dims().end());
  return ctx.SetShape(Shape(std::move(dims)));
}

absl::Status SizeShape(ShapeContext& ctx) { return ctx.SetShape(Shape::Scalar()); }

// Also for an export, whose ranks depend on the kind of table.
absl::Status NothingKnown(ShapeContext& /*ctx*/) { return absl::OkStatus(); }

}  // namespace

OpSpecs TableOps() {
  return {
      {"HashTable", TableShape, Trait::kOnlyReads},
      {"HashTableV2", TableShape},
      {"AnonymousHashTable", TableShape},
      {"MutableHashTable", TableShape, Trait::kOnlyReads},
      {"MutableHashTableV2", TableShape},
      {"AnonymousMutableHashTable", TableShape},
      {"MutableHashTableOfTensors", TableShape, Trait::kOnlyReads},
      {"MutableHashTableOfTensorsV2", TableShape},
      {"AnonymousMutableHashTableOfTensors", TableShape},
      {"MutableDenseHashTableV2", TableShape},
      {"AnonymousMutableDenseHashTable", TableShape},
      {"LookupTableFind", FindShape, Trait::kOnlyReads},
      {"LookupTableFindV2", FindShape, Trait::kOnlyReads},
      {"LookupTableSize", SizeShape, Trait::kOnlyReads},
      {"LookupTableSizeV2", SizeShape, Trait::kOnlyReads},
      {"LookupTableExport", NothingKnown, Trait::kOnlyReads},
      {"LookupTableExportV2", NothingKnown, Trait::kOnlyReads},
      {"LookupTableInsert", NothingKnown},
      {"LookupTableInsertV2", NothingKnown},
      {"LookupTableRemoveV2", NothingKnown},
      {"LookupTableImport", NothingKnown},
      {"LookupTableImportV2", NothingKnown},
      {"InitializeTable", NothingKnown},
      {"InitializeTableV2", NothingKnown},
      {"InitializeTableFromTextFile", NothingKnown},
      {"InitializeTableFromTextFileV2", NothingKnown},
  };
}

}  // namespace graphopt
