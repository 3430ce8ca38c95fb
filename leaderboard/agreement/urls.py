from django.urls import path

from leaderboard.agreement import api as routes
from leaderboard.agreement import views

BENCHMARK = "benchmarks/<slug:slug>/"

app_name = "agreement"
urlpatterns = [
    path(BENCHMARK + "metrics/", views.board, name="board"),
    path(BENCHMARK + "metrics/hidden/", views.hidden, name="hidden"),
]
api = [
    path(BENCHMARK + "agreement", routes.Agreement.as_view(), name="agreement"),
    path(BENCHMARK + "attempts", routes.Attempts.as_view(), name="attempts"),
]
