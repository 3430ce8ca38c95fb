"""Submit a model and read a board into pandas. Needs `pip install httpx pandas`."""

# %% The benchmark, such as https://board.example/api/v1/benchmarks/mine, and a token from /tokens/.
import os
import shutil
import time
from pathlib import Path

import httpx
import pandas as pd

api = httpx.Client(
    base_url=os.environ["BENCHMARK_API"],
    headers={"Authorization": f"Bearer {os.environ['BENCHMARK_TOKEN']}"},
    event_hooks={"response": [httpx.Response.raise_for_status]},
    timeout=600,
)


def rows(url: str | None) -> pd.DataFrame:
    found = []
    while url:
        while (reply := api.get(url)).status_code == 202:  # A worker is still computing it.
            time.sleep(1)
        page = reply.json()
        found, url = found + page["rows"], page.get("next")
    return pd.DataFrame(found)


# %% Make an image for each prompt, and save it as outputs/<id>.png.
prompts = rows("prompts")

# %% Submit them. They are ranked once an admin has approved.
with Path(shutil.make_archive("outputs", "zip", "outputs")).open("rb") as file:
    sent = api.post("submissions", data={"model": "my-model"}, files={"file": file})
while (submission := api.get(sent.headers["Location"]).json())["status"] == "checking":
    time.sleep(1)
print(submission["status"], submission["problems"], "missing:", submission["missing"])


# %% Read a board.
def read_board(name: str) -> pd.DataFrame:
    return rows(f"boards/{name}").set_index("model")


board = read_board(rows("boards")["board"][0])
print(board[["score", "low", "high"]])
