"""`Remote` on S3. Credentials and AWS_ENDPOINT_URL come from boto3's usual sources."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import boto3
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from barehand.errors import BarehandError


class Bucket:
    def __init__(self, url: str) -> None:
        self.url = url
        self.name, _, self.prefix = url.removeprefix("s3://").partition("/")
        config = Config(connect_timeout=10, retries={"mode": "standard"}, max_pool_connections=64)
        with self._explained(""):
            self.client = boto3.client("s3", config=config)

    def children(self, key: str) -> list[str]:
        with self._explained(key):
            pages = self.client.get_paginator("list_objects_v2").paginate(
                Bucket=self.name, Prefix=f"{self._full(key)}/", Delimiter="/"
            )
            found = pages.search("[Contents[].Key, CommonPrefixes[].Prefix][]")
            return [PurePosixPath(child).name for child in found if child]

    def read(self, key: str) -> bytes:
        with self._explained(key):
            return self.client.get_object(Bucket=self.name, Key=self._full(key))["Body"].read()

    def download(self, key: str, path: Path) -> None:
        with self._explained(key), path.open("wb") as file:
            self.client.download_fileobj(self.name, self._full(key), file)

    def upload(self, path: Path, key: str) -> None:
        with self._explained(key):
            self.client.upload_file(str(path), self.name, self._full(key))

    def claim(self, key: str, content: bytes) -> bool:
        try:
            with self._explained(key):
                self.client.put_object(Bucket=self.name, Key=self._full(key), Body=content, IfNoneMatch="*")
        except FileExistsError:
            return False
        return True

    def _full(self, key: str) -> str:
        return str(PurePosixPath(self.prefix, key))

    @contextmanager
    def _explained(self, key: str) -> Iterator[None]:
        """Raise what a folder would for a missing or present key, and name the bucket otherwise."""
        try:
            yield
        except ClientError as error:
            code = error.response["Error"]["Code"]
            if code in ("404", "NoSuchKey"):
                raise FileNotFoundError(key) from error
            if code in ("PreconditionFailed", "ConditionalRequestConflict"):
                raise FileExistsError(key) from error
            raise BarehandError(f"{self.url} refused the request: {error}") from error
        except (BotoCoreError, Boto3Error) as error:
            raise BarehandError(f"cannot reach {self.url}: {error}") from error
