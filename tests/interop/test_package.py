"""The archive works outside the checkout, wherever it is unpacked."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    run("tar", "-xf", run(ROOT / "dev", "package", folder).strip(), cwd=folder)
    return next(folder.glob("graphopt-*/")).rename(folder / "moved")


def test_it_needs_only_the_c_library(unpacked):
    found = [
        line.split()[2]
        for line in run("ldd", unpacked / "bin/graphopt").splitlines()
        if "=>" in line
    ]
    others = {Path(path).name.split(".")[0] for path in found if not path.startswith(str(unpacked))}
    assert others <= {"libc", "libm", "libdl", "libpthread", "librt", "libresolv"}


def test_it_runs_the_examples(unpacked):
    def graphopt(*words):
        return run(unpacked / "bin/graphopt", *words, cwd=unpacked / "share/graphopt", env={})

    assert unpacked.parent.joinpath(
        f"{graphopt('--version').strip().replace(' ', '-')}-linux-x86_64.tar.gz"
    ).exists()
    graphopt("optimize", "examples/model.pb", "--fetch=scores", "--output=small.pb")
    flags = ["--feed=image=examples/image.npy", "--fetch=scores", "--jit=always"]
    assert graphopt("run", "small.pb", *flags).startswith("scores = f32[1,4] [[0.1064")
    assert "0 failed" in graphopt("test", "examples")
    for name in ("libgrpc", "onednn", "llvmdev", "cpp-httplib"):
        assert any((unpacked / "share/graphopt/third_party_licences" / name).iterdir())


@pytest.mark.parametrize(
    ("words", "offers"),
    [
        ("opt", "optimize"),
        ("run m --ji", "--jit"),
        ("run m --jit = a", "auto always"),
        ("run m", ""),
    ],
)
def test_completion(unpacked, words, offers):
    script = f"""source share/bash-completion/completions/graphopt
        COMP_WORDS=(graphopt {words}) COMP_CWORD={len(words.split())}
        _graphopt; echo "${{COMPREPLY[@]}}" """
    assert run("bash", "-c", script, cwd=unpacked).strip() == offers


def test_an_outside_project_links_the_library(unpacked):
    toolchain = os.environ["GRAPHOPT_TOOLCHAIN"]
    path = f"{toolchain}/bin:{os.environ['GRAPHOPT_CLIENTS']}/bin:{os.environ['PATH']}"
    script = unpacked / "share/graphopt/examples/outside/build.sh"
    run(script, unpacked, unpacked / "test", env={"CONDA_PREFIX": toolchain, "PATH": path})
    assert "PASSED  ] 1 test" in run(unpacked / "test")
