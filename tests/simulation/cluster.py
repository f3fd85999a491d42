"""A real Dask cluster of two processes, on loopback and without a dashboard."""

import pytest


@pytest.fixture
def dask_client():
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # Its health check needs a free port.
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
