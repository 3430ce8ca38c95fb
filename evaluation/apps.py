from django.apps import AppConfig


class EvaluationConfig(AppConfig):
    name = "evaluation"

    def ready(self) -> None:
        from benchmarks import observations
        from evaluation.runs import metric_runs

        observations.outputs_added.connect(metric_runs.score_new_outputs)
