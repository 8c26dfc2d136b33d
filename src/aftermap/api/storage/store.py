"""The calls to an S3-compatible store. Errors are put in our own words, as the server's may repeat a credential."""

import hashlib
import mimetypes
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from aftermap.core.addresses import Address
from aftermap.core.errors import AftermapError, InputError

_NO_METADATA = "AWS_EC2_METADATA_DISABLED"
_CHUNK_BYTES = 2**20
_ATTEMPTS = 3
_connecting = threading.Lock()
_KEYS = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
_REGION = "the bucket is in another region. Set AWS_DEFAULT_REGION."
_CAUSES = {
    "NoSuchBucket": "there is no such bucket.",
    "NoSuchKey": "there is no such object.",
    "AccessDenied": f"access is denied. {_KEYS}",
    "InvalidAccessKeyId": f"the store does not know the access key. {_KEYS}",
    "SignatureDoesNotMatch": f"the secret key is wrong. {_KEYS}",
    "ExpiredToken": "the credentials have expired. Renew them.",
    "RequestTimeTooSkewed": "this machine's clock differs too much from the store's.",
    "PreconditionFailed": "it changed while it was being read. Run again.",
    "InvalidObjectState": "it is archived. Restore it first.",
    "PermanentRedirect": _REGION,
    "AuthorizationHeaderMalformed": _REGION,
}


class Stored(NamedTuple):
    address: Address
    size: int
    etag: str


