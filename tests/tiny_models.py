"""Foundation models with random weights, small enough to make in a test."""

import pytest
import torch

transformers = pytest.importorskip("transformers")


def save_tiny(folder, family, seed=0, **saving):
    torch.manual_seed(seed)
    if family == "whisper":
        sizes = {"layers": 6, "attention_heads": 2, "ffn_dim": 24}
        config = {f"{side}_{k}": v for side in ("encoder", "decoder") for k, v in sizes.items()}
        config |= {"d_model": 16, "init_std": 0.2}
    else:
        config = {"hidden_size": 16, "num_hidden_layers": 6, "num_attention_heads": 2}
        config |= {"intermediate_size": 24, "conv_dim": [8] * 7, "initializer_range": 0.2}
        config |= {"num_conv_pos_embeddings": 8, "do_stable_layer_norm": family == "hubert"}
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(family, **config))
    model.save_pretrained(folder, **saving)
    return folder
