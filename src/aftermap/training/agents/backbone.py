"""One frozen language model with named LoRA adapters. Importing this loads torch."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from aftermap.core.errors import InputError
from aftermap.training.checkpoints import choose_device

Weights = dict[str, Tensor]
# A sequence's tokens, and the positions of those that are scored. No position is 0, which nothing predicts.
Scored = tuple[Sequence[int], Sequence[int]]

# These keep sequences laid end to end apart by their position ids.
_PLAIN_MODELS = ("llama", "mistral", "qwen2", "qwen3")
# Enough to keep a CPU's matrix products efficient; more only adds attention between unrelated rows.
_PACK_TOKENS = 256


def open_tokenizer(name: str) -> Any:
    import transformers

    with _loading(name):
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if not tokenizer.chat_template:
        raise InputError(f"{name} has no chat template. Choose an instruction-tuned model.")
    return tokenizer


def model_name(given: str) -> str:
    """A hub id, or a folder's full path, so that the adapters find their backbone from anywhere."""
    name = given.removeprefix("hf:")
    folder = Path(name).expanduser()
    return str(folder.resolve()) if folder.is_dir() else name


class Backbone:
    def __init__(self, name: str, *, device: str = "auto", gradient_checkpointing: bool = False) -> None:
        import transformers

        self.name, self.device, self.tokenizer = name, choose_device(device), open_tokenizer(name)
        halved = self.device == "cuda" and torch.cuda.is_bf16_supported()
        transformers.utils.logging.disable_progress_bar()
        with _loading(name):
            network: Any = transformers.AutoModelForCausalLM.from_pretrained(
                name, trust_remote_code=False, use_safetensors=True, dtype=torch.bfloat16 if halved else torch.float32
            )
        # The adapters are set into this network, so it can also decode with whichever is in use.
        self.network = network.to(self.device).requires_grad_(False).eval()
        if gradient_checkpointing:
            self.network.gradient_checkpointing_enable({"use_reentrant": False})
        self._plain = network.config.model_type in _PLAIN_MODELS
        self._adapted: Any = None

    @property
    def adapted(self) -> Any:
        """peft's wrapper of the network, which knows each adapter by its `peft_name`."""
        return self._adapted

    def peft_name(self, adapter: str) -> str:
        return _key(adapter)

    def add(self, adapter: str, *, rank: int, alpha: int, dropout: float = 0.0) -> None:
        """A new adapter on every linear layer but the head. It starts from torch's seed, and changes nothing yet."""
        from peft import LoraConfig

        lora = {"r": rank, "lora_alpha": alpha, "lora_dropout": dropout}
        self._add(adapter, LoraConfig(task_type="CAUSAL_LM", target_modules=self._targets(), **lora))

    def load(self, adapter: str, folder: Path) -> None:
        """Add the adapter that a role's folder holds, under any name, and without dropout."""
        from peft import LoraConfig
        from safetensors.torch import load_file

        try:
            weights = load_file(folder / "adapter_model.safetensors")
            config = LoraConfig.from_pretrained(str(folder))
            config.lora_dropout, config.inference_mode, config.base_model_name_or_path = 0.0, False, None
            self._add(adapter, config)
            self.set_weights(adapter, weights)
        # peft, safetensors and torch share no class of error.
        except Exception as error:
            raise InputError(f"{folder}: is not a LoRA adapter for {self.name}: {_cause(error)}") from error

    def use(self, adapter: str, *, training: bool = False) -> None:
        """Only the adapter in use gets gradients, so call `backward` before using another."""
        self._adapted.set_adapter(_key(adapter))
        self.network.train(training)

    def parameters(self, adapter: str) -> Weights:
        """The live tensors, by the names that peft stores them under."""
        mark = f".{_key(adapter)}."
        return {name.replace(mark, "."): x for name, x in self._adapted.named_parameters() if mark in name}

    def weights(self, adapter: str) -> Weights:
        return {name: x.detach().to("cpu", copy=True) for name, x in self.parameters(adapter).items()}

    def set_weights(self, adapter: str, weights: Weights) -> None:
        with torch.no_grad():
            for name, x in self.parameters(adapter).items():
                x.copy_(weights[name])

    def config(self, adapter: str) -> dict[str, Any]:
        """What adapter_config.json holds."""
        config = self._adapted.peft_config[_key(adapter)].to_dict()
        config = {name: sorted(x) if isinstance(x, set) else x for name, x in config.items()}
        return config | {"base_model_name_or_path": self.name, "inference_mode": True}

    def log_probabilities(self, tokens: Sequence[int], positions: Sequence[int]) -> Tensor:
        """Of `tokens[p]` given those before it, for each position p, under the adapter in use."""
        return self.pack_log_probabilities([(tokens, positions)])

    def packs(self, sequences: Sequence[Scored]) -> list[list[Scored]]:
        """Groups that can each be read in one pass, end to end and without padding."""
        packs: list[list[Scored]] = []
        room = 0
        for sequence in sequences:
            if not self._plain or len(sequence[0]) > room:
                packs.append([])
                room = _PACK_TOKENS
            packs[-1].append(sequence)
            room -= len(sequence[0])
        return packs

    def pack_log_probabilities(self, pack: Sequence[Scored]) -> Tensor:
        """Those of all its sequences, in order. Logits are computed only where they are needed."""
        ids: list[int] = []
        places: list[int] = []
        chosen: list[int] = []
        for tokens, positions in pack:
            read = tokens[: max(positions, default=0) + 1]
            chosen += [len(ids) + position for position in positions]
            ids += read
            places += range(len(read))
        inputs, at = (torch.tensor(x, device=self.device, dtype=torch.long) for x in (ids, chosen))
        if self._plain:
            position_ids = torch.tensor([places], device=self.device)
            output = self.network(inputs[None], position_ids=position_ids, use_cache=False, logits_to_keep=at - 1)
            logits = output.logits[0]
        else:
            logits = self.network(inputs[None], use_cache=False).logits[0, at - 1]
        return -torch.nn.functional.cross_entropy(logits.float(), inputs[at], reduction="none")

    def _add(self, adapter: str, config: Any) -> None:
        from peft import get_peft_model

        if self._adapted is None:
            self._adapted = get_peft_model(self.network, config, adapter_name=_key(adapter))
        else:
            self._adapted.add_adapter(_key(adapter), config)
        self.use(adapter)

    def _targets(self) -> list[str]:
        head = self.network.get_output_embeddings()
        return sorted(
            {
                name.removesuffix(".base_layer").rpartition(".")[2]
                for name, module in self.network.named_modules()
                if type(module).__name__ in ("Linear", "Conv1D") and module is not head and ".lora_" not in name
            }
        )


def _key(adapter: str) -> str:
    """peft looks for an adapter's name inside parameters' names, and `ga` is also the start of `gate_proj`."""
    return f"adapter_{adapter}_"


def _cause(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0]


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    # The hub, the tokenizer and the weights' reader share no class of error.
    except Exception as error:
        raise InputError(
            f"{name} cannot be loaded: {_cause(error)} Give a hub id or a folder of a chat model that has safetensors "
            "weights and needs no code of its own."
        ) from error
