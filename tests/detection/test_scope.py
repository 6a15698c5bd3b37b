import pytest

from tests.support.changes import change, commit
from tracker.detection.classifier import classify_commit, classify_note
from tracker.upstreams.changes import NoteEntry
from tracker.upstreams.profile import load_profile


def assess(profile, *paths, message="Fix out-of-bounds read"):
    return classify_commit(commit(message, *(change(path, "-a", "+b") for path in paths)), load_profile(profile))


def limits(assessment):
    assert assessment.relevant
    return {limit.kind: limit.value for limit in assessment.limits}


@pytest.mark.parametrize(
    ("profile", "path", "surfaces"),
    [
        ("cpython", "Objects/genericaliasobject.c", {"interpreter-core"}),
        ("cpython", "Modules/itertoolsmodule.c", {"interpreter-core"}),
        ("cpython", "Modules/_ssl.c", {"network"}),
        ("cpython", "Modules/_sqlite/cursor.c", {"library"}),
        ("cpython", "Modules/zlibmodule.c", {"archive"}),
        ("vllm", "vllm/entrypoints/openai/tool_parsers/a.py", {"tool-call-parser", "network"}),
        ("vllm", "vllm/parser/engine/lexer.py", {"tool-call-parser", "reasoning-parser"}),
        ("vllm", "rust/src/parser/src/reasoning/mod.rs", {"reasoning-parser"}),
        ("vllm", "vllm/v1/structured_output/utils.py", {"structured-output"}),
        ("vllm", "vllm/renderers/hf.py", {"template"}),
        ("vllm", "rust/src/chat/src/renderer/hf/template.rs", {"template"}),
        ("vllm", "vllm/entrypoints/chat_utils.py", {"network"}),
        ("vllm", "vllm/renderers/embed_utils.py", {"network"}),
        ("vllm", "vllm/renderers/inputs/preprocess.py", {"network"}),
        ("vllm", "vllm/renderers/mistral.py", set()),
        ("vllm", "vllm/tokenizers/deepseek_v32_encoding.py", {"source-parser"}),
        ("vllm", "csrc/moe/topk.cu", {"kernel"}),
        ("llama.cpp", "ggml/src/gguf.cpp", {"model-file"}),
        ("generic", "src/vm.c", {"interpreter-core"}),
        ("generic", "src/PngDecoder.c", {"multimodal", "data-format"}),
    ],
)
def test_paths_give_surfaces(profile, path, surfaces):
    assert set(assess(profile, path).surfaces) == surfaces


@pytest.mark.parametrize(
    ("profile", "paths", "expected"),
    [
        ("cpython", ["Modules/_ssl.c", "Lib/test/test_ssl.py"], {"unreachable-from-sandbox": "ssl"}),
        ("cpython", ["Modules/_ssl.c", "Objects/bytesobject.c"], {}),
        ("cpython", ["PC/winreg.c"], {"platform": "windows", "unreachable-from-sandbox": "windows-api"}),
        ("vllm", ["csrc/rocm/attention.cu"], {"platform": "rocm"}),
        ("vllm", ["csrc/rocm/attention.cu", "csrc/cache.cu"], {}),
        ("vllm", ["vllm/model_executor/models/gemma3_mm.py"], {"model-family": "gemma"}),
        ("vllm", ["vllm/model_executor/models/llama.py"], {}),
        ("vllm", ["csrc/quantization/awq/gemm.cu"], {"quantisation": "awq"}),
        ("generic", ["llm/memory_windows.go"], {"platform": "windows"}),
    ],
)
def test_a_limit_needs_every_shipped_file(profile, paths, expected):
    assert limits(assess(profile, *paths)) == expected


def test_a_tag_in_the_subject_is_no_limit():
    assert limits(assess("vllm", "csrc/cache.cu", message="[ROCm] Fix illegal memory access")) == {}


def test_only_a_memory_fault_is_out_of_a_sandboxs_reach():
    assert limits(assess("cpython", "Lib/ssl.py", message="Fix authentication bypass in hostname checks")) == {}


@pytest.mark.parametrize(
    ("section", "text", "surface", "expected"),
    [
        (
            "Core and Builtins",
            "Fix a crash in the free-threaded build.",
            "interpreter-core",
            {"build": "free-threaded"},
        ),
        ("Core and Builtins", "Fix a crash in the free-threaded build and the default build.", "interpreter-core", {}),
        ("Core and Builtins", "Fix a crash in frames after :func:`os.fork`.", "interpreter-core", {}),
        ("Security", "Fix a heap buffer overflow in string formatting.", "interpreter-core", {}),
        ("Library", "Fix a crash in :func:`itertools.groupby`.", "interpreter-core", {}),
        ("Library", ":mod:`sqlite3`: fix a use-after-free.", "library", {"unreachable-from-sandbox": "sqlite3"}),
        ("Library", "Fix a use-after-free in :mod:`sqlite3` and :mod:`zlib`.", "archive", {}),
        ("Library", "Fix a buffer overflow in :mod:`zlib` on Windows.", "archive", {"platform": "windows"}),
        ("Library", "Fix a buffer overflow in :mod:`zlib` on Windows and Cygwin.", "archive", {}),
        ("Library", "Fix a buffer overflow in :mod:`zlib` on Linux and on Windows.", "archive", {}),
        ("Windows", "Fix a buffer overflow in the launcher.", "library", {"platform": "windows"}),
    ],
)
def test_a_notes_words_give_its_surface_and_limits(section, text, surface, expected):
    found = classify_note(NoteEntry(text, section=section), load_profile("cpython"))
    assert (found.surfaces, limits(found)) == ((surface,), expected)
