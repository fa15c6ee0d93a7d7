"""A stock gRPC client of the daemon. It learns the messages by reflection, so needs no protoc."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from google.protobuf.message import Message

ENGINE = "cuzk.v1.ProvingEngine"
HEALTH = "grpc.health.v1.Health"
REFLECTION = "grpc.reflection.v1.ServerReflection"

# Fields in protobuf's JSON form, as in tests/reference/requests; or a message; or its bytes.
Request = dict[str, Any] | Message | bytes | None

PATIENCE = 300.0  # seconds: only a hang takes so long, even under a sanitizer


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def bytes_field(number: int, content: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(content)) + content


def message_class(descriptor: Any) -> Any:
    if hasattr(message_factory, "GetMessageClass"):
        return message_factory.GetMessageClass(descriptor)
    return message_factory.MessageFactory(descriptor.file.pool).GetPrototype(descriptor)


def _reflection_reply_class() -> Any:
    """Just enough of ServerReflectionResponse to read its field 4, which holds descriptors."""
    file = descriptor_pb2.FileDescriptorProto(name="bootstrap.proto", syntax="proto3")
    field = file.message_type.add(name="Reply").field.add(name="files", number=4)
    field.type, field.label = field.TYPE_BYTES, field.LABEL_OPTIONAL
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(file.SerializeToString())
    return message_class(pool.FindMessageTypeByName("Reply"))


class Client:
    """One HTTP/2 connection, as Curio has. A method is "Prove", or "package.Service/Method"."""

    def __init__(self, address: str, options: dict[str, int] | None = None) -> None:
        settings = {
            "grpc.max_send_message_length": 256 << 20,
            "grpc.max_receive_message_length": 256 << 20,
            "grpc.use_local_subchannel_pool": 1,
            "grpc.enable_http_proxy": 0,
            **(options or {}),
        }
        self.channel = grpc.insecure_channel(address, list(settings.items()))
        self.pool = descriptor_pool.DescriptorPool()
        questions = [bytes_field(4, name.encode()) for name in (ENGINE, HEALTH, REFLECTION)]
        reflect = self.channel.stream_stream(
            f"/{REFLECTION}/ServerReflectionInfo",
            response_deserializer=_reflection_reply_class().FromString,
        )
        for reply in reflect(iter(questions), timeout=PATIENCE):
            for file in descriptor_pb2.FileDescriptorSet.FromString(reply.files).file:
                self.pool.AddSerializedFile(file.SerializeToString())

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.channel.close()

    def _method(self, method: str) -> Any:
        service, _, name = method.rpartition("/")
        return self.pool.FindServiceByName(service or ENGINE).methods_by_name[name]

    def message(self, method: str, fields: dict[str, Any] | None) -> Any:
        """A request of that method, as a message."""
        return json_format.ParseDict(fields or {}, message_class(self._method(method).input_type)())

    def pack(self, method: str, request: Request) -> bytes:
        """The bytes of a request. Pack a large one ahead, to keep that out of a measurement."""
        if isinstance(request, bytes):
            return request
        if not isinstance(request, Message):
            request = self.message(method, request)
        return request.SerializeToString()

    def unpack(self, method: str, reply: bytes) -> Any:
        return message_class(self._method(method).output_type).FromString(reply)

    def _stub(self, make: Any, method: str) -> Any:
        descriptor = self._method(method)
        return make(
            f"/{descriptor.containing_service.full_name}/{descriptor.name}",
            response_deserializer=message_class(descriptor.output_type).FromString,
        )

    def call(self, method: str, request: Request = None, timeout: float = PATIENCE) -> Any:
        """The reply message. Raises grpc.RpcError."""
        return self._stub(self.channel.unary_unary, method)(self.pack(method, request), timeout)

    def start(self, method: str, request: Request = None, timeout: float = PATIENCE) -> Any:
        """A grpc.Future of the reply. Keep it: grpcio cancels a call whose future is dropped."""
        stub = self._stub(self.channel.unary_unary, method)
        return stub.future(self.pack(method, request), timeout)

    def stream(self, method: str, *requests: Request) -> Iterator[Any]:
        stub = self._stub(self.channel.stream_stream, method)
        return stub(iter([self.pack(method, request) for request in requests]), PATIENCE)

    def prove(self, request: Request) -> Any:
        """The AwaitProofResponse for a ProveRequest."""
        return self.call("Prove", request).result

    def submit(self, request: dict[str, Any]) -> str:
        """The job id for a ProveRequest."""
        return str(self.call("SubmitProof", request["submit"]).job_id)

    def wait(self, job_id: str, timeout_ms: int = 0) -> Any:
        return self.call("AwaitProof", {"jobId": job_id, "timeoutMs": timeout_ms})

    def health(self) -> str:
        return status_name(self.call(f"{HEALTH}/Check"))


def status_name(message: Any) -> str:
    """The name of a message's `status`, such as "COMPLETED"."""
    values = message.DESCRIPTOR.fields_by_name["status"].enum_type.values_by_number
    return str(values[message.status].name)


def failure_of(call: Any) -> tuple[str, str]:
    """Waits for a started call, and gives the name of its gRPC code, and its message."""
    return call.code().name, call.details()
