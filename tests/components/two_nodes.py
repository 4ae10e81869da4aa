"""Runs a study on a Ray cluster of two nodes, and kills one of them midway."""

import os
import subprocess
import sys
import time
from pathlib import Path

os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")

from ray.cluster_utils import Cluster

small = {"num_cpus": 1, "object_store_memory": 80 << 20, "node_ip_address": "127.0.0.1"}
cluster = Cluster(initialize_head=True, head_node_args={**small, "include_dashboard": False})
try:
    doomed = cluster.add_node(**small)
    Path("hold").touch()
    study = subprocess.Popen(
        [sys.executable, "-m", "glue", "study", sys.argv[1], "--ray", cluster.address]
    )
    while (done := len(list(Path("runs").glob("*/*/*/run.json")))) < 1 and study.poll() is None:
        time.sleep(0.05)
    cluster.remove_node(doomed, allow_graceful=False)
    Path("hold").unlink()
    if done < 12:
        print("killed a node with runs left")
    status = study.wait()
finally:
    cluster.shutdown()
sys.exit(status)
