import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracker.inventory.readers import InventoryError, read_inventory


def read(text, filename=""):
    (deployment,) = read_inventory(text.encode(), filename).deployments
    return deployment


def versions(deployment):
    return {each.name: each.version for each in deployment.components}


@pytest.mark.parametrize(
    ("line", "version"),
    [
        ("vllm==0.10.1+cu118", "0.10.1+cu118"),
        ("vllm[audio] == 0.10.0 ; python_version >= '3.9'  # via api", "0.10.0"),
        ("vllm==0.10.0 \\\n    --hash=sha256:aa \\\n    --hash=sha256:bb", "0.10.0"),
        ("vllm>=0.9,==0.10.0", "0.10.0"),
        ("vllm @ https://example.com/vllm-0.10.1%2Bcu118-cp38-abi3-linux_x86_64.whl#sha256=aa", "0.10.1+cu118"),
        ("./wheels/vllm-0.10.0.tar.gz", "0.10.0"),
        ("-e git+https://example.com/vllm.git@v0.10.0#egg=vllm", "0.10.0"),
        ("vllm=0.10.0=py312_0", "0.10.0"),
        ("vllm", ""),
        ("vllm>=0.10.0", ""),
        ("vllm==0.10.*", ""),
        ("vllm @ git+https://example.com/vllm@main", ""),
        ("vllm @ file:///build/work", ""),
    ],
)
def test_only_an_exact_pin_is_a_version_and_anything_else_is_a_gap(line, version):
    deployment = read(f"# name, version\n--index-url https://example.com/simple\npython==3.12.4\n{line}\n")
    assert versions(deployment) == {"cpython": "3.12.4", "vllm": version}
    assert [(gap.kind, gap.component) for gap in deployment.gaps] == ([] if version else [("unknown-version", "vllm")])


def test_what_a_requirements_file_leaves_unseen_is_a_gap():
    gaps = read("vllm==0.10.0\n-r base.txt\n-e .\nhttps://user:hush@example.com/latest\n").gaps
    assert [gap.kind for gap in gaps] == ["unreadable"] * 3 + ["no-interpreter"]
    assert "hush" not in str(gaps)


def test_every_bad_line_is_named():
    with pytest.raises(InventoryError) as caught:
        read("vllm==0.10.0\njinja2=3.1.4\n\npillow is pinned at https://user:hush@example.com\n")
    assert [problem.row for problem in caught.value.problems] == [2, 4]
    assert "hush" not in str(caught.value)


def test_pip_list_with_pips_own_chatter():
    text = "Package Version\n------- -------\nJinja2  3.1.4\nvllm    0.10.0  /src/vllm\n\n[notice] A new pip\n"
    assert versions(read(text)) == {"Jinja2": "3.1.4", "vllm": "0.10.0"}


def test_bare_names_are_requirements_only_where_the_file_name_says_so():
    assert versions(read("vllm\n", "requirements-gpu.txt")) == {"vllm": ""}
    with pytest.raises(InventoryError, match="not recognised"):
        read("vllm\n")


def test_uv_lock_keeps_both_versions_of_a_fork_and_leaves_out_the_virtual_project():
    inventory = read_inventory(
        b'version = 1\nrequires-python = ">=3.12"\n'
        b'[[package]]\nname = "api"\nversion = "0.1.0"\nsource = { virtual = "." }\n'
        b'[[package]]\nname = "torch"\nversion = "2.7.1"\n[[package]]\nname = "torch"\nversion = "2.7.1+cpu"\n'
    )
    (deployment,) = inventory.deployments
    assert (inventory.format, [each.version for each in deployment.components]) == ("uv-lock", ["2.7.1", "2.7.1+cpu"])
    assert [gap.kind for gap in deployment.gaps] == ["no-interpreter"]


def test_poetry_lock():
    text = '[[package]]\nname = "vllm"\nversion = "0.10.0"\n\n[metadata]\ncontent-hash = "aa"\n'
    assert (read_inventory(text.encode()).format, versions(read(text))) == ("poetry-lock", {"vllm": "0.10.0"})
    with pytest.raises(InventoryError, match=r"not valid TOML.*line 1"):
        read("=======\n" + text)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    st.dictionaries(
        st.from_regex(r"[a-b]([a-z0-9._-]{0,6}[a-z])?", fullmatch=True),
        st.from_regex(r"[0-9]\.[0-9]{1,2}(rc1|\.post1|\.dev2)?(\+cu12)?", fullmatch=True),
        min_size=1,
    )
)
def test_a_freeze_and_a_lock_give_back_the_same_packages(listed):
    freeze = "".join(f"{name}=={version}\n" for name, version in listed.items())
    lock = "".join(f'[[package]]\nname = "{name}"\nversion = "{version}"\n' for name, version in listed.items())
    assert versions(read(freeze)) == versions(read(lock)) == listed
