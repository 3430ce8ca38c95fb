"""Small data sets, made up, in the layouts that their formats' authors publish."""

import io
import json

import pyarrow as pa
import pyarrow.parquet as pq

from tests.benchmarks.sample_files import BLUE, GREEN, GREY, PLAIN, RED


def parquet(rows):
    out = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), out, row_group_size=1)
    return out.getvalue()


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def embedded(data, path=None):
    return {"bytes": data, "path": path}


_PQPP_HEADER = (
    "id,image_id,best_caption,blip2_rr,clip_rr,retrieval_avg_rr,blip2_pk,clip_pk,"
    "retrieval_avg_pk,glide_score,sdxl_score,avg_generative_score\n"
)
_PQPP_TRAIN = '11,901,"A kite, high up.",1.0,0.5,0.75,0.1,0.3,0.2,-0.5,2.0,0.75\n'
_PQPP_TEST = "12,902,Two mugs on a café table.,0.25,0.25,0.25,0.4,0.2,0.3,1.5,1.0,1.25\n"
PQPP = {
    "train.csv": _PQPP_HEADER + _PQPP_TRAIN,
    "test.csv": _PQPP_HEADER + _PQPP_TEST,
    "dataset.csv": _PQPP_HEADER + _PQPP_TRAIN + _PQPP_TEST,
    **{
        f"images/901/image_{number}.png": image
        for number, image in zip(range(4, 9), (RED, GREEN, GREY, BLUE, RED), strict=True)
    },
}

EVALMUSE_LISTS = [
    {
        "prompt_id": "00110",
        "prompt": "a grey cat on a mat",
        "type": "real",
        "img_path": f"{model}/00110.png",
        "total_score": total,
        "element_score": {"cat (grey) (animal/human)": cat, "mat (object)": [1, 1, 1]},
        "promt_meaningless": [0, 0, 1],
        "split_confidence": [0, 0, 0],
        "attribute_confidence": [0, 0, 0],
    }
    for model, total, cat in (("sdxl", [4, 5, 3], [1, 1, 0]), ("kolors", [1, 2, 3], [0, 0, 0]))
]
EVALMUSE_PREDICTIONS = [
    {
        "prompt": "a grey cat on a mat",
        "img_path": f"{model}/00110.png",
        "score_result": score,
        "element_result": {"mat (object)": score / 5},
    }
    for model, score in (("sdxl", 4.5), ("kolors", 2.5))
]
EVALMUSE = {
    "train_list.json": EVALMUSE_LISTS,
    "fga.json": EVALMUSE_PREDICTIONS,
    "images/sdxl/00110.png": RED,
    "images/kolors/00110.png": BLUE,
}

ECHO = {
    "image_to_image/test-00000-of-00001.parquet": parquet(
        [{"id": "aB3", "prompt": "make it night", "input_images": [embedded(GREY), embedded(RED)]}]
    ),
    "text_to_image/test-00000-of-00001.parquet": parquet(
        [{"id": "Ab4", "prompt": "a sign that says 007", "input_images": []}]
    ),
    "outputs/image_to_image/flux/aB3.jpg": RED,
    "outputs/text_to_image/flux/Ab4.jpg": GREEN,
    "outputs/bagel/image_to_image/aB3/gen_0.png": BLUE,
    "gemini.csv": "question_id,model,score\naB3,flux,8\naB3,bagel,6\nAb4,flux,5\n",
    "assignment.json": {"aB3": {"Face Identity Preservation": 0, "No Color Shift": 1}},
}

