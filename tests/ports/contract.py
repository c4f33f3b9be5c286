"""What every set of ports must do. This module also loads in a browser, so it has no pytest."""

import hashlib
import time
from contextlib import contextmanager

from rota_sync import changes
from rota_sync.errors import Malformed
from rota_sync.ports import Splice

CHECKS = []
A, B, C = (bytes([number]) * 16 for number in (1, 2, 3))
SCALARS = {
    "text": "\ufeffé 🙂\0",
    "empty": "",
    "int": -3,
    "large": 2**53,
    "whole float": 2.0,
    "float": 1798880543.25,
    "true": True,
    "false": False,
    "none": None,
    "__proto__": "a key like any other",
}
FAMILY = "👩‍👩‍👧"  # One grapheme, five code points, eight UTF-16 units.


def check(function):
    CHECKS.append(function)
    return function


@contextmanager
def raises(kind):
    try:
        yield
    except kind:
        return
    raise AssertionError(f"{kind.__name__} was not raised")


def typed(fields):
    """So that 1, 1.0 and True differ."""
    return {key: (type(value), value) for key, value in fields.items()}


def write(document, actor, *splices, base=None):
    base = document.heads() if base is None else base
    return document.change(actor, base, {}, {"text": [Splice(*each) for each in splices]})


def rechecksummed(raw):
    return raw[:4] + hashlib.sha256(raw[8:]).digest()[:4] + raw[8:]


@check
def a_new_document_is_empty(platform):
    document = platform.crdt.load()
    assert (document.heads(), document.read(), document.changes()) == ([], {}, [])


@check
def scalars_keep_their_types(platform):
    document = platform.crdt.load()
    document.change(A, [], SCALARS, {})
    assert typed(document.read()) == typed(SCALARS)
    assert typed(platform.crdt.load(document.save()).read()) == typed(SCALARS)


@check
def splices_apply_in_order_and_count_code_points(platform):
    document = platform.crdt.load()
    write(document, A, (0, 0, f"🙂{FAMILY} e\u0301 end"))
    write(document, A, (10, 3, "🎉"), (1, 2, ""), (8, 1, "fin"))
    assert document.read() == {"text": "🙂👩‍👧 e\u0301 fin"}


@check
def a_text_replaces_a_scalar_and_may_be_empty(platform):
    document = platform.crdt.load()
    document.change(A, [], {"text": "a scalar"}, {"blank": []})
    write(document, A, (0, 0, "a text"))
    assert document.read() == {"text": "a text", "blank": ""}


@check
def a_change_is_raw_and_names_its_base(platform):
    document = platform.crdt.load()
    first = changes.parse(write(document, A, (0, 0, "compressible " * 500)))
    second = changes.parse(write(document, B, (0, 0, "!")))
    assert (first.deps, second.deps) == ([], [first.hash])
    assert document.heads() == [second.hash]
    assert document.changes() == [first.raw, second.raw]


@check
def an_edit_of_an_old_version_merges_with_newer_ones(platform):
    document = platform.crdt.load()
    write(document, A, (0, 0, "🙂 one two"))
    base = document.heads()
    write(document, A, (0, 0, "🎉🎉 "))
    stale = changes.parse(write(document, B, (6, 3, "three"), base=base))
    assert stale.deps == base
    assert document.read() == {"text": "🎉🎉 🙂 one three"}
    assert document.read(base) == {"text": "🙂 one two"}
    assert document.read([]) == {}
    assert len(document.heads()) == 2
    assert document.heads() == sorted(document.heads())


@check
def changes_apply_in_any_order_and_twice(platform):
    source, target = platform.crdt.load(), platform.crdt.load()
    made = [write(source, A, (index, 0, letter)) for index, letter in enumerate("abc")]
    target.apply(made[2:])
    assert target.heads() == []
    target.apply(made[:2])
    target.apply(made)
    assert (target.heads(), target.read()) == (source.heads(), {"text": "abc"})


@check
def copies_of_one_snapshot_edit_as_different_actors(platform):
    source = platform.crdt.load()
    write(source, A, (0, 0, "middle"))
    left, right = platform.crdt.load(source.save()), platform.crdt.load(source.save())
    source.apply([write(left, B, (0, 0, "<")), write(right, C, (6, 0, ">"))])
    assert source.read() == {"text": "<middle>"}


@check
def a_damaged_snapshot_is_refused(platform):
    document = platform.crdt.load()
    write(document, A, (0, 0, "some text"))
    saved = document.save()
    for damaged in (b"junk", saved[:-5], saved[:20] + bytes([saved[20] ^ 1]) + saved[21:]):
        with raises(Malformed):
            platform.crdt.load(damaged)


@check
def corrupt_changes_raise_only_malformed_and_spare_other_documents(platform):
    bystander = platform.crdt.load()
    first = write(bystander, A, (0, 0, "some 🙂 text"))
    second = bystander.change(A, bystander.heads(), {"n": 1}, {"text": [Splice(2, 4, "new")]})
    refused = 0
    for at in range(9, len(second)):
        for flip in (0x01, 0x10, 0x80):
            victim = platform.crdt.load()
            victim.apply([first])
            try:
                victim.apply(
                    [rechecksummed(second[:at] + bytes([second[at] ^ flip]) + second[at + 1 :])]
                )
                victim.read()
                refused += victim.heads() == [changes.parse(first).hash]
            except Malformed:
                refused += 1
    assert refused > len(second)
    write(bystander, A, (0, 0, "still "))
    assert platform.crdt.load(bystander.save()).read() == {"n": 1, "text": "still sonew text"}


