"""Recognising a table that was read from its file wrongly, and naming the `read_csv` argument that mends it."""

import pandas as pd


def misread_header(name: str, frame: pd.DataFrame) -> str:
    return ""
