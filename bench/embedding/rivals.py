"""Runs ONNX Runtime and sqlite-vec for main.go, one JSON request and reply a line."""

import json
import sys
import time
from typing import Any

import apsw  # the standard sqlite3 module is often built without extensions
import numpy as np
import onnxruntime
import sqlite_vec
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

MODEL = "Xenova/all-MiniLM-L6-v2"  # the same float32 weights, exported to ONNX
Reply = dict[str, Any]


class Rivals:
    def __init__(self) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(
            hf_hub_download(MODEL, "onnx/model.onnx"), options, providers=["CPUExecutionProvider"])
        tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=256)
        self.tokenizer = tokenizer.compile()

        self.db = apsw.Connection(":memory:")
        self.db.enable_load_extension(True)
        self.db.load_extension(sqlite_vec.loadable_path())

    def embed(self, text: str) -> Reply:
        ids = np.array([self.tokenizer.encode(text).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector = self.session.run(None, inputs)[0][0].mean(axis=0)
        return {"tokens": ids.size, "vector": (vector / np.linalg.norm(vector)).tolist()}

    def load(self, path: str, dim: int) -> Reply:
        rows = np.fromfile(path, dtype="<f4").reshape(-1, dim)
        small = np.rint(rows * (127 / np.abs(rows).max())).astype(np.int8)
        for kind, cast, data in ("float", "vec_f32", rows), ("int8", "vec_int8", small):
            # L2 is sqlite-vec's default, and ranks unit vectors as the dot product does.
            self.db.execute(f"create virtual table of_{kind} using vec0(v {kind}[{dim}])")
            with self.db:
                self.db.executemany(f"insert into of_{kind}(rowid, v) values (?, {cast}(?))",
                                    enumerate(row.tobytes() for row in data))
        self.rows = {"float": rows, "int8": small}
        return {}

    def nearest(self, kind: str, row: int, k: int) -> Reply:
        cast = "vec_int8" if kind == "int8" else "vec_f32"
        found = self.db.execute(f"select rowid from of_{kind} where v match {cast}(?) and k = ? order by distance",
                                (self.rows[kind][row].tobytes(), k))
        return {"rows": [rowid for (rowid,) in found]}


def main() -> None:
    rivals = Rivals()
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        start = time.process_time_ns()
        reply = getattr(rivals, name)(*arguments)
        print(json.dumps(reply | {"took": time.process_time_ns() - start}), flush=True)


if __name__ == "__main__":
    main()
