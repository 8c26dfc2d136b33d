"""Addresses on S3-compatible storage."""

import re
from typing import NamedTuple

from aftermap.core.errors import InputError

# A `Path` folds the two slashes into one.
_SCHEME = re.compile(r"s3:([/\\]+|$)", re.IGNORECASE)


class Address(NamedTuple):
    bucket: str
    # Of an object or a prefix, without a slash at either end. Empty for the whole bucket.
    key: str

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.key}".rstrip("/")

    def below(self, name: str) -> "Address":
        return Address(self.bucket, f"{self.key}/{name}".lstrip("/"))


def is_address(path: object) -> bool:
    return bool(_SCHEME.match(str(path)))


def parse_address(path: object) -> Address:
    rest = _SCHEME.sub("", str(path), count=1).replace("\\", "/")
    bucket, *parts = rest.split("/")
    if re.search("[:@]", bucket) or re.search(r"[?&](X-Amz-|AWSAccessKeyId|Signature)", rest, re.IGNORECASE):
        # Not repeated in the message, as it may hold a secret.
        raise InputError(
            "An s3:// address holds only a bucket and a key. Give credentials in AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY, and the server in AWS_ENDPOINT_URL."
        )
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{1,254}", bucket, re.ASCII) or ".." in parts or "\0" in rest:
        raise InputError(f"s3://{rest}: is not an address. Write it as s3://BUCKET/KEY, without '..'.")
    return Address(bucket, "/".join(part for part in parts if part not in ("", ".")))


def as_written(path: object) -> str:
    """For messages: an address gets its second slash back."""
    return str(parse_address(path) if is_address(path) else path)


def local_only(path: str) -> str:
    """Where addresses are not followed."""
    if is_address(path):
        raise InputError(f"Refused {parse_address(path)}: only local files can be used here.")
    return path
