"""Tells a program outside Bazel what to link."""

def _linkage_impl(ctx):
    merged = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps])
    inputs = merged.linking_context.linker_inputs.to_list()
    archives = [library.static_library for input in inputs for library in input.libraries]
    listing = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(listing, json.encode({
        "archives": [archive.path for archive in archives],
        "flags": [flag for input in inputs for flag in input.user_link_flags],
    }))
    return [DefaultInfo(files = depset([listing] + archives))]

linkage = rule(
    doc = "Builds the archives of `deps`, and lists them with their link flags in NAME.json.",
    implementation = _linkage_impl,
    attrs = {"deps": attr.label_list(providers = [CcInfo])},
)
