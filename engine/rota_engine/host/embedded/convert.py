"""SmolLM3's original weights to a 4-bit GGUF file, for hubs that have no ready-made one.

Only a few rows are in memory at a time, so a computer that can run the model can convert it.
"""

import json
import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Encoding

from rota_engine.host.embedded.cache import NAME
from rota_engine.host.embedded.safetensors import Tensor, rows_of, tensors_in
from rota_engine.model.errors import RotaError

_ARCHITECTURE = gguf.MODEL_ARCH.SMOLLM3


@dataclass(frozen=True)
class _Output:
    """One tensor of the GGUF file."""

    name: str
    source: Tensor
    encoding: Encoding

    @property
    def size(self) -> int:
        return math.prod(gguf.quant_shape_to_byte_shape(self.source.shape, self.encoding))


def convert(
    *,
    config: Path,
    tokenizer: Path,
    shards: Sequence[Path],
    target: Path,
    progress: Callable[[int, int], None],
) -> None:
    """Write `target` through to the disk, calling `progress(done, total)` with bytes of weights."""
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[_ARCHITECTURE])
    try:
        settings = json.loads(config.read_bytes())
        head_size = settings["hidden_size"] // settings["num_attention_heads"]
        _add_settings(writer, settings, head_size)
        _add_vocabulary(writer, json.loads(tokenizer.read_bytes()), settings)
        outputs = _outputs(shards, settings["num_hidden_layers"])
        _write_header(writer, outputs)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise RotaError(
            f"The downloaded files of {NAME} cannot be converted ({error}). Delete "
            f"{target.parent} and try again; if that does not help, update Rota."
        ) from error
    finally:
        writer.close()

    # The library writes only whole tensors, and the embeddings alone take 1 GB as floats.
    done, total = 0, sum(output.size for output in outputs)
    with target.open("ab") as file:
        writer.write_padding(file, file.tell())
        for output in outputs:
            for piece in _encoded(output, head_size):
                done += file.write(piece)
                progress(done, total)
            writer.write_padding(file, output.size)
        file.flush()
        os.fsync(file.fileno())


def _add_settings(writer: gguf.GGUFWriter, settings: dict[str, Any], head_size: int) -> None:
    writer.add_name(NAME)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(settings["vocab_size"])
    writer.add_block_count(settings["num_hidden_layers"])
    writer.add_context_length(settings["max_position_embeddings"])
    writer.add_embedding_length(settings["hidden_size"])
    writer.add_feed_forward_length(settings["intermediate_size"])
    writer.add_head_count(settings["num_attention_heads"])
    writer.add_head_count_kv(settings["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(settings["rms_norm_eps"])
    writer.add_rope_freq_base(settings["rope_theta"])
    writer.add_rope_dimension_count(head_size)


def _add_vocabulary(
    writer: gguf.GGUFWriter, tokenizer: dict[str, Any], settings: dict[str, Any]
) -> None:
    tokens = {
        number: (text, gguf.TokenType.NORMAL)
        for text, number in tokenizer["model"]["vocab"].items()
    }
    for added in tokenizer["added_tokens"]:
        # Control tokens are left out of answers, which would hide <tool_call> from the parser.
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    in_order = [tokens[number] for number in range(settings["vocab_size"])]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smaug-bpe")  # llama.cpp's name for this way of splitting words.
    writer.add_token_list([text for text, _ in in_order])
    writer.add_token_types([kind for _, kind in in_order])
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(settings["bos_token_id"])
    writer.add_eos_token_id(settings["eos_token_id"])
    writer.add_add_bos_token(False)


def _outputs(shards: Sequence[Path], layers: int) -> list[_Output]:
    names = gguf.get_tensor_name_map(_ARCHITECTURE, layers)
    outputs = []
    for tensor in (tensor for shard in shards for tensor in tensors_in(shard)):
        name = names.get_name(tensor.name, try_suffixes=(".weight",))
        if name is None:
            raise ValueError(f"{tensor.name} is not a part of this model")
        if len(tensor.shape) == 1:
            encoding = Encoding.F32
        elif name == "token_embd.weight":
            encoding = Encoding.Q8_0  # It is the output layer too, where rounding costs most.
        else:
            encoding = Encoding.Q4_0
        outputs.append(_Output(name, tensor, encoding))
    return outputs


def _write_header(writer: gguf.GGUFWriter, outputs: Sequence[_Output]) -> None:
    for output in outputs:
        writer.add_tensor_info(
            output.name, output.source.shape, np.dtype(np.float32), output.size, output.encoding
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()


def _encoded(output: _Output, head_size: int) -> Iterator[bytes]:
    rotary = output.name.endswith((".attn_q.weight", ".attn_k.weight"))
    for rows in rows_of(output.source, at_once=head_size):
        if rotary:
            # Position encoding turns pairs of a head's rows. The original pairs each row of
            # the first half with one of the second; llama.cpp pairs neighbours.
            rows = np.stack(np.split(rows, 2), axis=1).reshape(rows.shape)
        yield gguf.quantize(rows, output.encoding).tobytes()
