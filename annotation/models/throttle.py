from django.db import models


class Tally(models.Model):
    """How often one client did one thing in one window of time."""

    key = models.CharField(max_length=64, primary_key=True)
    count = models.PositiveIntegerField()
    ends = models.BigIntegerField(db_index=True, help_text="In seconds since 1970.")