KRIS = {
    "KRIS_Bench/physics/annotation.json": {
        "1": {"ori_img": "1.jpg", "ins_en": "Melt the ice", "explain_en": "Ice melts at 0 °C."}
    },
    "KRIS_Bench/physics/1.jpg": GREY,
    "KRIS_Bench/temporal_prediction/annotation.json": {
        "1": {
            "ori_img": ["1-1.jpg", "1-2.jpg", "1-4.jpg"],
            "ins_en": "Frame 3",
            "gt_img": "1-3.jpg",
        }
    },
    **{
        f"KRIS_Bench/temporal_prediction/1-{frame}.jpg": image
        for frame, image in enumerate((RED, GREEN, BLUE, GREY), 1)
    },
    "results/bagel/physics/1.jpg": RED,
    "results/bagel/temporal_prediction/1.jpg": BLUE,
}
KRIS_SAMPLE = {
    "key": "physics__1",
    "category": "physics",
    "image_id": "1",
    "ins_en": "Melt the ice",
}
KRIS_LOG = [
    {
        "doc_id": place,
        "doc": {"key": key},
        "filtered_resps": [json.dumps({"text": "", "images": [f"/mnt/run/images/{key}.png"]})],
        "kris_bench_quality_score": {"key": key, "score": score, "valid": score > 0},
    }
    for place, (key, score) in enumerate((("physics__1", 4), ("temporal_prediction__1", -1)))
]

HUGGINGFACE = {
    "README.md": "---\nlicense: cc-by-4.0\npretty_name: Tiny set\n---\n# Tiny\n",
    "data/test-00000-of-00001.parquet": parquet(
        [
            {"prompt": "a fox", "model": "alpha", "image": embedded(RED, "0.png"), "score": 4},
            {"prompt": "a fox", "model": "beta", "image": embedded(BLUE), "score": 2},
        ]
    ),
}
IMAGE_FOLDER = {
    "train/metadata.csv": "file_name,text,model\na/1.png,a fox,alpha\na/2.png,a fox,alpha\n",
    "train/a/1.png": RED,
    "train/a/2.png": BLUE,
}

ARENA_VOTES = [
    {"question_id": "q1", "model_a": "alpha", "model_b": "beta", "winner": winner, "judge": judge}
    for winner, judge in (("model_a", "u1"), ("tie (bothbad)", "u2"), ("model_b", "u3"))
]
ARENA = {"battles.json": ARENA_VOTES}

TREC = {
    "topics.tsv": "q1\ta red door\nq2\ta blue door\n",
    "qrels.txt": "q1 0 d1 1\nq1 0 d2 0\nq1 0 d3 2\nq2 0 d9 1\n",
    "clip.run": "q1 Q0 d2 1 0.9 clip\nq1 Q0 d3 2 0.8 clip\n"
    "q1 Q0 d1 3 0.7 clip\nq2 Q0 d1 1 3 clip\n",
    "images/d1.png": RED,
}


def _annotation(rater, *results, **more):
    fields = ("type", "from_name", "value")
    results = [dict(zip(fields, each, strict=True), to_name="image") for each in results]
    return {"completed_by": rater, "result": results, **more}


LABEL_STUDIO_TASKS = [
    {
        "id": 1,
        "data": {"prompt": "a fox", "image": "/data/local-files/?d=pics/alpha/1.png"},
        "annotations": [
            _annotation(
                1, ("rating", "quality", {"rating": 4}), ("choices", "fits", {"choices": ["Yes"]})
            ),
            _annotation(
                2, ("rating", "quality", {"rating": 1}), ("choices", "fits", {"choices": ["No"]})
            ),
            _annotation(3, ("rating", "quality", {"rating": 5}), was_cancelled=True),
        ],
    },
    {
        "id": 2,
        "data": {
            "prompt": "a fox",
            "image1": "/data/local-files/?d=pics/alpha/1.png",
            "image2": "/data/local-files/?d=pics/beta/1.png",
        },
        "annotations": [_annotation(1, ("pairwise", "better", {"selected": "right"}))],
    },
]
LABEL_STUDIO = {
    "project-1.json": LABEL_STUDIO_TASKS,
    "pics/alpha/1.png": RED,
    "pics/beta/1.png": BLUE,
}

FLAT = {
    "results.csv": "prompt,model,image,score\na fox,alpha,a.png,4\na fox,beta,b.png,2\n",
    "a.png": RED,
    "b.png": BLUE,
}

BY_FORMAT = {
    "plain": PLAIN,
    "pqpp": PQPP,
    "evalmuse": EVALMUSE,
    "echo": ECHO,
    "kris": KRIS,
    "huggingface": HUGGINGFACE,
    "arena": ARENA,
    "trec": TREC,
    "label-studio": LABEL_STUDIO,
    "flat": FLAT,
}
