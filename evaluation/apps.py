from django.apps import AppConfig


class EvaluationConfig(AppConfig):
    name = "evaluation"

    def ready(self) -> None:
        from benchmarks import observations
        from benchmarks.corrections import signals
        from benchmarks.images import unused
        from evaluation import corrections
        from evaluation.runs import metric_runs

        observations.outputs_added.connect(metric_runs.score_new_outputs)
        observations.images_changed.connect(corrections.forget)
        signals.describing.connect(corrections.describe)
        signals.removing.connect(corrections.remove)
        signals.merging.connect(corrections.merge)
        signals.renamed.connect(corrections.rename)
        signals.corrected.connect(corrections.prune_predictors)
        unused.held_by_hash.connect(corrections.images_of_posts)
        unused.freed.connect(corrections.forget_embeddings)
