"""Make a private, versioned bucket, and the IAM policies NAME-producer and NAME-reader. Safe to repeat."""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import Any

import boto3

BLOCKED = ["BlockPublicAcls", "IgnorePublicAcls", "BlockPublicPolicy", "RestrictPublicBuckets"]
# Versioning would otherwise keep, and charge for, every shard that ever passed through the exchange.
CLEANING = [
    {"ID": "uploads", "Filter": {"Prefix": ""}, "AbortIncompleteMultipartUpload": {"DaysAfterInitiation": 7}},
    {
        "ID": "exchange",
        "Filter": {"Prefix": "exchange/"},
        "Expiration": {"Days": 14},
        "NoncurrentVersionExpiration": {"NoncurrentDays": 1},
    },
]


def make_bucket(s3: Any, name: str) -> None:
    region = s3.meta.region_name
    place = {} if region == "us-east-1" else {"CreateBucketConfiguration": {"LocationConstraint": region}}
    with suppress(s3.exceptions.BucketAlreadyOwnedByYou):
        s3.create_bucket(Bucket=name, **place)
    s3.put_bucket_versioning(Bucket=name, VersioningConfiguration={"Status": "Enabled"})


def set_rules(s3: Any, name: str) -> None:
    s3.put_public_access_block(Bucket=name, PublicAccessBlockConfiguration=dict.fromkeys(BLOCKED, True))
    rules = [rule | {"Status": "Enabled"} for rule in CLEANING]
    s3.put_bucket_lifecycle_configuration(Bucket=name, LifecycleConfiguration={"Rules": rules})


def make_policies(iam: Any, name: str) -> None:
    for file in sorted(Path(__file__).with_name("policies").glob("*.json")):
        policy = f"{name}-{file.stem}"
        try:
            iam.create_policy(PolicyName=policy, PolicyDocument=file.read_text().replace("BUCKET", name))
            print(f"Made the policy {policy}: attach it to a user or a role")
        except iam.exceptions.EntityAlreadyExistsException:
            print(f"The policy {policy} exists, and is left as it is")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="a bucket for barehand alone: its lifecycle rules are replaced")
    parser.add_argument("--plain", action="store_true", help="only the versioned bucket, for a server other than AWS")
    arguments = parser.parse_args()
    s3 = boto3.client("s3")
    make_bucket(s3, arguments.name)
    if not arguments.plain:
        set_rules(s3, arguments.name)
        make_policies(boto3.client("iam"), arguments.name)
    print(f"s3://{arguments.name} is ready")
