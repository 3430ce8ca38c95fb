"""`{% load images %}`, then `{{ output.image|image_url:"screen" }}`."""

from django import template

from benchmarks.views.images import image_url

register = template.Library()
register.filter(image_url)
