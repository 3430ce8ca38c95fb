from celery import shared_task


@shared_task
def refresh(source_id: int) -> None:
    # Imported late, so that only the process which computes boards loads SciPy.
    from leaderboard.boards.refresh import refresh

    refresh(source_id)
