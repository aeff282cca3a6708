"""nats-server's checksum: the 64-bit HighwayHash, keyed with the SHA-256 of a name.

No package of it has wheels for our platforms. This one hashes a few megabytes a second.
"""

import struct
from hashlib import sha256

_ALL, _LOW = 2**64 - 1, 2**32 - 1
_START_0 = (0xDBE6D5D5FE4CCE2F, 0xA4093822299F31D0, 0x13198A2E03707344, 0x243F6A8885A308D3)
_START_1 = (0x3BD39E10CB0EF593, 0xC0ACF169B5F18A8C, 0xBE5466CF34E90C6C, 0x452821E638D01377)
_LANES = struct.Struct("<4Q")
_ZIPPER = (3, 12, 2, 5, 14, 1, 15, 0, 11, 4, 10, 13, 9, 6, 8, 7)
_ZIPPED = bytes(half + at for half in (0, 16) for at in _ZIPPER)
_PADDING = bytes(256 - 32)


def checksum(name: str, data: bytes) -> bytes:
    key = _LANES.unpack(sha256(name.encode()).digest())
    mul0, mul1 = list(_START_0), list(_START_1)
    v0 = [start ^ lane for start, lane in zip(mul0, key, strict=True)]
    v1 = [start ^ _swapped(lane) for start, lane in zip(mul1, key, strict=True)]

    def update(packet: tuple[int, ...]) -> None:
        for i in range(4):
            v1[i] = v1[i] + mul0[i] + packet[i] & _ALL
            mul0[i] ^= (v1[i] & _LOW) * (v0[i] >> 32)
            v0[i] = v0[i] + mul1[i] & _ALL
            mul1[i] ^= (v0[i] & _LOW) * (v1[i] >> 32)
        for source, target in ((v1, v0), (v0, v1)):
            zipped = _LANES.unpack(_ZIPPED.translate(_LANES.pack(*source) + _PADDING))
            for i in range(4):
                target[i] = target[i] + zipped[i] & _ALL

    size = len(data) % 32
    for packet in _LANES.iter_unpack(data[: len(data) - size]):
        update(packet)
    if size:
        for i in range(4):
            v0[i] = v0[i] + (size << 32) + size & _ALL
            v1[i] = _rotated(v1[i] >> 32, size) << 32 | _rotated(v1[i] & _LOW, size)
        update(_LANES.unpack(_last_packet(data[-size:])))
    for _ in range(4):
        update(tuple(_swapped(v0[i]) for i in (2, 3, 0, 1)))
    return struct.pack("<Q", v0[0] + v1[0] + mul0[0] + mul1[0] & _ALL)


def _last_packet(rest: bytes) -> bytes:
    words, odd = rest[: len(rest) & ~3], rest[len(rest) & ~3 :]
    if len(rest) >= 16:
        return words.ljust(28, b"\0") + rest[-4:]
    picked = bytes([odd[0], odd[len(odd) // 2], odd[-1]]) if odd else b""
    return words.ljust(16, b"\0") + picked.ljust(16, b"\0")


def _swapped(lane: int) -> int:
    return lane >> 32 | lane << 32 & _ALL


def _rotated(half: int, bits: int) -> int:
    return (half << bits | half >> 32 - bits) & _LOW