class Store:
    def __init__(self, first: Address) -> None:
        """`first` is only for messages."""
        try:
            import boto3
            from botocore import UNSIGNED
            from botocore.config import Config
        except ImportError:
            raise InputError(f'{first}: needs boto3. In the Aftermap folder, run: pip install ".[cluster]"') from None
        unsigned = os.environ.get("AWS_NO_SIGN_REQUEST", "").lower() in ("yes", "true", "1", "on")
        config = Config(
            signature_version=UNSIGNED if unsigned else None,
            connect_timeout=10,
            retries={"mode": "standard"},
            # Many compatible stores reject the newer checksums.
            request_checksum_calculation="when_required",
        )
        self._endpoint = "the store"
        with self._explained(first, "reached"), _metadata_only_if_asked():
            try:
                self._client = boto3.session.Session(region_name=os.environ.get("AWS_REGION") or None).client(
                    "s3", config=config
                )
            except ValueError:
                raise InputError(f"{first}: AWS_ENDPOINT_URL must be a URL, such as https://host:9000.") from None
        self._endpoint = re.sub(r"(?<=//).*@|\?.*", "", self._client.meta.endpoint_url)

    def listing(self, start: Address, *, deep: bool = True, about: Address | None = None) -> Iterator[Stored]:
        """The objects whose keys begin with that of `start`. Errors name `about`."""
        options = {"Bucket": start.bucket, "Prefix": start.key} | ({} if deep else {"Delimiter": "/"})
        with self._explained(about or start, "listed"):
            for page in self._client.get_paginator("list_objects_v2").paginate(**options):
                for each in page.get("Contents", ()):
                    yield Stored(Address(start.bucket, each["Key"]), each["Size"], each["ETag"])

    def download(self, stored: Stored, target: Path) -> None:
        """Carries on from what an earlier attempt left. Two runs write the same bytes at the same places."""
        from botocore.exceptions import IncompleteReadError, ReadTimeoutError, ResponseStreamingError

        partial = partial_file(stored, target)
        with self._explained(stored.address, "read"):
            for attempts_left in reversed(range(_ATTEMPTS)):
                try:
                    self._append(stored, partial)
                    break
                except (IncompleteReadError, ReadTimeoutError, ResponseStreamingError):
                    if not attempts_left:
                        raise
        try:
            partial.replace(target)
        except FileNotFoundError:
            if not target.is_file():  # Otherwise another run finished it.
                raise

    def _append(self, stored: Stored, partial: Path) -> None:
        flags = os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0)
        with os.fdopen(os.open(partial, flags, 0o666), "r+b") as stream:
            if (start := stream.seek(0, os.SEEK_END)) < stored.size:
                reply = self._client.get_object(**_named(stored.address), IfMatch=stored.etag, Range=f"bytes={start}-")
                # A server may ignore the range, and send it all.
                stream.seek(start if "ContentRange" in reply else 0)
                for chunk in reply["Body"].iter_chunks(_CHUNK_BYTES):
                    stream.write(chunk)
            size = stream.tell()
        if size != stored.size:
            partial.unlink(missing_ok=True)
            raise AftermapError(f"{stored.address}: {size:,} bytes arrived, and not {stored.size:,}. Run again.")

    def upload(self, file: Path, address: Address) -> None:
        """An object appears whole or not at all."""
        kind = mimetypes.guess_type(address.key)[0] or "application/octet-stream"
        from boto3.s3.transfer import TransferConfig, create_transfer_manager

        with self._explained(address, "written"), create_transfer_manager(self._client, TransferConfig()) as manager:
            manager.upload(str(file), address.bucket, address.key, {"ContentType": kind}).result()

    def delete(self, address: Address) -> None:
        with self._explained(address, "replaced"):
            self._client.delete_object(**_named(address))

    def check_writable(self, address: Address) -> None:
        """By beginning an upload and dropping it, which leaves no object."""
        from botocore.exceptions import ClientError

        with self._explained(address, "written"):
            begun = self._client.create_multipart_upload(**_named(address))
            with suppress(ClientError):
                self._client.abort_multipart_upload(**_named(address), UploadId=begun["UploadId"])

    @contextmanager
    def _explained(self, address: Address, done: str) -> Iterator[None]:
        from botocore import exceptions as errors

        start = f"{address}: cannot be {done}:"
        try:
            yield
        except errors.ClientError as error:
            code = re.sub(r"\W", "", str(error.response.get("Error", {}).get("Code")))[:60]
            kind = InputError if code in _CAUSES else AftermapError
            raise kind(f"{start} {_CAUSES.get(code, f'{self._endpoint} answered {code}.')}") from None
        except (errors.NoCredentialsError, errors.PartialCredentialsError, errors.CredentialRetrievalError):
            raise InputError(
                f"{start} no credentials were found. {_KEYS} For a public bucket, set AWS_NO_SIGN_REQUEST=YES; "
                f"for a cloud machine's own role, {_NO_METADATA}=false."
            ) from None
        except errors.ProfileNotFound as error:
            raise InputError(f"{start} {error}.") from None
        except errors.SSLError:
            raise AftermapError(f"{start} no secure connection to {self._endpoint}. Check AWS_CA_BUNDLE.") from None
        except (errors.ConnectionError, errors.HTTPClientError, errors.IncompleteReadError):
            raise AftermapError(
                f"{start} {self._endpoint} does not answer, or broke off. Check the network and AWS_ENDPOINT_URL."
            ) from None
        except errors.BotoCoreError as error:
            raise InputError(f"{start} the AWS settings cannot be used ({type(error).__name__}).") from None


def partial_file(stored: Stored, target: Path) -> Path:
    """Hidden, and named after the object's version, so that two versions are never joined."""
    return target.with_name(f".{hashlib.sha256(repr(stored).encode()).hexdigest()[:24]}.part")


def _named(address: Address) -> dict[str, Any]:
    return {"Bucket": address.bucket, "Key": address.key}


@contextmanager
def _metadata_only_if_asked() -> Iterator[None]:
    """boto would ask the instance-metadata address by default. It reads this switch while a client is made."""
    with _connecting:
        given = os.environ.get(_NO_METADATA)
        os.environ[_NO_METADATA] = "false" if (given or "").lower() == "false" else "true"
        try:
            yield
        finally:
            if given is None:
                del os.environ[_NO_METADATA]
            else:
                os.environ[_NO_METADATA] = given
