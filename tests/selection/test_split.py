import numpy as np
import pandas as pd

import statlearn as sl


def test_split_deals_every_row_once_and_keeps_groups_whole(mixed):
    data = mixed.assign(family=np.arange(120) // 4)
    parts = sl.split(data, 0.6, 0.2, 0.2, groups="family")
    assert [len(part) for part in parts] == [72, 24, 24]
    assert sum(part.family.nunique() for part in parts) == 30
    pd.testing.assert_frame_equal(pd.concat(parts).loc[data.index], data)
    train, test = sl.split(data, test=0.25, strata="event")
    assert abs((train.event == "yes").mean() - (test.event == "yes").mean()) < 0.03
