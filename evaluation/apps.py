from django.apps import AppConfig


class EvaluationConfig(AppConfig):
    name = "evaluation"

    def ready(self) -> None:
        from benchmarks import observations
        from evaluation import runs

        observations.outputs_added.connect(runs.score_new_outputs)
