// Changes of dtype, and conjugation.

#include "optimizer/arithmetic/arithmetic.h"

namespace graphopt {
namespace {

Outcome RemoveRedundantCast(const Match& m, Patch& /*patch*/) {
  if (m[kX].dtype() != m.root().type().dtype) return kNoMatch;
  return m[kX];
}

// Whether each value of `from` is one of `to`, and both are floats or both are not.
bool Widens(DType from, DType to) {
  if (from == DType::kBool) return IsReal(to);
  if (SizeOf(to) <= SizeOf(from)) return false;
  if (IsFloating(from)) return IsFloating(to);
  return IsInteger(from) &&
         (IsSignedInteger(to) || (IsUnsignedInteger(to) && IsUnsignedInteger(from)));
}

Outcome MergeCasts(const Match& m, Patch& patch) {
  const DType last = m.root().type().dtype;
  if (!Widens(m[kX].dtype(), m[kInner].dtype()))
    return Decline{"the first Cast may change a value"};
  if (last == m[kX].dtype()) return m[kX];
  if (!IsReal(last) || m.root().attrs().Bool("Truncate"))
    return Decline{"the second Cast truncates, or is complex"};
  return patch.EmitLike(m.root(), {m[kX]});
}

// Between equal sizes, a Bitcast adds and drops no axis.
Outcome MergeBitcasts(const Match& m, Patch& patch) {
  const size_t size = SizeOf(m[kInner].dtype());
  if (SizeOf(m[kX].dtype()) != size && SizeOf(m.root().type().dtype) != size)
    return Decline{"both change the shape"};
  return patch.EmitLike(m.root(), {m[kX]});
}

Outcome MoveBeforeWidening(const Match& m, Patch& patch) {
  const Node& cast = *m[kInner].node;
  if (!IsReal(m[kX].dtype()) || SizeOf(m[kX].dtype()) >= SizeOf(m[kInner].dtype())) return kNoMatch;
  if (!patch.HasOneUse(cast)) return kShared;
  return patch.EmitLike(cast, {patch.EmitLike(m.root(), {m[kX], m[kY]})});
}

Outcome MoveAfterNarrowing(const Match& m, Patch& patch) {
  const DType dtype = m.root().type().dtype;
  if (!IsReal(dtype) || SizeOf(dtype) >= SizeOf(m[kX].dtype())) return kNoMatch;
  if (!patch.HasOneUse(m[kInner])) return kShared;
  return patch.EmitLike(*m[kInner].node, {patch.EmitLike(m.root(), {m[kX]}), m[kY]});
}

Outcome RemoveRealConjugation(const Match& m, Patch& patch) {
  if (!IsReal(m[kX].dtype())) return kNoMatch;
  return patch.Emit("Transpose", m.root().inputs());
}

// One of the root and the inner node conjugates, and the other transposes.
Outcome FoldConjugation(const Match& m, Patch& patch) {
  const Node& transpose = m.root().Is("Conj") ? *m[kInner].node : m.root();
  if (!IsComplex(m[kX].dtype())) return kNoMatch;
  if (!patch.HasOneUse(m[kInner])) return kShared;
  return patch.Emit(transpose.Is("Transpose") ? "ConjugateTranspose" : "Transpose",
                    {m[kX], transpose.input(1)});
}

OpSet Permutations() { return {"Transpose", "ReverseV2"}; }
OpSet Transposes() { return {"Transpose", "ConjugateTranspose"}; }

}  // namespace

Rules CastRules() {
  using enum Numerics;
  return {
      {"RemoveRedundantCast", kExact, "A Cast or a Bitcast to the same dtype goes.",
       Op({"Cast", "Bitcast"}, {kX}), RemoveRedundantCast},
      {"MergeCasts", kExact, "A Cast that loses nothing goes before another.",
       Op("Cast", {Op("Cast", {kX}).As(kInner)}), MergeCasts},
      {"MergeBitcasts", kExact, "Two Bitcasts become one.",
       Op("Bitcast", {Op("Bitcast", {kX}).As(kInner)}), MergeBitcasts},
      {"MoveBeforeWidening", kExact,
       "A Transpose or a reversal moves the narrower elements before a Cast.",
       Op(Permutations(), {Op("Cast", {kX}).As(kInner), kY}), MoveBeforeWidening},
      {"MoveAfterNarrowing", kExact,
       "A Transpose or a reversal moves the narrower elements after a Cast.",
       Op("Cast", {Op(Permutations(), {kX, kY}).As(kInner)}), MoveAfterNarrowing},
      {"RemoveRealConjugation", kExact, "A ConjugateTranspose of real numbers is a Transpose.",
       Op("ConjugateTranspose", {kX}), RemoveRealConjugation},
      {"FoldConjBeforeTranspose", kExact, "A Conj goes into the transpose after it.",
       Op(Transposes(), {Op("Conj", {kX}).As(kInner)}), FoldConjugation},
      {"FoldConjAfterTranspose", kExact, "A Conj goes into the transpose before it.",
       Op("Conj", {Op(Transposes(), {kX}).As(kInner)}), FoldConjugation},
  };
}

}  // namespace graphopt
