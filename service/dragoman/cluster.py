"""The same app under Ray Serve: `serve run dragoman.cluster:app`. It needs the `ray` extra."""

import logging
import sys
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from ray import serve

from dragoman import logs
from dragoman.api.app import create_app
from dragoman.api.server import GIL_SWITCH_SECONDS
from dragoman.errors import DragomanError
from dragoman.host import freeze_loaded_objects
from dragoman.pipeline.local_core import LocalCore
from dragoman.pipeline.service import Pipeline
from dragoman.settings import Count, ServerSettings

IN_FLIGHT_PER_CORE = 16  # so many requests of one sentence with beam 4 about fill a worker's batch
IN_FLIGHT_PER_GPU = 256
HEALTH_CHECK_SECONDS = 2


class Fleet(BaseModel):
    """The arguments of the Ray application. Any other argument is an option of `dragoman serve`, such as `model`."""

    model_config = ConfigDict(extra="allow")

    cores: Count = 2
    gpu: bool = False
    min_replicas: int = Field(1, ge=0)
    max_replicas: Count = 8
    in_flight: Count | None = None

    @model_validator(mode="after")
    def _check_range(self) -> "Fleet":
        if self.min_replicas > self.max_replicas:
            raise ValueError("min_replicas must not be more than max_replicas")
        return self


class Replica:
    """One copy of the server, in a process that Ray starts."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._settings = ServerSettings.read(**options)  # read here, for this machine's variables and files
        logs.configure(self._settings.log_format, self._settings.log_level)
        sys.setswitchinterval(GIL_SWITCH_SECONDS)
        self._core = LocalCore(self._settings)
        self._core.load()  # Ray sends no request until this returns
        freeze_loaded_objects()
        logging.getLogger(__name__).info("A replica is ready.")

    def __serve_build_asgi_app__(self) -> FastAPI:
        return create_app(Pipeline(self._settings, self._core), self._settings)

    async def check_health(self) -> None:
        if not self._core.healthy:
            raise RuntimeError("A worker is dead or stuck, or the GPU is lost.")


def app(arguments: dict[str, Any]) -> serve.Application:
    """Build the application: a replica for each GPU or group of cores, scaled by the number of requests in flight."""
    try:
        fleet = Fleet(**arguments)
    except ValidationError as error:
        first = error.errors()[0]
        raise DragomanError("invalid_setting", ": ".join([*map(str, first["loc"]), first["msg"]]) + ".") from None
    options = {"threads": fleet.cores, "device": "cuda" if fleet.gpu else "cpu", **(fleet.model_extra or {})}
    settings = ServerSettings.read(**options)
    target = fleet.in_flight or (IN_FLIGHT_PER_GPU if fleet.gpu else IN_FLIGHT_PER_CORE * fleet.cores)
    replica_range = fleet.model_dump(include={"min_replicas", "max_replicas"})
    deployment = serve.deployment(
        serve.ingress()(Replica),
        name="dragoman",
        ray_actor_options={"num_cpus": fleet.cores, "num_gpus": int(fleet.gpu)},
        autoscaling_config={**replica_range, "target_ongoing_requests": target},
        # More than a replica's own queue holds, so that Dragoman refuses first, and says when to try again.
        max_ongoing_requests=2 * settings.max_queued_requests,
        max_queued_requests=settings.max_queued_requests,
        graceful_shutdown_timeout_s=settings.drain_timeout,
        health_check_period_s=HEALTH_CHECK_SECONDS,
        logging_config={"enable_access_log": False},  # it shows the path, which may hold a user's text
    )
    application: serve.Application = deployment.bind(options)
    return application
