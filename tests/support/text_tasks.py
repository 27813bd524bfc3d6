"""Helpers for tests of the text work around a model."""

from dragoman.catalog.routing import Router
from dragoman.schemas import TranslationRequest
from dragoman.text.glossary import Glossary
from dragoman.translation.text_task import TextTask


def text_task_of(translator, text, **fields):
    """Return a `TextTask`, for a test that plays the model's part itself."""
    request = TranslationRequest(text=text, **{"source": "en", "target": "de"} | fields)
    route = Router(translator._pipeline.catalog, request).route(text)
    return TextTask(
        text, route, [model.pair_model(pair) for model, pair in route.hops], request, Glossary(request.glossary)
    )
