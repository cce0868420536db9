"""A writer for each format, by the name of the file that it writes."""

import numpy as np
import pandas as pd


def _json(**keywords):
    return lambda table, path: table.to_json(path, double_precision=15, **keywords)


WRITERS = {
    "a.csv": lambda table, path: table.to_csv(path),
    "utf16.csv": lambda table, path: table.to_csv(path, encoding="utf-16"),
    "a.tsv.gz": lambda table, path: table.to_csv(path, sep="\t", index=False),
    "a.zip": lambda table, path: table.to_csv(path, index=False),
    "a.parquet": lambda table, path: table.to_parquet(path, compression=None),
    "a.xlsx": lambda table, path: table.to_excel(path, startrow=2, startcol=1, index=False),
    "a.jsonl": _json(orient="records", lines=True),
    "records.json": _json(orient="records"),
    "columns.json": _json(orient="columns"),
    "split.json": _json(orient="split"),
    "index.json": _json(orient="index"),
}

TWO_ROWS = pd.DataFrame({"label": [1, 0], "prob": [0.8, 0.4]})
TWO_LOSSES = -np.log([0.8, 0.6])
