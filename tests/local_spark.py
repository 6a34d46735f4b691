"""A Spark cluster of two executors on loopback, which is also a Spark Connect server."""

import importlib.util
import shutil
import socket
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest
from support import skip_outside_ci

QUICK_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"  # Short runs never repay the optimiser.


class Sessions(NamedTuple):
    classic: object
    connect: object


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def local_cluster(warehouse):
    spec = importlib.util.find_spec("pyspark")
    if spec is None or not shutil.which("java"):
        skip_outside_ci("PySpark or Java is not installed")
    from pyspark.sql import SparkSession
    from pyspark.sql.connect.session import SparkSession as Client

    port = free_port()
    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.driver.extraJavaOptions": QUICK_JAVA,
        "spark.executor.extraJavaOptions": QUICK_JAVA,
        "spark.sql.warehouse.dir": str(warehouse),
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(port),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_HOME", str(Path(spec.origin).parent))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        classic = SparkSession.builder.config(map=settings).getOrCreate()
        client = Client(f"sc://127.0.0.1:{port}")
        yield Sessions(classic, client)
        client.stop()
        classic.stop()