@check
def ed25519_matches_rfc_8032(platform):
    """Section 7.1, test 2."""
    secret = bytes.fromhex("4ccd089b28ff96da9db6c346ec114e0f5b8a319f35aba624da8cf6ed4fb8a6fb")
    public = bytes.fromhex("3d4017c3e843895a92b70aa74d1b7ebc9c982ccf2ec4968cc0cd55f12af4660c")
    signature = bytes.fromhex(
        "92a009a9f0d4cab8720e820b5f642540a2b27b5416503f8fb3762223ebdb69da"
        "085ac1e43e15996e458f3613d0f11d8c387b2eaeb4302aeeb00d291612bb0c00"
    )
    assert platform.crypto.signing_key(secret) == public
    assert platform.crypto.sign(secret, b"\x72") == signature
    platform.crypto.verify(public, b"\x72", signature)


@check
def wrong_signatures_are_refused_however_often_a_key_is_used(platform):
    crypto, order = platform.crypto, 2**252 + 27742317777372353535851937790883648493
    public, other = crypto.signing_key(A * 2), crypto.signing_key(B * 2)
    for number in range(12):
        message = bytes(number)
        signature = crypto.sign(A * 2, message)
        crypto.verify(public, message, signature)
        unreduced = (int.from_bytes(signature[32:], "little") + order).to_bytes(32, "little")
        for wrong in (
            (public, message + b"!", signature),
            (other, message, signature),
            (public, message, signature[:32] + unreduced),
            (public, message, signature[:32] + bytes(32)),
            (public, message, bytes(32) + signature[32:]),
            (public, message, signature[:63]),
            (public, message, signature + b"\0"),
            (public[:31], message, signature),
            (b"\2" + bytes(31), message, signature),
        ):
            with raises(Malformed):
                crypto.verify(*wrong)


@check
def a_signature_that_holds_only_with_the_cofactor_is_refused(platform):
    """With the neutral element as the key and s = 0, R must be neutral too, not of order two."""
    neutral, order_two = (1).to_bytes(32, "little"), (2**255 - 20).to_bytes(32, "little")
    with raises(Malformed):
        platform.crypto.verify(neutral, b"message", order_two + bytes(32))


@check
def x25519_matches_rfc_7748(platform):
    """Section 6.1."""
    alice = bytes.fromhex("77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a")
    bob = bytes.fromhex("de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f")
    public = "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a"
    shared = "4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742"
    assert platform.crypto.agreement_key(alice).hex() == public
    assert platform.crypto.agree(alice, bob).hex() == shared
    for weak in (bytes(32), b"\1" + bytes(31), b"short"):
        with raises(Malformed):
            platform.crypto.agree(alice, weak)


@check
def chacha20_poly1305_matches_rfc_8439(platform):
    """Section 2.8.2."""
    key, nonce = bytes(range(0x80, 0xA0)), bytes.fromhex("070000004041424344454647")
    context = bytes.fromhex("50515253c0c1c2c3c4c5c6c7")
    plain = (
        b"Ladies and Gentlemen of the class of '99: If I could offer you only one tip for the "
        b"future, sunscreen would be it."
    )
    sealed = platform.crypto.encrypt(key, nonce, plain, context)
    assert sealed[:16].hex() == "d31a8d34648e60db7b86afbc53ef7ec2"
    assert sealed[len(plain) :].hex() == "1ae10b594f09e26a7e902ecbd0600691"
    assert platform.crypto.decrypt(key, nonce, sealed, context) == plain


@check
def what_was_altered_does_not_decrypt(platform):
    crypto, key, nonce = platform.crypto, A * 2, bytes(12)
    assert crypto.decrypt(key, nonce, crypto.encrypt(key, nonce, b"", b""), b"") == b""
    sealed = crypto.encrypt(key, nonce, b"plain", b"here")
    for wrong in (
        (B * 2, nonce, sealed, b"here"),
        (b"", nonce, sealed, b"here"),
        (key, nonce[:5], sealed, b"here"),
        (key, nonce, sealed[:-1], b"here"),
        (key, nonce, b"", b"here"),
        (key, nonce, sealed, b"there"),
    ):
        with raises(Malformed):
            crypto.decrypt(*wrong)


@check
def there_is_a_clock_and_randomness(platform):
    assert abs(platform.now() - time.time()) < 60
    assert len({platform.random(32) for _ in range(10)}) == 10
    assert len(platform.random(5)) == 5


async def run_sql(platform, *statements):
    """Flush after each, and return the rows of the last."""
    database = platform.storage.connect()
    try:
        for statement in ("PRAGMA journal_mode = WAL", *statements):
            rows = database.execute(statement).fetchall()
            if not database.in_transaction:
                await platform.storage.flush()
        return rows
    finally:
        database.close()
