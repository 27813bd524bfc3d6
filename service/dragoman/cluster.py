"""The same app under Ray Serve: `serve run dragoman.cluster:app`. It needs the `ray` extra."""

import logging
import sys
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from ray import serve

from dragoman import logs
from dragoman.api.app import create_app
from dragoman.api.server import SWITCH_SECONDS
from dragoman.errors import DragomanError
from dragoman.host import settle
from dragoman.pipeline.service import Pipeline
from dragoman.settings import Count, ServerSettings

IN_FLIGHT_PER_CORE = 16  # requests of one sentence and beam 4, which about fill a worker's rows
IN_FLIGHT_PER_GPU = 256
HEALTH_SECONDS = 2


class Fleet(BaseModel):
    """The application's arguments. Any other is an option of `dragoman serve`, such as `model` or `api_key_file`."""

    model_config = ConfigDict(extra="allow")

    cores: Count = 2
    gpu: bool = False
    min_replicas: int = Field(1, ge=0)
    max_replicas: Count = 8
    in_flight: Count | None = None

    @model_validator(mode="after")
    def _check_range(self) -> "Fleet":
        if self.min_replicas > self.max_replicas:
            raise ValueError("min_replicas is more than max_replicas")
        return self


class Replica:
    def __init__(self, options: dict[str, Any]) -> None:
        self._settings = ServerSettings.read(**options)  # here, so that the variables and files are this machine's
        logs.configure(self._settings.log_format, self._settings.log_level)
        sys.setswitchinterval(SWITCH_SECONDS)
        self._pipeline = Pipeline(self._settings)
        self._pipeline.load()  # Ray sends no request until this returns
        settle()
        logging.getLogger(__name__).info("A replica is ready.")

    def __serve_build_asgi_app__(self) -> FastAPI:
        return create_app(self._pipeline, self._settings)

    async def check_health(self) -> None:
        if not self._pipeline.healthy:
            raise RuntimeError("A worker is dead or stuck, or the GPU is lost.")


def app(arguments: dict[str, Any]) -> serve.Application:
    """One replica for each GPU or group of cores, and as many as the requests in flight call for."""
    try:
        fleet = Fleet(**arguments)
    except ValidationError as error:
        first = error.errors()[0]
        raise DragomanError("invalid_setting", ": ".join([*map(str, first["loc"]), first["msg"]]) + ".") from None
    options = {"threads": fleet.cores, "device": "cuda" if fleet.gpu else "cpu", **(fleet.model_extra or {})}
    settings = ServerSettings.read(**options)
    target = fleet.in_flight or (IN_FLIGHT_PER_GPU if fleet.gpu else IN_FLIGHT_PER_CORE * fleet.cores)
    deployment = serve.deployment(
        serve.ingress()(Replica),
        name="dragoman",
        ray_actor_options={"num_cpus": fleet.cores, "num_gpus": int(fleet.gpu)},
        autoscaling_config={
            "min_replicas": fleet.min_replicas,
            "max_replicas": fleet.max_replicas,
            "target_ongoing_requests": target,
        },
        # Past a replica's own queue, so that it is Dragoman that refuses, and says when to come back.
        max_ongoing_requests=2 * settings.max_queued_requests,
        max_queued_requests=settings.max_queued_requests,
        graceful_shutdown_timeout_s=settings.drain_timeout,
        health_check_period_s=HEALTH_SECONDS,
        logging_config={"enable_access_log": False},  # it has the path, which is the caller's to write
    )
    application: serve.Application = deployment.bind(options)
    return application
