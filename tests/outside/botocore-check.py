"""botocore as a judge.

    botocore-check.py sign HEAD BODY REGION   the Authorization that a recorded request should have
    botocore-check.py read <STREAM            each frame as "TYPE PAYLOAD"
    botocore-check.py pad <STREAM             the stream again, with a header of each type added
"""
import binascii
import os
import struct
import sys

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.eventstream import EventStreamBuffer


def sign(head, body, region):
    first, *lines = open(head).read().strip().splitlines()
    sent = {name.lower(): value for name, value in (line.split(": ", 1) for line in lines)}
    request = AWSRequest(
        "POST",
        "http://" + sent["host"] + first.split()[1],
        {name: value for name, value in sent.items() if name.startswith(("x-amz-", "content-type"))},
        open(body, "rb").read(),
    )
    keys = Credentials(os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"])
    signer = SigV4Auth(keys, "bedrock", region)
    request.context["timestamp"] = sent["x-amz-date"]
    text = signer.string_to_sign(request, signer.canonical_request(request))
    signer._inject_signature_to_request(request, signer.signature(text, request))
    print(request.headers["Authorization"])


def frames():
    buffer = EventStreamBuffer()
    buffer.add_data(sys.stdin.buffer.read())
    return buffer


def read():
    for frame in frames():
        print(frame.headers[":event-type"], frame.payload.decode())


def with_crc(data):
    return data + struct.pack(">I", binascii.crc32(data))


def pad():
    values = [b"", b"", b"1", b"22", b"4444", b"8" * 8, b"\0\1b", b"\0\1s", b"t" * 8, b"u" * 16]
    for frame in frames():
        headers = b"".join(b"\1" + bytes([65 + kind, kind]) + value for kind, value in enumerate(values))
        for name, value in frame.headers.items():
            headers += bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        prelude = with_crc(struct.pack(">II", len(headers) + len(frame.payload) + 16, len(headers)))
        sys.stdout.buffer.write(with_crc(prelude + headers + frame.payload))


{"sign": sign, "read": read, "pad": pad}[sys.argv[1]](*sys.argv[2:])
