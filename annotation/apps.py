from django.apps import AppConfig


class AnnotationConfig(AppConfig):
    name = "annotation"

    def ready(self) -> None:
        from annotation import consensus_boards, planning
        from benchmarks import jobs, observations
        from benchmarks.curation import versions

        observations.outputs_added.connect(planning.extend_running)
        observations.settle.connect(consensus_boards.settle)
        jobs.tick.connect(consensus_boards.queue_stale)
        versions.dropped.connect(planning.withdraw_tasks)
