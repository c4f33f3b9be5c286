"""Conversion of a tiny model shaped like SmolLM3, read back with the gguf library."""

import json
from pathlib import Path

import gguf
import numpy as np
import pytest
from numpy.typing import NDArray

from rota_engine.host.embedded.convert import convert
from rota_engine.model.errors import RotaError

CONFIG = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_attention_heads": 8,
    "num_key_value_heads": 2,
    "num_hidden_layers": 1,
    "max_position_embeddings": 128,
    "rms_norm_eps": 1e-6,
    "rope_theta": 5e6,
    "vocab_size": 5,
    "bos_token_id": 0,
    "eos_token_id": 3,
}
TOKENIZER = {
    "model": {"vocab": {"ab": 2, "a": 0, "b": 1}, "merges": [["a", "b"]]},
    "added_tokens": [
        {"id": 3, "content": "<|im_end|>", "special": True},
        {"id": 4, "content": "<tool_call>", "special": False},
    ],
}


def numbered_rows(rows: int) -> NDArray[np.float32]:
    """Row n holds n throughout, which survives quantisation exactly."""
    return np.repeat(np.arange(rows, dtype=np.float32), 32).reshape(rows, 32)


def noise(*shape: int) -> NDArray[np.float32]:
    return np.random.default_rng(1).uniform(-1, 1, shape).astype(np.float32)


def safetensors(tensors: dict[str, NDArray[np.float32]], dtype: str = "BF16") -> bytes:
    header: dict[str, object] = {"__metadata__": {"format": "pt"}}
    data = b""
    for name, values in tensors.items():
        raw = (values.view(np.uint32) >> 16).astype("<u2").tobytes()
        offsets = [len(data), len(data) + len(raw)]
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": offsets}
        data += raw
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def tiny_model() -> dict[str, bytes]:
    """The files of the model's repository, by name."""
    shards = {
        "one.safetensors": {
            "model.embed_tokens.weight": noise(5, 32),
            "model.layers.0.self_attn.q_proj.weight": numbered_rows(32),
            "model.layers.0.self_attn.k_proj.weight": numbered_rows(8),
            "model.layers.0.self_attn.v_proj.weight": numbered_rows(8),
        },
        "two.safetensors": {
            "model.layers.0.mlp.down_proj.weight": noise(32, 64),
            "model.norm.weight": np.arange(32, dtype=np.float32),
        },
    }
    index = {"weight_map": {name: shard for shard, names in shards.items() for name in names}}
    return {
        "config.json": json.dumps(CONFIG).encode(),
        "tokenizer.json": json.dumps(TOKENIZER).encode(),
        "model.safetensors.index.json": json.dumps(index).encode(),
        **{name: safetensors(tensors) for name, tensors in shards.items()},
    }


def converted(folder: Path, files: dict[str, bytes]) -> gguf.GGUFReader:
    for name, content in files.items():
        (folder / name).write_bytes(content)
    convert(
        config=folder / "config.json",
        tokenizer=folder / "tokenizer.json",
        shards=sorted(folder.glob("*.safetensors")),
        target=folder / "tiny.gguf",
        progress=lambda done, total: None,
    )
    return gguf.GGUFReader(folder / "tiny.gguf")


@pytest.fixture
def model(tmp_path: Path) -> gguf.GGUFReader:
    return converted(tmp_path, tiny_model())


def weights(model: gguf.GGUFReader, name: str) -> NDArray[np.float32]:
    (tensor,) = (tensor for tensor in model.tensors if tensor.name == name)
    return gguf.dequantize(tensor.data, tensor.tensor_type)


def test_embeddings_get_eight_bits_other_matrices_four_and_norms_all(model: gguf.GGUFReader):
    assert {tensor.name: tensor.tensor_type.name for tensor in model.tensors} == {
        "token_embd.weight": "Q8_0",
        "blk.0.attn_q.weight": "Q4_0",
        "blk.0.attn_k.weight": "Q4_0",
        "blk.0.attn_v.weight": "Q4_0",
        "blk.0.ffn_down.weight": "Q4_0",
        "output_norm.weight": "F32",
    }


def test_weights_come_back_within_their_rounding(model: gguf.GGUFReader):
    assert weights(model, "token_embd.weight") == pytest.approx(noise(5, 32), abs=0.01)
    assert weights(model, "blk.0.ffn_down.weight") == pytest.approx(noise(32, 64), abs=0.13)
    assert weights(model, "output_norm.weight").tolist() == list(range(32))


def test_rows_are_interleaved_within_each_head_of_queries_and_keys_only(model: gguf.GGUFReader):
    assert weights(model, "blk.0.attn_q.weight")[-4:, 0].tolist() == [28, 30, 29, 31]
    assert weights(model, "blk.0.attn_k.weight")[:, 0].tolist() == [0, 2, 1, 3, 4, 6, 5, 7]
    assert weights(model, "blk.0.attn_v.weight")[:, 0].tolist() == [0, 1, 2, 3, 4, 5, 6, 7]


def test_the_header_describes_the_model_and_keeps_tool_tags_visible(model: gguf.GGUFReader):
    expected = {
        "general.architecture": "smollm3",
        "smollm3.attention.head_count_kv": 2,
        "smollm3.rope.dimension_count": 4,
        "tokenizer.ggml.tokens": ["a", "b", "ab", "<|im_end|>", "<tool_call>"],
        "tokenizer.ggml.token_type": [1, 1, 1, gguf.TokenType.CONTROL, gguf.TokenType.USER_DEFINED],
        "tokenizer.ggml.merges": ["a b"],
        "tokenizer.ggml.eos_token_id": 3,
        "tokenizer.ggml.add_bos_token": False,
    }
    assert {key: model.fields[key].contents() for key in expected} == expected


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("config.json", b"{}", "hidden_size"),
        ("two.safetensors", b"<html>Sign in</html>", "not in safetensors format"),
        ("two.safetensors", tiny_model()["two.safetensors"][:-1], "cut short"),
        ("two.safetensors", safetensors({"model.norm.weight": noise(32)}, "F16"), "not BF16"),
        ("two.safetensors", safetensors({"novel.weight": noise(32)}), "not a part of this model"),
    ],
    ids=["settings", "format", "length", "type", "tensor"],
)
def test_unusable_sources_are_refused_with_the_cause(
    tmp_path: Path, name: str, content: bytes, cause: str
):
    with pytest.raises(RotaError, match=f"cannot be converted.*{cause}"):
        converted(tmp_path, tiny_model() | {name: content})
