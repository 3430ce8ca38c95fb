"""Reads the judges' settings. They come from the environment alone, so no key is ever stored."""

from dataclasses import dataclass, field

from evaluation.judging import variables
from imagejury.core import judge_names
from imagejury.core.errors import UserError
from imagejury.core.judge_names import KRIS, LOCAL

LOCAL_WEIGHTS = "HuggingFaceTB/SmolVLM-500M-Instruct"


@dataclass(frozen=True)
class JudgeSettings:
    name: str
    url: str = field(default="", repr=False)  # Without one, the model runs in this process.
    key: str = field(default="", repr=False)
    model: str = ""  # A server's name for it, or else a name on the hub or a folder.
    concurrency: int = 1
    delay: float = 0  # Seconds between the starts of two calls.
    timeout: float = 180
    retries: int = 3
    image_size: int = 1024
    patterns: bool = False
    thinking_tokens: int = 0  # Added to each reply's allowance from the first call on.
    max_tokens: int = 32768  # No allowance grows beyond it.
    reasoning_effort: str = ""


def named(name: str) -> JudgeSettings:
    prefix = f"IMAGEJURY_JUDGE_{name.upper().replace('-', '_')}_"
    judge_names.check(name)
    image_size = variables.number(prefix + "IMAGE_SIZE", 1024, least=32)
    weights = variables.text(prefix + "WEIGHTS")
    if not variables.text(prefix + "URL") and (weights or name == LOCAL):
        at_once, model = (
            variables.number(prefix + "CONCURRENCY", 8, least=1),
            weights or LOCAL_WEIGHTS,
        )
        return JudgeSettings(name, model=model, concurrency=at_once, image_size=image_size)
    if name == KRIS and not variables.text(prefix + "URL"):
        model = variables.text("KRIS_BENCH_JUDGE_MODEL_NAME") or variables.text(
            "KRIS_BENCH_EVAL_MODEL_NAME"
        )
        url, key = variables.url("KRIS_BENCH_BASE_URL"), variables.key("KRIS_BENCH_API_KEY")
        timeout = variables.number("KRIS_BENCH_TIMEOUT", 180.0, least=0.01)
        retries = variables.number("KRIS_BENCH_MAX_RETRIES", 3)
        delay = variables.number("KRIS_BENCH_CALL_DELAY", 0.5)
    else:
        url, key, model = (
            variables.url(prefix + "URL"),
            variables.key(prefix + "KEY"),
            variables.text(prefix + "MODEL"),
        )
        timeout = variables.number(prefix + "TIMEOUT", 180.0, least=0.01)
        retries = variables.number(prefix + "RETRIES", 3)
        rate = variables.number(prefix + "CALLS_PER_MINUTE", 0.0)
        delay = 60 / rate if rate else 0
    return JudgeSettings(
        name,
        url=url,
        key=key,
        model="" if model == "default" else model,
        concurrency=variables.number(prefix + "CONCURRENCY", 32, least=1),
        delay=delay,
        timeout=timeout,
        retries=retries,
        image_size=image_size,
        patterns=variables.text(prefix + "PATTERNS") == "1",
        thinking_tokens=variables.number(prefix + "THINKING_TOKENS", 0),
        max_tokens=variables.number(prefix + "MAX_TOKENS", JudgeSettings.max_tokens, least=1),
        reasoning_effort=variables.text(prefix + "REASONING_EFFORT").lower(),
    )


def model_of(name: str) -> str:
    """The model that the judge's settings name, if they can be read."""
    try:
        return named(name).model
    except UserError:
        return ""
