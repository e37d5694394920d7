import pytest

from priormt.storage import whole_folder


def write_result(folder, content):
    with whole_folder(folder, own_names=["mark"], overwrite=True) as partial:
        (partial / "mark").write_text(content)


@pytest.mark.parametrize("swap_finished", [False, True])
def test_a_kill_while_swapping_folders_loses_nothing(swap_finished, tmp_path):
    folder = tmp_path / "result"
    write_result(folder, "old")
    (folder / "notes").write_text("mine")
    folder.rename(tmp_path / ".replaced.result")
    if swap_finished:
        folder.mkdir()
        (folder / "mark").write_text("killed")

    write_result(folder, "new")

    assert {path.name: path.read_text() for path in folder.iterdir()} == {
        "mark": "new",
        "notes": "mine",
    }
    assert [path for path in tmp_path.iterdir() if path.is_dir()] == [folder]
