"""Every route. Each app keeps its pages in `urls.urlpatterns` and its API in `urls.api`."""

from django.contrib.auth import views as auth
from django.urls import include, path
from drf_spectacular.views import SpectacularJSONAPIView

import annotation.urls
import benchmarks.urls
import evaluation.curation.urls
import evaluation.urls
import imagejury.webhooks.urls
import imagejury.workflows.urls
import leaderboard.agreement.urls
import leaderboard.urls
from benchmarks.views import images
from benchmarks.views.sockets import BenchmarkSocket
from imagejury import branding, views
from imagejury.accounts import people_pages, provider_views
from imagejury.accounts import views as accounts
from imagejury.ops import audit, monitoring

api = [
    *annotation.urls.api,
    *leaderboard.urls.api,
    *leaderboard.agreement.urls.api,
    *evaluation.urls.api,
    *benchmarks.urls.api,
    *imagejury.workflows.urls.api,
    path("schema", SpectacularJSONAPIView.as_view(), name="schema"),
]

urlpatterns = [
    path("api/v1/", include((api, "api"))),
    path("images/<str:token>/<slug:size>", images.image, name="image"),
    path("setup/<str:token>", accounts.setup, name="setup"),
    path("sign-in/", accounts.SignIn.as_view(), name="sign-in"),
    # django-allauth finds these four by their names.
    path("sign-in/github/", provider_views.leave, name="github_login"),
    path("sign-in/github/callback/", provider_views.come_back, name="github_callback"),
    path("sign-in/<slug:provider_id>/", provider_views.leave, name="openid_connect_login"),
    path(
        "sign-in/<slug:provider_id>/callback/",
        provider_views.come_back,
        name="openid_connect_callback",
    ),
    path("forgot-password/", accounts.forgot_password, name="forgot-password"),
    path("ask-for-account/", accounts.ask_for_account, name="ask-for-account"),
    path("set-password/<int:pk>/<str:token>", accounts.set_password, name="set-password"),
    path("sign-out/", auth.LogoutView.as_view(), name="sign-out"),
    path(
        "password/",
        auth.PasswordChangeView.as_view(template_name="accounts/password.html", success_url="/"),
        name="password",
    ),
    path("logo", branding.logo, name="logo"),
    path("healthz", monitoring.health, name="health"),
    path("metrics", monitoring.metrics, name="prometheus"),
    path("demo", views.demo, name="demo"),
    path("manage/", views.overview, name="manage"),
    path("manage/audit/", audit.page, name="audit"),
    path("manage/people/", people_pages.people, name="people"),
    path("manage/people/<int:pk>/toggle", people_pages.toggle_person, name="toggle-person"),
    path("manage/people/<int:pk>/", people_pages.person, name="person"),
    path("manage/people/requests/<int:pk>", people_pages.decide_request, name="decide-request"),
    path("manage/benchmarks/<slug:slug>/", views.benchmark_overview, name="manage-benchmark"),
    path("manage/benchmarks/<slug:slug>/studies/", views.studies, name="manage-studies"),
    path("manage/benchmarks/<slug:slug>/metrics/", views.metrics, name="manage-metrics"),
    path("", include(imagejury.webhooks.urls)),
    path("", include(annotation.urls)),
    path("", include(evaluation.urls)),
    path("", include(evaluation.curation.urls)),
    path("", include(benchmarks.urls)),
    path("", include(imagejury.workflows.urls)),
    path("", include(leaderboard.urls)),
    path("", include(leaderboard.agreement.urls)),
]

socket_patterns = [path("ws/benchmarks/<slug:slug>", BenchmarkSocket.as_asgi())]
