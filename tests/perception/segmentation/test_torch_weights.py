import hashlib
from fractions import Fraction

import numpy as np
import pytest

from aftermap.core.errors import InputError
from aftermap.perception.segmentation.networks import load_network, trusting
from aftermap.perception.segmentation.windows import segment_array
from tests.perception.segmentation.models import card

pytestmark = pytest.mark.slow
IMAGE = np.random.default_rng(0).normal(size=(1, 32, 32)).astype(np.float32)


def test_safetensors_under_other_names_give_the_librarys_own_answer(tmp_path):
    import torch
    from safetensors.torch import save_file
    from transformers import SegformerConfig, SegformerForSemanticSegmentation

    torch.manual_seed(0)
    options = {"depths": [1, 1, 1, 1], "decoder_hidden_size": 16}
    module = SegformerForSemanticSegmentation(SegformerConfig(num_channels=1, num_labels=2, **options)).eval()
    with torch.no_grad():
        # Centred, so that both classes appear.
        module.decode_head.classifier.bias -= module(torch.from_numpy(IMAGE[None])).logits.mean((0, 2, 3))
    save_file({f"net.{name}": each for name, each in module.state_dict().items()}, tmp_path / "w.safetensors")
    with torch.no_grad():
        logits = module(torch.from_numpy(IMAGE[None])).logits
    expected = torch.nn.functional.interpolate(logits, size=32, mode="bilinear")[0].argmax(0).numpy()
    architecture = {"name": "segformer", "options": options}
    with pytest.raises(InputError, match="does not fit segformer"):
        load_network(tmp_path, card(weights="w.safetensors", architecture=architecture))
    spec = card(weights="w.safetensors", scaling={}, architecture=architecture | {"rename": {r"^net\.": ""}})
    assert 0 < expected.mean() < 1
    assert (segment_array(spec, load_network(tmp_path, spec), IMAGE) == expected).mean() > 0.995


def test_a_state_dict_loads_and_other_objects_do_not(tmp_path):
    import torch
    import torchvision

    name = "lraspp_mobilenet_v3_large"
    module = torchvision.models.get_model(name, weights_backbone=None, num_classes=2).eval()
    spec, image = card(weights="w.pth", bands=["1"] * 3, architecture={"name": name}), IMAGE.repeat(3, axis=0)
    torch.save({"state_dict": module.state_dict()}, tmp_path / "w.pth")
    expected = module(torch.from_numpy(image[None]))["out"][0].detach().numpy()
    assert load_network(tmp_path, spec)(image) == pytest.approx(expected, abs=1e-5)
    torch.save({"state_dict": module.state_dict(), "object": Fraction(1, 2)}, tmp_path / "w.pth")
    with pytest.raises(InputError, match="could run code"):
        load_network(tmp_path, spec)


@pytest.mark.parametrize("name", ["w.pt", "w.pt2"])
def test_a_program_runs_only_when_trusted(tmp_path, monkeypatch, name):
    import torch

    module, batch, spec = torch.nn.Conv2d(1, 2, 1), torch.from_numpy(IMAGE[None]), card(weights=name)
    if name == "w.pt":
        torch.jit.trace(module, batch).save(str(tmp_path / name))
    else:
        torch.export.save(torch.export.export(module, (batch,)), tmp_path / name)
    with trusting(True):
        assert load_network(tmp_path, spec)(IMAGE) == pytest.approx(module(batch)[0].detach().numpy(), abs=1e-5)
    with pytest.raises(InputError, match="--trust-model"):
        load_network(tmp_path, spec)
    monkeypatch.setenv("AFTERMAP_TRUSTED_WEIGHTS", hashlib.sha256((tmp_path / name).read_bytes()).hexdigest())
    assert load_network(tmp_path, spec)(IMAGE).shape == (2, 32, 32)
