from django.urls import URLPattern

app_name = "annotation"
urlpatterns: list[URLPattern] = []
api: list[URLPattern] = []
