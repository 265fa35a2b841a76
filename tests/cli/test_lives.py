"""Whatever happens to a database or a folder, a run that says `ok` leaves an equal table. WEIR_LIVES sets how many are tried."""

import os

import pytest

from tests.support.folder_lives import play_folder_life
from tests.support.lives import play_life
from tests.support.sampling import sample

LIVES = int(os.environ.get("WEIR_LIVES", "40"))


@pytest.mark.parametrize("seed", sample(range(LIVES), 0, 1, 2))
@pytest.mark.parametrize("plugin", ["postgres", "odbc"])
def test_a_watermark_keeps_up_with_a_life(project, postgres, plugin, seed):
    if plugin == "postgres":
        play_life(project, postgres, postgres.native, 2 * seed)
    else:
        play_life(project, postgres, postgres.source, 2 * seed + 1)


@pytest.mark.parametrize("seed", sample(range(LIVES), 0, 1, 2, 3))
def test_a_table_keeps_up_with_a_drop_folders_life(project, seed):
    play_folder_life(project, seed)
