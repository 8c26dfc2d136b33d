import os
import shutil
import socket
import subprocess
import time
import uuid

import pytest

KEY, SECRET = "aftermap-test-key", "aftermap-test-secret"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(autouse=True)
def _no_aws_settings_of_the_users(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    monkeypatch.setenv("AFTERMAP_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    """The address of a MinIO server on loopback."""
    program = shutil.which(os.environ.get("AFTERMAP_TEST_MINIO", "minio"))
    if not program:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("no minio on PATH: set AFTERMAP_TEST_MINIO")
    home, port = tmp_path_factory.mktemp("minio"), free_port()
    settings = {"HOME": str(home), "MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET}
    settings |= dict.fromkeys(("MINIO_UPDATE", "MINIO_CALLHOME_ENABLE", "MINIO_BROWSER"), "off")
    command = [program, "server", "--quiet", "--address", f"127.0.0.1:{port}", str(home / "data")]
    with subprocess.Popen(command, env=settings, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            _wait_until_ready(server, port)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def _wait_until_ready(server, port):
    from http.client import HTTPConnection

    for _ in range(600):
        assert server.poll() is None, "minio stopped"
        connection = HTTPConnection("127.0.0.1", port, timeout=5)
        try:
            connection.request("GET", "/minio/health/cluster")
            if connection.getresponse().status == 200:
                return
        except OSError:
            pass
        finally:
            connection.close()
        time.sleep(0.1)
    pytest.fail("minio did not start")


class Bucket:
    def __init__(self, client):
        self.client, self.name = client, f"test-{uuid.uuid4().hex[:8]}"
        client.create_bucket(Bucket=self.name)

    def __truediv__(self, key):
        return f"s3://{self.name}/{key}"

    def put(self, key, content):
        self.client.put_object(Bucket=self.name, Key=key, Body=content)
        return self / key

    def put_folder(self, prefix, folder):
        for path in (path for path in folder.rglob("*") if path.is_file()):
            self.put(f"{prefix}/{path.relative_to(folder).as_posix()}", path.read_bytes())
        return self / prefix

    def get(self, key):
        return self.client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def delete(self, key):
        self.client.delete_object(Bucket=self.name, Key=key)

    def listing(self, prefix=""):
        return [x["Key"] for x in self.client.list_objects_v2(Bucket=self.name, Prefix=prefix).get("Contents", [])]


@pytest.fixture
def bucket(minio, monkeypatch, _no_aws_settings_of_the_users):
    import boto3

    monkeypatch.setenv("AWS_ENDPOINT_URL", minio)
    monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", minio)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    return Bucket(boto3.client("s3", endpoint_url=minio, aws_access_key_id=KEY, aws_secret_access_key=SECRET))
