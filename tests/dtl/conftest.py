from importlib.util import find_spec

import pytest

collect_ignore_glob = [] if find_spec("timm") else ["*.py"]


@pytest.fixture(scope="session")
def drives(tmp_path_factory):
    """Simulated, with labels and depth: three to train on and two to test on."""
    from pyevdtl import sim

    folder = tmp_path_factory.mktemp("drives")
    for seed, part in enumerate(["train"] * 3 + ["test"] * 2):
        scene = sim.Drive((48, 64), seed)
        sim.save(scene, folder / part / f"d{seed}", 300_000, threshold=0.15, noise_rate=1)
    return folder


@pytest.fixture(scope="session")
def tiny():
    """Makes a tiny model whose batch norms have seen data."""
    import torch

    from pyevdtl import dtl

    def make(**settings):
        torch.manual_seed(0)
        model = dtl.Model(backbone="tiny", width=16, **settings)
        channels = model.design.channels or model.design.encoded_channels
        for _ in range(20):
            model.branches(torch.rand(3, channels, 32, 32))
        return model.eval()

    return make


@pytest.fixture(scope="session")
def files(tiny, tmp_path_factory):
    """Untrained weights of each kind."""
    from pyevdtl import dtl

    folder = tmp_path_factory.mktemp("dtl")
    kinds = {
        "classes": {"translator": True},
        "depth": {"task": "depth"},
        "teacher": {"encoding": "frame"},
        "teacher11": {"encoding": "frame", "classes": "dsec"},
    }
    for name, settings in kinds.items():
        dtl.save(tiny(**settings), folder / f"{name}.safetensors")
    return {name: folder / f"{name}.safetensors" for name in kinds}


@pytest.fixture(scope="session")
def segformer(tmp_path_factory):
    """A folder as on the model hub, with Cityscapes' classes and random weights."""
    import torch
    import transformers

    from pyevdtl.dtl.classes import SETS

    torch.manual_seed(0)
    sizes = {"hidden_sizes": [8] * 4, "depths": [1] * 4, "num_attention_heads": [1] * 4}
    config = transformers.SegformerConfig(
        **sizes,
        decoder_hidden_size=8,
        sr_ratios=[1] * 4,
        id2label=dict(enumerate(SETS["cityscapes"])),
    )
    folder = tmp_path_factory.mktemp("segformer")
    transformers.SegformerForSemanticSegmentation(config).save_pretrained(folder)
    stated = '{"image_mean": [0.1, 0.2, 0.3], "image_std": [0.5, 0.5, 0.25]}'
    (folder / "preprocessor_config.json").write_text(stated)
    return folder
