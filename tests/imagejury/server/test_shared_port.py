"""Several site processes on one port."""

import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.processes import IMAGEJURY, environment, eventually, listening, serving

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux shares a port's load.")


def test_both_serve_count_together_come_back_and_end_with_the_first(transactional_db):
    env = environment(IMAGEJURY_PROCESSES="2", IMAGEJURY_METRICS_TOKEN="t")
    with serving("--no-worker", env=env) as site:
        first, second = eventually(lambda: found if len(found := listening(site)) == 2 else 0, 60)
        clients = [httpx.Client(base_url=site.url, verify=False, timeout=60) for _ in range(24)]
        assert {each.get("/").status_code for each in clients} == {200}
        port = urlsplit(site.url).port
        for process in (first, second):
            assert any(c.raddr and c.laddr.port == port for c in process.net_connections("tcp"))
        for each in clients:
            with_token = each.get("/metrics", headers={"Authorization": "Bearer t"})
            families = {f.name: f for f in text_string_to_metric_families(with_token.text)}
            samples = families["imagejury_request_seconds"].samples
            assert [s.value for s in samples if s.name.endswith("_count")] == [24]
            assert "process_resident_memory_bytes" in families
            each.close()

        again = [*IMAGEJURY, "serve", "--no-worker", "--port", str(port)]
        refused = subprocess.run(again, env=env, capture_output=True, text=True, timeout=60)
        assert refused.returncode == 1 and "Cannot listen" in refused.stderr

        second.kill()
        eventually(lambda: not second.is_running() and len(listening(site)) == 2, 60)
        _, third = listening(site)
        counts = third.environ()["PROMETHEUS_MULTIPROC_DIR"]
        first.kill()
        eventually(lambda: not third.is_running() or third.status() == psutil.STATUS_ZOMBIE)
    shutil.rmtree(counts)
